//! Variables and secrets, for this workspace or for all.

use choir_api::{Event, NewSecret, NewVariable, Variable, endpoints, made_visible};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks};
use choir_desktop::WindowHandle;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Alert, Icon, IconButton, Loaded, Question, Segments};

#[component]
pub fn Variables(window: WindowHandle) -> impl IntoView {
    let space = window.space;
    let all = Fetched::new(move || api::call(endpoints::list_workspace_variables(space.id())));
    window.desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::VariableChanged { .. }) {
            all.refresh();
        }
    });
    view! {
        <Loaded from=all>
            <Show when=move || all.read(|page| page.items.is_empty()) == Some(false)>
                <section aria-label="Set">
                    <ul class="records variables">{move || all.read(|page| page.items.iter().map(|one| row(window, one.clone())).collect_view())}</ul>
                    <small>"A terminal or a service gets a change when it next starts."</small>
                </section>
            </Show>
            <NewEntry window />
        </Loaded>
    }
}

fn row(
    WindowHandle { desktop, space, .. }: WindowHandle,
    Variable { name, workspace_id, value, hosts }: Variable,
) -> AnyView {
    let (icon, detail) = match value {
        _ if !hosts.is_empty() => (icons::LuKeyRound, format!("A secret for {}", hosts.join(", "))),
        value => (icons::LuBraces, made_visible(&value.unwrap_or_default())),
    };
    let (is_for_all, own) = (workspace_id.is_none(), name.clone());
    let delete = move |_| {
        let question = Question::danger(
            format!("Delete {own}?"),
            "Choir keeps no copy of its value.",
            "Delete",
        );
        let route = match is_for_all {
            true => endpoints::delete_variable(&own),
            false => endpoints::delete_workspace_variable(space.id(), &own),
        };
        space.tasks.spawn(async move {
            if desktop.dialogs.ask(question).await.is_some() {
                desktop.dialogs.report(api::call(route).await);
            }
        });
    };
    let label = format!("Delete {name}");
    view! {
        <li>
            <span class="mark neutral"><Icon icon /></span>
            <span class="described"><strong>{name}</strong> <small>{detail}</small></span>
            {is_for_all.then(|| view! { <span class="badge neutral">"All workspaces"</span> })}
            <IconButton icon=icons::LuTrash2 label on:click=delete />
        </li>
    }
    .into_any()
}

#[component]
fn NewEntry(window: WindowHandle) -> impl IntoView {
    let [name, value, hosts] = [(); 3].map(|()| RwSignal::new(String::new()));
    let (is_secret, is_for_all, failure, tasks) =
        (RwSignal::new(true), RwSignal::new(false), RwSignal::new(None), Tasks::new());
    let save = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let (id, key, text) =
            (window.space.id(), api::encoded(name.get_untracked().trim()), value.get_untracked());
        let listed = hosts
            .read_untracked()
            .split([',', ' ', ';'])
            .filter(|host| !host.is_empty())
            .map(Into::into)
            .collect();
        let (secret, variable) =
            (NewSecret { value: text.clone(), hosts: listed }, NewVariable { value: text });
        let kind = (is_secret.get_untracked(), is_for_all.get_untracked());
        tasks.spawn(async move {
            let saved = match kind {
                (true, true) => api::submit(endpoints::set_secret(key), &secret).await,
                (true, false) => {
                    api::submit(endpoints::set_workspace_secret(id, key), &secret).await
                }
                (false, true) => api::submit(endpoints::set_variable(key), &variable).await,
                (false, false) => {
                    api::submit(endpoints::set_workspace_variable(id, key), &variable).await
                }
            };
            if saved.is_ok() {
                [name, value, hosts].iter().for_each(|field| field.set(String::new()));
            }
            failure.set(saved.err());
        });
    };
    let meaning = move || match is_secret.get() {
        true => {
            "Programs and the agent see only a placeholder. The gate puts the secret in its place, in HTTPS headers that go to its hosts."
        }
        false => "Every program in the sandbox can read a variable, and so can the agent.",
    };
    view! {
        <form class="form" aria-label="Add a variable or a secret" on:submit=save>
            <Segments label="Kind" choices=[(true, "Secret"), (false, "Variable")] chosen=is_secret on_choose=move |chosen| is_secret.set(chosen) />
            <p class="muted">{meaning}</p>
            <div class="row">
                <label class="field">"Name" <input required spellcheck="false" autocapitalize="characters" autocomplete="off" placeholder=move || if is_secret.get() { "NPM_TOKEN" } else { "APP_ENV" } bind:value=name /></label>
                <label class="field">"Value" <input spellcheck="false" autocapitalize="off" autocomplete="off" type=move || if is_secret.get() { "password" } else { "text" } bind:value=value /></label>
            </div>
            <Show when=move || is_secret.get()>
                <label class="field">"Hosts" <input required spellcheck="false" autocapitalize="off" placeholder="registry.npmjs.org, api.example.com" bind:value=hosts /></label>
            </Show>
            <label class="check"><input type="checkbox" bind:checked=is_for_all /> "For all my workspaces"</label>
            <Alert problem=failure />
            <footer><button class="button primary">"Save"</button></footer>
        </form>
    }
}
