//! The desktop around the apps: top bar, windows, taskbar, launcher and prompt bar.

mod approvals;
mod banner;
mod bell;
mod branch;
mod environment;
mod frame;
mod guarding;
mod launcher;
mod palette;
mod ports;
mod saving;
mod setback;
mod taskbar;
mod top_bar;
mod welcome;
mod window;
mod workspace_view;

use choir_api::{Appearance, Session, wire_name};
use choir_browser::storage;
use choir_browser::tasks::effect;
use choir_desktop::{Desktop, DesktopMode};
use choir_ui::{DialogHost, For, MenuHost};
use leptos::prelude::*;

#[component]
pub fn Shell(session: Session, place: DesktopMode) -> impl IntoView {
    let (user, cursor, desktop) =
        (session.user.id.clone(), session.cursor, Desktop::new(session, place));
    provide_context(desktop);
    provide_context(desktop.live);
    desktop.live.listen(move |envelope| desktop.hear(&envelope.event));
    desktop.live.listen(move |envelope| desktop.notify(envelope));
    desktop.follow_frontends();
    effect(move || {
        let (Appearance { theme, wallpaper }, page) =
            (desktop.appearance.get(), document().document_element()?);
        page.set_attribute("data-theme", &wire_name(&theme))
            .and(page.set_attribute("data-wallpaper", &wire_name(&wallpaper)))
            .ok()
    });
    // Drafts, prompts and the layout outlive a reload. An upload or a half-answered question would not.
    effect(move || {
        let is_busy = desktop.uploads.are_running() || desktop.dialogs.is_asking();
        if desktop.is_customised() {
            choir_browser::glue::tell_frame_busy(is_busy);
        } else if !is_busy
            && (desktop.is_misplaced()
                || (desktop.live.is_outdated.get() && !desktop.is_framed_busy.get()))
        {
            choir_browser::go_home();
        }
    });
    let hydrated = RwSignal::new(false);
    Effect::new(move || {
        desktop.chosen.set(storage::recall(&desktop.choice_key()));
        desktop.tasks.spawn(desktop.live.follow(user.clone(), cursor));
        if !matches!(place, DesktopMode::Frame(_)) {
            desktop.follow_address();
            window_event_listener(leptos::ev::hashchange, move |_| desktop.follow_address());
        }
        hydrated.set(true);
    });
    // Keyed, so that each workspace gets windows and state of its own.
    let current = move || desktop.current().map(|workspace| workspace.id);
    let content = match place {
        DesktopMode::Frame(role) => view! { <frame::Frame role /> }.into_any(),
        _ => view! {
            <For each=move || [current()] key=Clone::clone let:id>
                {match id {
                    Some(id) => view! { <workspace_view::WorkspaceView id /> }.into_any(),
                    None => view! { <top_bar::TopBar /> <welcome::FirstWorkspace /> }.into_any(),
                }}
            </For>
        }
        .into_any(),
    };
    view! {
        <div class="desktop" inert=move || !hydrated.get()>
            {content}
            {(!desktop.is_customised()).then(|| view! { <approvals::Approvals /> })}
            <MenuHost menus=desktop.menus />
            <DialogHost dialogs=desktop.dialogs />
        </div>
    }
}
