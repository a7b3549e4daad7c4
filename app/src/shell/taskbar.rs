//! A button for each window, and one for each pinned app that has none.

use choir_browser::glue;
use choir_desktop::apps::{self, App, AppTile, Instances};
use choir_desktop::layout::Layout;
use choir_desktop::{Desktop, WorkspaceState};
use choir_ui::{For, MenuItem};
use icondata_lu as icons;
use leptos::prelude::*;

use super::launcher::Launcher;
use super::window::title_of;

#[component]
pub fn Taskbar() -> impl IntoView {
    let pinned = apps::pinned();
    let others =
        apps::all().filter(|app| pinned.iter().all(|one| one.id != app.id)).map(|app| (app, 0));
    let tasks = pinned
        .iter()
        .map(|app| (*app, 1))
        .chain(others)
        .map(|(app, least)| view! { <AppTasks app least /> })
        .collect_view();
    view! {
        <nav class="taskbar" aria-label="Taskbar">
            <Launcher />
            <div class="tasks">{tasks}</div>
        </nav>
    }
}

#[component]
fn AppTasks(app: &'static App, least: usize) -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());

    let windows = Memo::new(move |_| {
        let own = |layout: &Layout| {
            layout.windows.iter().filter(|w| w.app == app.id).map(|w| w.id).collect()
        };
        let mut ids: Vec<u32> = space.layout.with(own);
        ids.sort_unstable();
        ids
    });
    // Keyed by place, so the button that launched the app becomes its window's, focus and all.
    let task = move |place: usize| {
        let id = move || windows.with(|ids| ids.get(place).copied());
        let title = Memo::new(move |_| {
            id().and_then(|id| space.layout.with(|l| l.get(id).map(title_of)))
                .unwrap_or(app.name.into())
        });
        let is_front = move || id().is_some() && id() == space.layout.with(Layout::front);
        let press = move |_| match untrack(id) {
            Some(id) => space.layout.update(|layout| layout.toggle(id)),
            None => space.open(app, None),
        };
        let menu = move |event| {
            let id = untrack(id);
            let label = if id.is_some() && matches!(app.instances, Instances::Many) {
                "New window"
            } else {
                "Open"
            };
            let close =
                id.map(|id| MenuItem::new("Close", icons::LuX, move || space.ask_to_close(id)));
            desktop.menus.open(
                &event,
                [MenuItem::new(label, app.icon, move || space.open(app, None))]
                    .into_iter()
                    .chain(close)
                    .collect(),
            );
        };
        // On a phone the buttons scroll.
        let button = NodeRef::<leptos::html::Button>::new();
        Effect::new(move || {
            button.get().filter(|_| is_front()).inspect(|button| glue::reveal_element(button));
        });
        view! {
            <button class="task" node_ref=button class:open=move || id().is_some() aria-pressed=move || is_front().to_string() aria-label=title title=title on:click=press on:contextmenu=menu>
                <AppTile app />
            </button>
        }
    };
    view! { <For each=move || 0..windows.with(Vec::len).max(least) key=|place| *place children=task /> }
}
