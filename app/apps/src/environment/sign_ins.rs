//! Whether this workspace gets the person's sign-in to each outside agent.

use choir_api::{AGENTS, AgentSignIn, Event, ShareSignIn, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Prose};

#[component]
pub fn SignIns(window: WindowHandle) -> impl IntoView {
    let (desktop, space) = (window.desktop, window.space);
    let all = Fetched::new(|| api::call(endpoints::list_agent_sign_ins()));
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::SignInShared { .. } | Event::WorkspaceDestroyed { .. }) {
            all.refresh();
        }
    });
    let row = move |AgentSignIn { agent, workspaces }: AgentSignIn| {
        let family =
            desktop.workspace(&space.id()).and_then(|one| one.copy_of).unwrap_or(space.id());
        let title =
            AGENTS.iter().find(|preset| preset.name == agent).map_or("", |preset| preset.title);
        let names: Vec<String> = workspaces.iter().map(|id| desktop.name_of(id)).collect();
        let (is_here, text) = (
            workspaces.contains(&family),
            match names.is_empty() {
                true => format!(
                    "Run `{agent}` in Terminal and sign in. Then share that sign-in from here."
                ),
                false => format!("Shared by {}.", names.join(", ")),
            },
        );
        let action = match (is_here, names.is_empty()) {
            (true, _) => "Remove from here",
            (_, true) => "Share",
            _ => "Use here",
        };
        let toggle = move |_| {
            let request = ShareSignIn { agent: agent.clone(), shared: !is_here };
            space.tasks.spawn(async move {
                _ = desktop
                    .dialogs
                    .report(api::submit(endpoints::share_sign_in(space.id()), &request).await)
            });
        };
        view! {
            <li aria-label=title>
                <span class="mark neutral" class:success=is_here><Icon icon=icons::LuBot /></span>
                <span class="described"><strong>{title}</strong> <small><Prose text /></small></span>
                <button class="button" on:click=toggle>{action}</button>
            </li>
        }
    };
    view! {
        <section aria-label="Sign-ins">
            <p class="muted">"Sign in to an agent once, and choose which workspaces get that sign-in. Every program in them and in their copies can read it and replace it, so choose only projects that you trust."</p>
            <Loaded from=all><ul class="records">{move || all.read(|page| page.items.iter().cloned().map(row).collect_view())}</ul></Loaded>
        </section>
    }
}
