//! One workspace's screen: its top bar, its windows and its dock.

use choir_api::{WorkspaceId, WsPath};
use choir_browser::drag;
use choir_browser::tasks::effect;
use choir_desktop::layout::{Layout, Rect, Size};
use choir_desktop::snap::Snap;
use choir_desktop::{Desktop, PromptForm, WorkspaceState, apps, shortcuts};
use choir_ui::{For, MenuItem, Show};
use icondata_lu as icons;
use leptos::ev::{self, DragEvent, MouseEvent};
use leptos::html;
use leptos::prelude::*;

use super::palette::Palette;
use super::saving;
use super::taskbar::Taskbar;
use super::top_bar::TopBar;
use super::welcome::FirstSteps;
use super::window::WindowFrame;

#[component]
pub fn WorkspaceView(id: WorkspaceId) -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let space = WorkspaceState::new(id);
    provide_context(space);
    desktop.live.listen(move |envelope| space.hear(&envelope.event));
    effect(move || {
        desktop.live.changed_files.with(|changed_files| {
            (*changed_files == Some(space.id.get_value())).then(|| space.files_changed.notify())
        })
    });
    shortcuts::listen(space);

    let (area, restored) = (NodeRef::<html::Main>::new(), saving::keep_layout(space));
    let measure = move || {
        let size = area
            .get_untracked()
            .map(|area| Size { width: area.client_width(), height: area.client_height() });
        if let Some(size) = size.filter(|size| *size != space.area.get_untracked()) {
            space.area.set(size);
        }
    };
    Effect::new(move || {
        area.track();
        // A banner comes and goes with its machine.
        desktop.workspaces.track();
        request_animation_frame(move || {
            (!space.area.is_disposed()).then(measure).unwrap_or_default()
        });
        measure();
        let listener = window_event_listener(ev::resize, move |_| measure());
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        if let Some((_, app, subject)) = desktop
            .wanted_window
            .get()
            .filter(|(workspace, ..)| restored.get() && *workspace == space.id.get_value())
        {
            desktop.wanted_window.set(None);
            space.open(app, Some(subject));
        }
    });
    // In the order of opening, not of stacking: moving an element would reset what is in it.
    let ids = Memo::new(move |_| {
        let mut ids: Vec<u32> =
            space.layout.with(|layout| layout.windows.iter().map(|window| window.id).collect());
        ids.sort_unstable();
        ids
    });
    let preview = move |snap: Snap| {
        let Rect { x, y, width, height } = snap.rect(space.area.get_untracked());
        view! { <div class="snap-preview" style=format!("translate:{x}px {y}px;width:{width}px;height:{height}px;z-index:{}", ids.with_untracked(Vec::len).saturating_sub(1))></div> }
    };
    let is_wallpaper = |event: &web_sys::Event| {
        event_target::<web_sys::Element>(event)
            .closest(".window")
            .is_ok_and(|window| window.is_none())
    };
    let menu = move |event: MouseEvent| {
        let items = vec![
            MenuItem::new("New terminal", icons::LuTerminal, move || {
                space.open(&apps::TERMINAL, None)
            }),
            MenuItem::new("Browse files", icons::LuFolder, move || space.open(&apps::FILES, None)),
            MenuItem::new("Show the desktop", icons::LuMinus, move || {
                space.layout.update(Layout::minimise_all)
            }),
            MenuItem::new("Theme and wallpaper", icons::LuPalette, move || {
                space.open(&apps::SETTINGS, Some(apps::settings_page::APPEARANCE.into()))
            })
            .apart(),
        ];
        let customise =
            MenuItem::new("Customise desktop", icons::LuPaintbrush, move || desktop.customise());
        let items =
            items.into_iter().chain((!desktop.is_customised()).then_some(customise)).collect();
        is_wallpaper(&event).then(|| desktop.menus.open(&event, items));
    };
    // Left to itself, a browser would leave the desktop to show a file that is dropped on it.
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        if is_wallpaper(&event) && drag::has_files(&event) {
            desktop.uploads.take_dropped(desktop, space, WsPath::root(), &event);
            space.open(&apps::FILES, None);
        }
    };
    // Beside a thread's own composer, it says how it differs.
    let placeholder = Memo::new(move |_| {
        let layout = space.layout.read();
        match layout.front().and_then(|id| layout.get(id)) {
            Some(front) if front.app == apps::RUNS.id && front.subject.is_some() => {
                "Start a new thread"
            }
            _ => "Give a task, or $ a command",
        }
    });
    view! {
        <TopBar />
        <main class="window-area" node_ref=area aria-busy=move || (!restored.get()).to_string() on:contextmenu=menu on:drop=dropped
            on:dragover=|event| if drag::has_files(&event) { event.prevent_default() }>
            <Show when=move || restored.get() && ids.with(Vec::is_empty)>
                <FirstSteps />
            </Show>
            {move || space.snap_preview.get().map(preview)}
            <For each=move || ids.get() key=|id| *id let:id>
                <WindowFrame id />
            </For>
        </main>
        <footer class="dock" inert=move || !restored.get()>
            <Taskbar />
            <PromptForm label="Prompt" placeholder />
        </footer>
        {move || space.palette.get().map(|mode| view! { <Palette mode /> })}
    }
}
