//! The list of apps, with a search field.

use choir_api::{FrontendRole, Pin};
use choir_desktop::apps::{self, App, AppTile, opening};
use choir_desktop::{Desktop, WorkspaceState};
use choir_ui::{For, Icon, Show};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

#[derive(Clone)]
pub struct Launchable {
    pub app: &'static App,
    pub name: String,
    pub purpose: String,
    pin: Option<Pin>,
}

impl Launchable {
    pub fn open(&self, space: WorkspaceState) {
        match &self.pin {
            Some(pin) => {
                opening::open_frontend(space, &pin.workspace_id, &pin.frontend, FrontendRole::Live)
            }
            None => space.open(self.app, None),
        }
    }
}

/// The pinned frontends, and then the apps.
pub fn launchable(desktop: Desktop) -> Vec<Launchable> {
    let pinned = |pin: Pin| Launchable {
        app: &apps::HOSTED,
        name: pin.frontend.clone(),
        purpose: desktop.name_of(&pin.workspace_id),
        pin: Some(pin),
    };
    let plain = |app: &'static App| Launchable {
        app,
        name: app.name.into(),
        purpose: app.purpose.into(),
        pin: None,
    };
    desktop
        .pins
        .get()
        .into_iter()
        .map(pinned)
        .chain(apps::all().filter(|app| app.id != apps::HOSTED.id).map(plain))
        .collect()
}

#[component]
pub fn Launcher() -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let (query, panel) = (RwSignal::new(String::new()), NodeRef::<html::Div>::new());
    let found = move || {
        let query = query.get().trim().to_lowercase();
        let mut apps = launchable(desktop);
        apps.retain(|app| format!("{} {}", app.name, app.purpose).to_lowercase().contains(&query));
        apps.sort_by_key(|app| !app.name.to_lowercase().starts_with(&query));
        apps
    };
    let launch = move |one: &Launchable| {
        panel.get_untracked().map(|panel| panel.hide_popover());
        one.open(space);
        query.set(String::new());
    };
    // A frame is refused `autofocus`.
    let field = NodeRef::<html::Input>::new();
    let focus = move |_| _ = field.get_untracked().map(|field| field.focus());
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        untrack(found).first().map(launch);
    };
    let entry = move |one: Launchable| {
        let Launchable { app, name, purpose, .. } = one.clone();
        view! {
            <button class="launcher-app" on:click=move |_| launch(&one)>
                <AppTile app />
                <span><strong>{name}</strong> <small>{purpose}</small></span>
            </button>
        }
    };
    view! {
        <button class="task launcher-button" popovertarget="launcher" aria-label="Launcher" title="Launcher">
            <Icon icon=icons::LuLayoutGrid />
        </button>
        <div id="launcher" class="popover launcher" popover="auto" role="dialog" aria-label="Apps" node_ref=panel on:toggle=focus>
            <form on:submit=submit>
                <input type="search" autofocus=!desktop.is_customised() node_ref=field placeholder="Find an app" aria-label="Find an app" bind:value=query />
            </form>
            <div><For each=found key=|one| (one.app.id, one.name.clone(), one.purpose.clone()) children=entry /></div>
            <Show when=move || found().is_empty()>
                <p class="muted">"No app matches that."</p>
            </Show>
        </div>
    }
}
