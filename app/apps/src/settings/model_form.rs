//! The form that adds a model, or edits one.

use choir_api::{ListedModel, ModelApi, ModelInfo, PROVIDERS, endpoints};
use choir_browser::tasks::{Tasks, effect};
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::model_draft::{Draft, host_of};
use super::model_figures::Figures;
use super::model_test::{TestButton, TestReport, Testing};
use super::models::price_text;
use crate::ui::{Alert, Icon, Prose, Segments, format};

const CUSTOM: &str = "Another server";
const LISTED_ID: &str = "listed-models";
const APIS: [(ModelApi, &str); 3] = [
    (ModelApi::Openai, "Chat completions"),
    (ModelApi::Responses, "Responses"),
    (ModelApi::Anthropic, "Messages"),
];

#[component]
pub fn ModelForm(desktop: Desktop, saved: Option<ModelInfo>, close: Callback<()>) -> impl IntoView {
    let route = StoredValue::new(saved.as_ref().map(|one| endpoints::change_saved_model(&one.id)));
    let title = if saved.is_some() { "Edit the model" } else { "Add a model" };
    let (draft, tasks, testing) = (Draft::new(desktop, saved), Tasks::new(), Testing::new());
    let (failure, busy) = (RwSignal::new(None), RwSignal::new(false));
    let is_first = desktop.model.read_untracked().models.is_empty();
    // What was found is about the form as it was.
    effect(move || {
        drop(draft.update());
        testing.clear();
        failure.set(None);
    });
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        let (update, route) = (draft.update(), route.get_value());
        busy.set(true);
        tasks.spawn(async move {
            let saved = async {
                match route {
                    Some(route) => api::submit(&route, &update?).await,
                    None => api::submit(endpoints::add_model(), &update?).await,
                }
            };
            let saved = saved.await;
            busy.set(false);
            match saved {
                Ok(settings) => {
                    desktop.model.set(settings);
                    close.run(());
                }
                Err(problem) => failure.set(Some(problem)),
            }
        });
    };
    let test = move |_| {
        let update = draft.update();
        failure.set(None);
        testing.start(async move { api::submit(endpoints::test_model(), &update?).await });
    };
    let choose = move |event| {
        let name = event_target_value(&event);
        draft.choose(PROVIDERS.iter().find(|known| known.name == name));
    };
    let provider = move |name: &'static str| {
        view! { <option prop:selected=move || draft.provider.get().map_or(CUSTOM, |known| known.name) == name>{name}</option> }
    };
    view! {
        <form class="model-form" aria-label=title on:submit=save>
            <div class="scroll padded form">
                {match is_first {
                    true => view! { <div class="notice accent"><Icon icon=icons::LuSparkles /> <p><Prose text="The agent needs a model. Until it has one, you can still run `$ commands` and undo them." /></p></div> }.into_any(),
                    false => view! { <h3>{title}</h3> }.into_any(),
                }}
                <label class="field">"Provider"
                    <select data-focus on:change=choose>{PROVIDERS.iter().map(|known| known.name).chain([CUSTOM]).map(provider).collect_view()}</select>
                </label>
                <Show when=move || draft.provider.read().is_none()>
                    <Segments label="API" choices=APIS chosen=draft.api on_choose=move |api| draft.api.set(api) />
                </Show>
                <label class="field" hidden=move || draft.keys_page().is_some()>
                    "URL" <input spellcheck="false" autocapitalize="off" inputmode="url" placeholder=move || draft.api.get().default_url() bind:value=draft.url />
                </label>
                <KeyField draft />
                <ModelField draft />
                <Figures draft />
                <TestReport testing />
            </div>
            <Alert problem=failure />
            <footer>
                <TestButton testing on:click=test />
                <span class="spacer"></span>
                {(!is_first).then(|| view! { <button type="button" class="button" on:click=move |_| close.run(())>"Cancel"</button> })}
                <button class="button primary" disabled=busy>"Save"</button>
            </footer>
        </form>
    }
}

