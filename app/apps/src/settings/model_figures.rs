//! A model's limits and prices: what Choir found and where, and fields for the person's own.

use choir_api::{FigureSource, ModelApi, ModelInfo};
use leptos::prelude::*;

use super::model_draft::Draft;
use crate::ui::format;

fn origin(source: FigureSource) -> &'static str {
    match source {
        FigureSource::Entered => "As you entered",
        FigureSource::Server => "From the model’s server",
        FigureSource::Catalogue => "From Choir’s catalogue",
        FigureSource::Local => "Free, since it runs on your own network",
        FigureSource::Unknown => "Unknown",
    }
}

#[component]
pub fn Figures(draft: Draft) -> impl IntoView {
    let known = Memo::new(move |_| draft.unchanged());
    let field = move |name: &'static str,
                      value: RwSignal<String>,
                      found: fn(&ModelInfo) -> Option<String>| {
        let placeholder = move || known.read().as_ref().and_then(found);
        view! { <label class="field">{name} <input inputmode="decimal" autocomplete="off" placeholder=placeholder bind:value=value /></label> }
    };
    fn price(model: &ModelInfo, price: Option<f64>) -> Option<String> {
        let is_found = !matches!(model.price_source, FigureSource::Unknown | FigureSource::Entered);
        price.filter(|_| is_found).map(|price| price.to_string())
    }
    let window = |model: &ModelInfo| {
        (model.context_source != FigureSource::Entered)
            .then(|| format::thousands(model.context_tokens))
    };
    let window_origin = move || match known.get()?.context_source {
        FigureSource::Unknown => Some("Unknown, so this is a cautious guess"),
        source => Some(origin(source)),
    };
    let price_origin = move || known.get().map(|model| origin(model.price_source));
    let ([context, output], [input_price, output_price, read, write]) =
        (draft.tokens, draft.prices);
    view! {
        <details class="aside model-figures" open=draft.saved.read_value().is_some()>
            <summary>"Limits and prices"</summary>
            <small>"Choir finds what you leave empty. What you enter wins."</small>
            <fieldset>
                <legend>"Tokens" <small>{window_origin}</small></legend>
                {field("Context window", context, window)}
                {field("Longest reply", output, |model| model.output_tokens.map(format::thousands))}
            </fieldset>
            <fieldset>
                <legend>"US dollars for a million tokens" <small>{price_origin}</small></legend>
                {field("Input", input_price, |model| price(model, Some(model.prices.input)))}
                {field("Output", output_price, |model| price(model, Some(model.prices.output)))}
                {field("Cache read", read, |model| price(model, model.prices.cache_read))}
                {field("Cache write", write, |model| price(model, model.prices.cache_write))}
            </fieldset>
            <label class="field" hidden=move || draft.api.get() != ModelApi::Anthropic>
                "Anthropic workspace" <input spellcheck="false" placeholder="wrkspc_…" bind:value=draft.anthropic_workspace />
                <small>"Only for a key that spans several."</small>
            </label>
        </details>
    }
}
