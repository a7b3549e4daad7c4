//! One workspace's desktop: its windows, and what its apps share.

use std::collections::HashMap;

use choir_api::{Event, OpenPort, SandboxChange, WorkspaceId, WsPath};
use icondata_lu as icons;
use leptos::ev::{DragEvent, MouseEvent};
use leptos::prelude::*;
use leptos::{ev, html};

use super::layout::{Layout, Rect, Size};
use super::palette::{Palette, PaletteMode};
use super::prompt_bar::PromptForm;
use super::snap::Snap;
use super::taskbar::Taskbar;
use super::top_bar::TopBar;
use super::welcome::FirstSteps;
use super::window::WindowFrame;
use super::{Desktop, saving, shortcuts};
use crate::apps::{self, App, Instances};
use crate::browser::drag;
use crate::browser::tasks::{Tasks, effect};
use crate::ui::MenuItem;

#[derive(Clone, Copy)]
pub struct Space {
    pub id: StoredValue<WorkspaceId>,
    /// Fires soon after any change to the files.
    pub files_changed: Trigger,
    pub checkpointed: Trigger,
    pub ports: RwSignal<Vec<OpenPort>>,
    /// Whether the sandbox was stopped on purpose, so that a terminal must not start it unasked.
    pub is_stopped: RwSignal<bool>,
    /// What was cut or copied in Files, and whether it was copied.
    pub clipboard: RwSignal<Option<(Vec<WsPath>, bool)>>,
    /// A line that Writer should go to once it has that file open.
    pub wanted_line: RwSignal<Option<(WsPath, u64)>>,
    /// For work that should outlive the window that started it.
    pub tasks: Tasks,
    pub(super) agent: RwSignal<Option<String>>,
    pub(super) layout: RwSignal<Layout>,
    pub(super) area: RwSignal<Size>,
    pub(super) snap_preview: RwSignal<Option<Snap>>,
    pub(super) palette: RwSignal<Option<PaletteMode>>,
    /// Gives the keyboard to the front window.
    pub(super) refocus: Trigger,
    pub(super) closers: StoredValue<HashMap<u32, Callback<()>>>,
}

impl Space {
    /// The API path of something in this workspace.
    pub fn route(self, rest: &str) -> String {
        self.id.with_value(|id| format!("/workspaces/{id}{rest}"))
    }

    /// Brings up the window that already fits, or opens one.
    pub fn open(self, app: &App, subject: Option<String>) {
        self.layout.update(|layout| {
            let mut own = layout.windows.iter().rev().filter(|window| window.app == app.id);
            let existing = match app.instances {
                Instances::One | Instances::Tabbed => own.next(),
                Instances::EachSubject => {
                    own.find(|window| window.subject == subject || window.subject.is_none())
                }
                Instances::Many => None,
            };
            let Some(id) = existing.map(|window| window.id) else {
                let (width, height) = app.size;
                return layout.open(
                    app.id,
                    subject,
                    Size { width, height },
                    self.area.get_untracked(),
                );
            };
            layout.change(id, |window| match (subject, &app.instances) {
                (Some(tab), Instances::Tabbed) => window.change_tabs(|tabs| tabs.show(&tab)),
                (subject, _) => window.subject = subject.or(window.subject.take()),
            });
            layout.raise(id);
        });
        self.refocus.notify();
    }

    /// Whether the subject of some window of this app has `part` in it.
    pub fn shows(self, app: &App, part: &str) -> bool {
        self.layout.with_untracked(|layout| {
            layout.windows.iter().any(|w| {
                w.app == app.id && w.subject.as_ref().is_some_and(|subject| subject.contains(part))
            })
        })
    }

    pub(super) fn raise(self, id: u32) {
        self.layout.update(|layout| layout.raise(id));
        self.refocus.notify();
    }

    pub(super) fn ask_to_close(self, id: u32) {
        self.closers.with_value(|closers| closers.get(&id).copied()).map(|close| close.try_run(()));
    }

    fn hear(self, event: &Event) {
        match event {
            Event::CheckpointCreated { workspace_id, .. }
                if *workspace_id == self.id.get_value() =>
            {
                self.files_changed.notify();
                self.checkpointed.notify();
            }
            Event::WorkspaceChanged { workspace, change }
                if workspace.id == self.id.get_value()
                    && *change != choir_api::WorkspaceChange::HostDown =>
            {
                self.files_changed.notify();
                self.checkpointed.notify();
            }
            Event::SandboxChanged { workspace_id, change }
                if *workspace_id == self.id.get_value() =>
            {
                self.is_stopped.set(*change == SandboxChange::Stopped);
                // Looking again also has the new sandbox watch what is on show.
                (*change == SandboxChange::Started).then(|| self.files_changed.notify());
            }
            _ => {}
        }
    }
}

#[component]
pub fn WorkspaceView(id: WorkspaceId) -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let space = Space {
        id: StoredValue::new(id),
        files_changed: Trigger::new(),
        checkpointed: Trigger::new(),
        ports: RwSignal::default(),
        is_stopped: RwSignal::new(false),
        clipboard: RwSignal::new(None),
        agent: RwSignal::new(None),
        wanted_line: RwSignal::new(None),
        tasks: Tasks::new(),
        layout: RwSignal::new(Layout::default()),
        area: RwSignal::new(Size { width: 1280, height: 720 }),
        snap_preview: RwSignal::new(None),
        palette: RwSignal::new(None),
        refocus: Trigger::new(),
        closers: StoredValue::default(),
    };
    provide_context(space);
    desktop.live.listen(move |envelope| space.hear(&envelope.event));
    effect(move || {
        desktop.live.stirred.with(|stirred| {
            (*stirred == Some(space.id.get_value())).then(|| space.files_changed.notify())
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
