//! The list of notifications.

use choir_api::Notice;
use choir_browser::glue;
use choir_desktop::notifications::Notifications;
use choir_desktop::{Desktop, WorkspaceState, apps};
use choir_ui::{Icon, Show};
use icondata_lu as icons;
use leptos::prelude::*;

#[component]
pub fn Bell() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let space = use_context::<WorkspaceState>().filter(|_| !desktop.is_customised());
    let Notifications { all, unseen } = desktop.notifications;
    let row = move |(at, notice): (i64, Notice)| {
        let Notice { title, body, workspace_id, run_id, needs_answer, .. } = notice;
        let (class, icon) = if needs_answer {
            ("mark warning", icons::LuHand)
        } else {
            ("mark accent", icons::LuSparkles)
        };
        view! {
            <button class="entry" popovertarget="notifications" on:click=move |_| desktop.go_to(workspace_id.clone(), run_id.clone().map(|run| run.0))>
                <span class=class><Icon icon /></span> <strong>{body}</strong> <small>{title} " · " <time>{glue::time(at)}</time></small>
            </button>
        }
    };
    view! {
        <button class="bar-button bell" class:unseen={move || unseen.get() > 0} popovertarget="notifications" aria-label="Notifications" on:click=move |_| unseen.set(0)>
            <Icon icon=icons::LuBell />
        </button>
        <div id="notifications" class="popover notifications right" popover="auto">
            {space.map(|space| view! {
                <button class="button show-more" popovertarget="notifications" on:click=move |_| space.open(&apps::INBOX, None)><Icon icon=apps::INBOX.icon /> "Open Inbox"</button>
            })}
            {move || all.get().into_iter().map(row).collect_view()}
            <Show when=move || all.with(Vec::is_empty)><p class="muted">"Finished runs and questions will show here."</p></Show>
        </div>
    }
}
