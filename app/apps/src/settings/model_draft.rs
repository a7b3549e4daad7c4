//! What the form for a model holds, and the request that it makes of that.

use choir_api::{EnteredFigures, ModelApi, ModelInfo, ModelUpdate, PROVIDERS, ProviderPreset};
use choir_browser::api::{Outcome, problem};
use choir_desktop::Desktop;
use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Draft {
    desktop: Desktop,
    /// The model that is being edited.
    pub saved: StoredValue<Option<ModelInfo>>,
    /// `None` is a custom server.
    pub provider: RwSignal<Option<&'static ProviderPreset>>,
    pub api: RwSignal<ModelApi>,
    pub url: RwSignal<String>,
    pub key: RwSignal<String>,
    pub needs_no_key: RwSignal<bool>,
    pub model: RwSignal<String>,
    pub anthropic_workspace: RwSignal<String>,
    /// The context window and the longest reply.
    pub tokens: [RwSignal<String>; 2],
    /// Input, output, cache read and cache write.
    pub prices: [RwSignal<String>; 4],
}

pub fn host_of(url: &str) -> &str {
    url.split('/').nth(2).unwrap_or(url)
}

fn tokens(typed: &str) -> Outcome<Option<u64>> {
    let digits = typed.replace([',', ' ', '_'], "");
    let parsed = (!digits.is_empty()).then(|| digits.parse()).transpose();
    parsed.map_err(|_| problem(format!("`{typed}` is not a number of tokens, such as 128000.")))
}

fn price(typed: &str) -> Outcome<Option<f64>> {
    let number = typed.trim().trim_start_matches('$').replace(',', ".");
    let parse = || number.parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0);
    let refusal = || problem(format!("`{typed}` is not a price in US dollars, such as 2.50."));
    (!number.is_empty()).then(|| parse().ok_or_else(refusal)).transpose()
}

impl Draft {
    pub fn new(desktop: Desktop, saved: Option<ModelInfo>) -> Self {
        fn field(value: Option<impl ToString>) -> RwSignal<String> {
            RwSignal::new(value.map(|value| value.to_string()).unwrap_or_default())
        }
        let own = saved.as_ref();
        let provider = match own {
            Some(own) => ProviderPreset::at(&own.url).filter(|known| known.api == own.api),
            None => PROVIDERS.first(),
        };
        let entered: EnteredFigures = own.map(|own| own.entered).unwrap_or_default();
        Self {
            desktop,
            provider: RwSignal::new(provider),
            api: RwSignal::new(own.map_or(PROVIDERS[0].api, |own| own.api)),
            url: field(Some(own.map_or(PROVIDERS[0].url, |own| &own.url))),
            key: RwSignal::default(),
            needs_no_key: RwSignal::new(own.is_some_and(|own| !own.has_key)),
            model: field(own.map(|own| &own.model)),
            anthropic_workspace: field(own.and_then(|own| own.anthropic_workspace.as_ref())),
            tokens: [entered.context_tokens, entered.output_tokens].map(field),
            prices: [
                entered.input_price,
                entered.output_price,
                entered.cache_read_price,
                entered.cache_write_price,
            ]
            .map(field),
            saved: StoredValue::new(saved),
        }
    }

    /// What was typed for one provider must not go to the next.
    pub fn choose(self, provider: Option<&'static ProviderPreset>) {
        let typed = [self.key, self.model, self.anthropic_workspace].into_iter();
        typed.chain(self.tokens).chain(self.prices).for_each(|field| field.set(String::new()));
        self.provider.set(provider);
        self.api.set(provider.map_or(ModelApi::Openai, |known| known.api));
        self.url.set(provider.map_or("", |known| known.url).into());
        self.needs_no_key.set(provider.is_some_and(|known| known.keys_page.is_none()));
    }

    pub fn keys_page(self) -> Option<&'static str> {
        self.provider.get()?.keys_page
    }

    fn plain_url(self) -> String {
        self.url.read().trim().trim_end_matches('/').into()
    }

    pub fn has_saved_key(self) -> bool {
        let (url, settings) = (self.plain_url(), self.desktop.model.read());
        settings.models.iter().any(|one| !one.from_server && one.has_key && one.url == url)
    }

    pub fn is_keyless(self) -> bool {
        self.needs_no_key.get() && self.keys_page().is_none()
    }

    pub fn lacks_key(self) -> bool {
        !self.is_keyless() && self.key.read().trim().is_empty() && !self.has_saved_key()
    }

    /// The saved model, for as long as the form still names it.
    pub fn unchanged(self) -> Option<ModelInfo> {
        let (url, model) = (self.plain_url(), self.model.get());
        self.saved.get_value().filter(|saved| saved.url == url && saved.model == model.trim())
    }

    /// Where the draft has no model, only to list them.
    pub fn connection(self) -> Outcome<ModelUpdate> {
        let url = self.plain_url();
        if url.is_empty() {
            return Err(problem("Enter the server’s URL."));
        }
        if self.lacks_key() {
            let name = self.provider.get().map_or(host_of(&url), |known| known.name);
            return Err(problem(format!("Enter the API key for {name}.")));
        }
        let filled = |field: RwSignal<String>| {
            Some(field.read().trim().to_owned()).filter(|text| !text.is_empty())
        };
        let is_anthropic = self.api.get() == ModelApi::Anthropic;
        Ok(ModelUpdate {
            url: Some(url),
            key: if self.is_keyless() { Some(String::new()) } else { filled(self.key) },
            model: filled(self.model).or(self.usual_model().map(Into::into)),
            anthropic_workspace: filled(self.anthropic_workspace).filter(|_| is_anthropic),
            ..ModelUpdate::new(self.api.get())
        })
    }

    /// Only the vendor that an API is named for has one.
    pub fn usual_model(self) -> Option<&'static str> {
        let api = self.api.get();
        (self.plain_url() == api.default_url()).then_some(api.default_model())
    }

    pub fn update(self) -> Outcome<ModelUpdate> {
        let connection = self.connection()?;
        if connection.model.is_none() {
            return Err(problem("Enter the model’s name, or list the models and choose one."));
        }
        let [context, output] = self.tokens.map(|field| tokens(&field.read()));
        let [input_price, output_price, read, write] =
            self.prices.map(|field| price(&field.read()));
        Ok(ModelUpdate {
            context_tokens: context?,
            output_tokens: output?,
            input_price: input_price?,
            output_price: output_price?,
            cache_read_price: read?,
            cache_write_price: write?,
            ..connection
        })
    }
}
