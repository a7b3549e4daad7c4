//! The list of apps, with a search field.

use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::Space;
use crate::apps::{APPS, App, AppTile};
use crate::ui::Icon;

#[component]
pub fn Launcher() -> impl IntoView {
    let space = expect_context::<Space>();
    let (query, panel) = (RwSignal::new(String::new()), NodeRef::<html::Div>::new());
    let found = move || {
        let query = query.get().trim().to_lowercase();
        let mut apps = APPS.to_vec();
        apps.retain(|app| format!("{} {}", app.name, app.purpose).to_lowercase().contains(&query));
        apps.sort_by_key(|app| !app.name.to_lowercase().starts_with(&query));
        apps
    };
    let launch = move |app: &'static App| {
        panel.get_untracked().map(|panel| panel.hide_popover());
        query.set(String::new());
        space.open(app, None);
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        untrack(found).first().copied().map(launch);
    };
    let entry = move |app: &'static App| {
        view! {
            <button class="launcher-app" on:click=move |_| launch(app)>
                <AppTile app />
                <span><strong>{app.name}</strong> <small>{app.purpose}</small></span>
            </button>
        }
    };
    view! {
        <button class="task launcher-button" popovertarget="launcher" aria-label="Launcher" title="Launcher">
            <Icon icon=icons::LuLayoutGrid />
        </button>
        <div id="launcher" class="popover launcher" popover="auto" role="dialog" aria-label="Apps" node_ref=panel>
            <form on:submit=submit>
                <input type="search" autofocus placeholder="Find an app" aria-label="Find an app" bind:value=query />
            </form>
            <div><For each=found key=|app| app.id children=entry /></div>
            <Show when=move || found().is_empty()>
                <p class="muted">"No app matches that."</p>
            </Show>
        </div>
    }
}