#[component]
fn KeyField(draft: Draft) -> impl IntoView {
    let left_behind = move || {
        let saved = draft.saved.get_value().filter(|saved| draft.lacks_key() && saved.has_key)?;
        let text = format!(
            "The saved key is for `{}`, and goes nowhere else. Enter the key for this URL.",
            host_of(&saved.url)
        );
        Some(
            view! { <div class="notice warning" role="alert"><Icon icon=icons::LuKeyRound /> <p><Prose text /></p></div> },
        )
    };
    view! {
        <div class="field">
            {left_behind}
            <label class="field" hidden=move || draft.is_keyless()>
                "API key"
                <input type="password" autocomplete="off" placeholder=move || draft.has_saved_key().then_some("Saved. Leave empty to keep it.") bind:value=draft.key />
            </label>
            <small hidden=move || draft.is_keyless()>
                "Encrypted on the server. It never enters a sandbox. "
                {move || draft.keys_page().map(|page| view! { <a href=page target="_blank" rel="noreferrer">"Get a key"</a> })}
            </small>
            <label class="check" hidden=move || draft.keys_page().is_some()>
                <input type="checkbox" bind:checked=draft.needs_no_key /> "This server needs no key"
            </label>
        </div>
    }
}

/// A name that is typed, or chosen from the provider's list. Typing filters the list.
#[component]
fn ModelField(draft: Draft) -> impl IntoView {
    let (listed, failure) = (RwSignal::new(None::<Vec<ListedModel>>), RwSignal::new(None));
    let (filter, busy, tasks) = (RwSignal::new(String::new()), RwSignal::new(false), Tasks::new());
    effect(move || {
        draft.url.track();
        draft.api.track();
        draft.key.track();
        listed.set(None);
        failure.set(None);
    });
    let list = move |_| {
        let connection = draft.connection();
        busy.set(true);
        tasks.spawn(async move {
            let found =
                async { api::submit(endpoints::list_provider_models(), &connection?).await };
            let found = found.await;
            failure.set(found.as_ref().err().cloned());
            listed.set(found.ok().map(|page| page.items));
            filter.set(String::new());
            request_animation_frame(|| glue::reveal(LISTED_ID));
            busy.set(false);
        });
    };
    let row = move |ListedModel { model, context_tokens, prices }| {
        let window = context_tokens.map(|tokens| format!("{} tokens", format::thousands(tokens)));
        let price = prices.map(price_text);
        let (facts, name) = (window.into_iter().chain(price), StoredValue::new(model.clone()));
        view! {
            <label class="check">
                <input type="radio" name="listed" prop:checked=move || draft.model.get() == name.get_value() on:change=move |_| draft.model.set(name.get_value()) />
                <span>{model}</span> <small>{facts.collect::<Vec<_>>().join(" · ")}</small>
            </label>
        }
    };
    let choices = move || {
        let (mut all, wanted) = (listed.get()?, filter.read().trim().to_lowercase());
        let none = if all.is_empty() { "It lists no models." } else { "None of them matches." };
        all.retain(|one| one.model.to_lowercase().contains(&wanted));
        Some(view! {
            <div class="listed-models" id=LISTED_ID role="radiogroup" aria-label="The provider’s list">
                {all.is_empty().then(|| view! { <p class="muted">{none}</p> })} {all.into_iter().map(row).collect_view()}
            </div>
        })
    };
    view! {
        <div class="field">
            <div class="field-row">
                <label class="field">
                    "Model" <input spellcheck="false" autocapitalize="off" autocomplete="off" placeholder=move || draft.usual_model() bind:value=draft.model on:input=move |event| filter.set(event_target_value(&event)) />
                </label>
                <button type="button" class="button" disabled=busy on:click=list>"List models"</button>
            </div>
            <Alert problem=failure />
            {choices}
        </div>
    }
}
