//! The workspace switcher, the isolation banner and the account menu.

use choir_api::{Workspace, WorkspaceName, endpoints};
use choir_browser::api;
use choir_desktop::{Desktop, PaletteMode, WorkspaceState, apps};
use choir_ui::{For, Icon, Logo, Question, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use super::banner::{HostDownBanner, HostModeBanner, IsolationBanner};
use super::bell::Bell;
use super::branch::BranchButton;
use super::environment::EnvironmentPill;
use super::ports::PortOffers;
use super::setback::Setback;

#[component]
pub fn TopBar() -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), use_context::<WorkspaceState>());
    // Around a customised desktop, the frame shows what must be trusted.
    let is_trusted = !desktop.is_customised();
    let has_other = move || {
        desktop.custom.with(|custom| custom.as_ref().is_some_and(|custom| custom.live.is_some()))
    };
    view! {
        <header class="top-bar">
            {is_trusted.then(|| view! { <h1 class="brand"><Logo /> <span>"Choir"</span></h1> })}
            {space.map(|_| view! { <WorkspaceMenu /> })}
            {space.filter(|_| is_trusted).map(|space| view! { <BranchButton space /> })}
            {space.map(|space| view! { <PortOffers space /> })}
            {space.filter(|_| is_trusted).map(|space| view! { <EnvironmentPill space /> })}
            <span class="spacer"></span>
            <Show when=has_other><a class="pill accent" href="/" aria-label="Back to your desktop"><Icon icon=icons::LuPalette /> <span>"Back to your desktop"</span></a></Show>
            {is_trusted.then(|| view! { <OfflinePill /> <super::guarding::CodesOffer desktop /> <IsolationBanner /> })}
            {space.map(|space| view! {
                <button class="bar-button" aria-label="Command palette" title="Find anything (Alt+Shift+K)" on:click=move |_| space.palette.set(Some(PaletteMode::Everything))>
                    <Icon icon=icons::LuSearch />
                </button>
                <Bell />
            })}
            {is_trusted.then(|| view! { <AccountMenu /> })}
        </header>
        {is_trusted.then(|| view! { <HostModeBanner /> <Setback /> })}
        {space.map(|space| view! { <HostDownBanner space /> })}
    }
}

#[component]
pub fn OfflinePill() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    view! {
        <Show when=move || !desktop.live.online.get()>
            <span class="pill warning" role="status"><Icon icon=icons::LuCloudOff /> <span>"Offline · reconnecting"</span></span>
        </Show>
    }
}

#[component]
pub fn AccountMenu() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let name = desktop.user.with_value(|user| user.name.clone());
    let open_auth = use_context::<WorkspaceState>().map(|space| {
        view! {
            <button popovertarget="account" on:click=move |_| space.open(&apps::AUTH, None)>
                <Icon icon=icons::LuKeyRound /> "Passkeys and tokens"
            </button>
        }
    });
    view! {
        <button class="bar-button" popovertarget="account" aria-label=format!("Account: {name}")>
            <Icon icon=icons::LuCircleUser /> <span>{name.clone()}</span>
        </button>
        <div id="account" class="popover menu right" popover="auto">
            {open_auth}
            <button on:click=move |_| desktop.sign_out()><Icon icon=icons::LuLogOut /> "Sign out"</button>
        </div>
    }
}

#[component]
fn WorkspaceMenu() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let entry = move |workspace: Workspace| {
        let is_current =
            untrack(|| desktop.current()).is_some_and(|current| current.id == workspace.id);
        let icon = match (&workspace.copy_of, &workspace.linked_folder) {
            (Some(_), _) => icons::LuGitBranch,
            (_, Some(_)) => icons::LuFolderSymlink,
            _ => icons::LuBox,
        };
        view! {
            <button popovertarget="workspaces" aria-current=is_current.to_string() title=workspace.linked_folder on:click=move |_| desktop.choose(workspace.id.clone())>
                <Icon icon /> <span>{workspace.name}</span>
                {is_current.then(|| view! { <Icon icon=icons::LuCheck /> })}
            </button>
        }
    };
    let rename = move |_| {
        let Some(Workspace { id, name, .. }) = untrack(|| desktop.current()) else { return };
        desktop.tasks.spawn(async move {
            if let Some(name) =
                desktop.dialogs.ask(Question::name("Rename this workspace", &name, "Rename")).await
            {
                desktop.dialogs.report(
                    api::submit(endpoints::rename_workspace(id), &WorkspaceName { name }).await,
                );
            }
        });
    };
    let create = move |_| desktop.ask_for_workspace(None);
    view! {
        <button class="bar-button" popovertarget="workspaces" title="Workspaces">
            <span>{move || desktop.current().map(|workspace| workspace.name)}</span>
            <Icon icon=icons::LuChevronDown />
        </button>
        <div id="workspaces" class="popover menu left" popover="auto">
            <For each=move || desktop.workspaces.get() key=|workspace| (workspace.id.clone(), workspace.name.clone()) children=entry />
            <hr />
            {match desktop.is_customised() {
                true => view! { <small>"Grant others in the bar above."</small> }.into_any(),
                false => view! {
                    <button popovertarget="workspaces" on:click=rename><Icon icon=icons::LuPencil /> "Rename this workspace"</button>
                    <button popovertarget="workspaces" on:click=create><Icon icon=icons::LuPlus /> "New workspace"</button>
                }.into_any(),
            }}
        </div>
    }
}
