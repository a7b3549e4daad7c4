//! The workspace switcher, the isolation banner and the account menu.

use choir_api::{Isolation, Workspace};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Desktop, Space};
use crate::apps::auth;
use crate::browser::api;
use crate::ui::{Icon, Logo, Prose, Question};

#[component]
pub fn TopBar() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let space = use_context::<Space>();
    let name = desktop.user.with_value(|user| user.name.clone());
    let open_auth = space.map(|space| {
        view! {
            <button popovertarget="account" on:click=move |_| space.open(&auth::APP, None)>
                <Icon icon=icons::LuKeyRound /> "Passkeys and tokens"
            </button>
        }
    });
    view! {
        <header class="top-bar">
            <h1 class="brand"><Logo /> <span>"Choir"</span></h1>
            {space.map(|_| view! { <WorkspaceMenu /> })}
            <span class="spacer"></span>
            <Show when=move || !desktop.live.online.get()>
                <span class="pill warning" role="status"><Icon icon=icons::LuCloudOff /> <span>"Offline · reconnecting"</span></span>
            </Show>
            <IsolationBanner />
            <button class="bar-button" popovertarget="account" aria-label="Account">
                <Icon icon=icons::LuCircleUser /> <span>{name}</span>
            </button>
            <div id="account" class="popover menu right" popover="auto">
                {open_auth}
                <button on:click=move |_| desktop.sign_out()><Icon icon=icons::LuLogOut /> "Sign out"</button>
            </div>
        </header>
    }
}

#[component]
fn WorkspaceMenu() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let entry = move |workspace: Workspace| {
        let is_current =
            untrack(|| desktop.current()).is_some_and(|current| current.id == workspace.id);
        let icon =
            if workspace.linked_folder.is_some() { icons::LuFolderSymlink } else { icons::LuBox };
        view! {
            <button popovertarget="workspaces" aria-current=is_current.to_string() title=workspace.linked_folder on:click=move |_| desktop.choose(workspace.id.clone())>
                <Icon icon /> <span>{workspace.name}</span>
                {is_current.then(|| view! { <Icon icon=icons::LuCheck /> })}
            </button>
        }
    };
    let create = move |_| {
        desktop.tasks.spawn(async move {
            if let Some(name) =
                desktop.dialogs.ask(Question::name("New workspace", "", "Create")).await
            {
                desktop.create_workspace(name).await;
            }
        });
    };
    view! {
        <button class="bar-button" popovertarget="workspaces" title="Workspaces">
            <span>{move || desktop.current().map(|workspace| workspace.name)}</span>
            <Icon icon=icons::LuChevronDown />
        </button>
        <div id="workspaces" class="popover menu left" popover="auto">
            <For each=move || desktop.workspaces.get() key=|workspace| workspace.id.clone() children=entry />
            <hr />
            <button popovertarget="workspaces" on:click=create><Icon icon=icons::LuPlus /> "New workspace"</button>
        </div>
    }
}

#[component]
fn IsolationBanner() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let check_again = move |_| {
        desktop.tasks.spawn(async move {
            if let Some(isolation) = desktop.dialogs.report(api::get("/isolation").await) {
                desktop.isolation.set(isolation);
            }
        });
    };
    move || {
        let Isolation { tier, problem } = desktop.isolation.get();
        let (class, icon, summary, detail) = match problem {
            None => {
                let detail = view! {
                    <p>{format!("Terminals, commands and agents run inside {tier}.")}</p>
                    <ul>
                        <li>"They can change only this workspace and its own home folder."</li>
                        <li>"They have no network and no privileges."</li>
                        <li>"Your model key never goes inside."</li>
                    </ul>
                };
                ("pill success", icons::LuShieldCheck, "Sandboxed · no network", detail.into_any())
            }
            Some(problem) => {
                let detail = view! { <p><Prose text=problem /></p> <button class="button" on:click=check_again>"Check again"</button> };
                (
                    "pill danger",
                    icons::LuShieldAlert,
                    "No sandbox · nothing can run",
                    detail.into_any(),
                )
            }
        };
        view! {
            <button class=class popovertarget="isolation" aria-label=summary><Icon icon /> <span>{summary}</span></button>
            <div id="isolation" class="popover card right" popover="auto"><h2>{summary}</h2> {detail}</div>
        }
    }
}
