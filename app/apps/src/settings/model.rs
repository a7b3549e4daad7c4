//! The model that the agent uses.

use choir_api::{ModelApi, ModelInfo, ModelSettings, ModelUpdate};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::browser::api::{self, Outcome, problem};
use crate::browser::tasks::Tasks;
use crate::shell::WindowHandle;
use crate::ui::{Alert, Icon, Prose, Question, Segments};

#[component]
pub fn ModelView(window: WindowHandle) -> impl IntoView {
    let (desktop, tasks, failure) = (window.desktop, Tasks::new(), RwSignal::new(None));
    let own = Memo::new(move |_| desktop.model.get().current.filter(|model| !model.from_server));
    let first = |read: fn(ModelInfo) -> String| {
        RwSignal::new(own.get_untracked().map(read).unwrap_or_default())
    };
    let (url, model, context) =
        (first(|own| own.url), first(|own| own.model), first(|own| own.context_tokens.to_string()));
    let (api, key) = (
        RwSignal::new(own.get_untracked().map_or(ModelApi::Anthropic, |own| own.api)),
        RwSignal::new(String::new()),
    );

    let prices =
        [first(|own| own.prices.input.to_string()), first(|own| own.prices.output.to_string())];
    let settle = move |outcome: Outcome<ModelSettings>| match outcome {
        Ok(settings) => {
            desktop.model.set(settings);
            key.set(String::new());
            failure.set(None);
        }
        Err(problem) => failure.set(Some(problem)),
    };
    let save = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let digits = context.get_untracked().replace([',', ' ', '_'], "");
        let Ok(context_tokens) = (!digits.is_empty()).then(|| digits.parse()).transpose() else {
            return settle(Err(problem(
                "The context window is a number of tokens, such as 128000.",
            )));
        };
        let [Ok(input_price), Ok(output_price)] = prices.map(|field| price(&field.get_untracked()))
        else {
            return settle(Err(problem("A price is a number of US dollars, such as 2.50.")));
        };
        let [url, model, key] = [url, model, key].map(|field| Some(field.get_untracked()));
        let update = ModelUpdate {
            api: api.get_untracked(),
            url,
            model,
            context_tokens,
            input_price,
            output_price,
            key,
            ..ModelUpdate::new(api.get_untracked())
        };
        tasks.spawn(async move {
            settle(
                api::put("/settings/model", &update)
                    .await
                    .inspect(|_| desktop.dialogs.tell("Model saved.")),
            )
        });
    };
    let forget = move |_| {
        tasks.spawn(async move {
            let question = Question::danger(
                "Forget your model and key?".into(),
                "The server’s default is used instead, if it has one.",
                "Forget",
            );
            if desktop.dialogs.ask(question).await.is_some() {
                settle(api::delete("/settings/model").await);
            }
        });
    };
    let choose = move |which| {
        api.set(which);
        [url, model, context].into_iter().for_each(|field| field.set(String::new()));
    };
    let key_hint = move || {
        let url =
            Some(url.get()).filter(|url| !url.is_empty()).unwrap_or(api.get().default_url().into());
        let kept = own.get().is_some_and(|own| own.has_key && own.url == url.trim_end_matches('/'));
        if kept { "Saved. Leave empty to keep it." } else { "" }
    };
    view! {
        <form class="scroll padded form" on:submit=save>
            {move || summary(desktop.model.get())}
            <Segments label="API" choices=[(ModelApi::Anthropic, "Anthropic"), (ModelApi::Openai, "OpenAI-compatible")] chosen=api on_choose=choose />
            <label class="field">"API key" <input type="password" autocomplete="off" placeholder=key_hint bind:value=key />
                <small>"Encrypted on the server. It never enters a sandbox."</small>
            </label>
            <div class="row">
                <label class="field">"Model" <input spellcheck="false" placeholder=move || api.get().default_model() bind:value=model /></label>
                <label class="field">"Context window" <input inputmode="numeric" bind:value=context /></label>
            </div>
            <label class="field">"URL" <input spellcheck="false" placeholder=move || api.get().default_url() bind:value=url />
                <small>"Change it for another provider or a local server."</small>
            </label>
            <div class="row">
                <label class="field">"Input price" <input inputmode="decimal" bind:value=prices[0] />
                    <small>"US dollars for a million tokens"</small>
                </label>
                <label class="field">"Output price" <input inputmode="decimal" bind:value=prices[1] />
                    <small>"For receipts and spending caps"</small>
                </label>
            </div>
            <Alert problem=failure />
            <footer>
                <Show when=move || own.with(Option::is_some)>
                    <button type="button" class="button" on:click=forget>"Forget"</button>
                </Show>
                <button class="button primary">"Save"</button>
            </footer>
        </form>
    }
}

fn price(typed: &str) -> Result<Option<f64>, ()> {
    let number = typed.trim().trim_start_matches('$').replace(',', ".");
    (!number.is_empty())
        .then(|| number.parse().ok().filter(|price: &f64| price.is_finite()).ok_or(()))
        .transpose()
}

fn summary(settings: ModelSettings) -> impl IntoView {
    let (class, icon, text) = match settings.current {
        None => ("notice accent", icons::LuSparkles, "The agent needs a model. Until it has one, you can still run `$ commands` and undo them.".into()),
        Some(ModelInfo { model, from_server: true, .. }) => ("notice success", icons::LuCircleCheck, format!("The agent uses the server’s default, `{model}`. You can set your own below.")),
        Some(ModelInfo { model, .. }) => ("notice success", icons::LuCircleCheck, format!("The agent uses `{model}`.")),
    };
    view! { <div class=class><Icon icon /> <p><Prose text /></p></div> }
}
