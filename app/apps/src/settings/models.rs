//! The models that the agent can use, and which is the default.

use choir_api::{FigureSource, ModelInfo, ModelSettings, Prices, ProviderPreset, endpoints};
use choir_browser::api::{self, Outcome};
use choir_desktop::Desktop;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::prelude::*;

use super::model_draft::host_of;
use super::model_form::ModelForm;
use super::model_test::{TestButton, TestReport, Testing};
use crate::ui::{Icon, IconButton, MenuItem, Prose, Question, format};

#[derive(Clone, PartialEq)]
enum Page {
    List,
    /// With no model, it adds one.
    Form(Option<Box<ModelInfo>>),
}

#[component]
pub fn Models(desktop: Desktop) -> impl IntoView {
    let wanted = RwSignal::new(Page::List);
    let has_any = Memo::new(move |_| !desktop.model.read().models.is_empty());
    let page = Memo::new(move |_| if has_any.get() { wanted.get() } else { Page::Form(None) });
    let close = Callback::new(move |()| wanted.set(Page::List));
    move || {
        match page.get() {
        Page::Form(saved) => view! { <ModelForm desktop saved=saved.map(|saved| *saved) close /> }.into_any(),
        Page::List => view! {
            <div class="scroll padded form">
                {move || desktop.model.get().current.map(summary)}
                <ul class="records models" aria-label="Models">
                    <For each=move || desktop.model.get().models key=|model| format!("{model:?}") let:model>
                        <Row desktop model wanted />
                    </For>
                </ul>
                <button class="button" on:click=move |_| wanted.set(Page::Form(None))><Icon icon=icons::LuPlus /> "Add a model"</button>
            </div>
        }
        .into_any(),
    }
    }
}

fn summary(ModelInfo { model, from_server, .. }: ModelInfo) -> impl IntoView {
    let whose = if from_server { "the server’s default, " } else { "" };
    let text = format!("The agent uses {whose}`{model}`, unless a thread chooses another.");
    view! { <div class="notice accent"><Icon icon=icons::LuSparkles /> <p><Prose text /></p></div> }
}

pub fn price_text(Prices { input, output, .. }: Prices) -> String {
    match input == 0.0 && output == 0.0 {
        true => "free".into(),
        false => format!("{} in, {} out", format::dollars(input), format::dollars(output)),
    }
}

fn facts(model: &ModelInfo) -> String {
    let provider = ProviderPreset::at(&model.url).map_or(host_of(&model.url), |known| known.name);
    let window = match model.context_source {
        FigureSource::Unknown => "window unknown".into(),
        _ => format!("{} tokens", format::thousands(model.context_tokens)),
    };
    let price = match model.price_source {
        FigureSource::Unknown => "price unknown".into(),
        FigureSource::Local => "free".into(),
        FigureSource::Entered | FigureSource::Server | FigureSource::Catalogue => {
            price_text(model.prices)
        }
    };
    format!("{provider} · {window} · {price}")
}

#[component]
fn Row(desktop: Desktop, model: ModelInfo, wanted: RwSignal<Page>) -> impl IntoView {
    let (name, facts, from_server) = (model.model.clone(), facts(&model), model.from_server);
    let (own_id, model) = (StoredValue::new(model.id.clone()), StoredValue::new(model));
    let is_default = move || {
        desktop.model.read().current.as_ref().is_some_and(|one| one.id == model.read_value().id)
    };
    let settle = move |outcome: Outcome<ModelSettings>| {
        desktop.dialogs.report(outcome).into_iter().for_each(|settings| desktop.model.set(settings))
    };
    let make_default = move || {
        let route = endpoints::make_default_model(own_id.get_value());
        desktop.tasks.spawn(async move { settle(api::call(&route).await) });
    };
    let remove = move || {
        let (route, title) = (
            endpoints::remove_saved_model(own_id.get_value()),
            format!("Remove {}?", model.read_value().model),
        );
        let text = "Its key is forgotten. Threads that use it go on with the default.";
        desktop.tasks.spawn(async move {
            if desktop.dialogs.ask(Question::danger(title, text, "Remove")).await.is_some() {
                settle(api::call(&route).await);
            }
        });
    };
    let edit = move || wanted.set(Page::Form(Some(Box::new(model.get_value()))));
    let menu = move |event: MouseEvent| {
        let items = [
            (!is_default())
                .then(|| MenuItem::new("Make it the default", icons::LuCheck, make_default)),
            (!from_server).then(|| MenuItem::new("Edit", icons::LuPencil, edit)),
            (!from_server).then(|| MenuItem::new("Remove", icons::LuTrash2, remove)),
        ];
        desktop.menus.open(&event, items.into_iter().flatten().collect());
    };
    let testing = Testing::new();
    let test = move |_| {
        testing
            .start(async move { api::call(endpoints::test_saved_model(own_id.get_value())).await })
    };
    view! {
        <li>
            <span class="described">
                <strong>
                    {name.clone()}
                    <Show when=is_default><span class="badge accent">"Default"</span></Show>
                    {from_server.then(|| view! { <span class="badge neutral">"The server’s"</span> })}
                </strong>
                <small>{facts}</small>
            </span>
            <TestButton testing on:click=test />
            <IconButton icon=icons::LuEllipsis label=format!("More for {name}") attr:disabled=move || from_server && is_default() on:click=menu />
            <TestReport testing />
        </li>
    }
}
