//! One model as a person set it up: where it is, its key, and the figures that they entered.

use choir_api::{EnteredFigures, ModelApi, ModelId, ModelUpdate, ProviderPreset};
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::{ModelError, Result};

pub(crate) const CONTEXT_TOKENS: std::ops::RangeInclusive<u64> = 4096..=10_000_000;
const OUTPUT_TOKENS: std::ops::RangeInclusive<u64> = 16..=2_000_000;
const MAX_SETTING_BYTES: usize = 2000;
/// Anthropic keeps it working, and Bedrock and compatible servers do not all take the newer one.
const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Clone)]
pub struct Model {
    pub id: ModelId,
    pub api: ModelApi,
    /// With no final slash.
    pub url: String,
    pub name: String,
    pub entered: EnteredFigures,
    pub anthropic_workspace: Option<String>,
    pub(crate) key: Option<SecretString>,
}

impl Model {
    /// Checks each field, and fills in the dialect's defaults.
    pub fn new(id: ModelId, update: ModelUpdate) -> Result<Self> {
        let refuse = |why: &str| Err(ModelError::BadSetting(why.into()));
        let given =
            |text: Option<String>| text.map(|t| t.trim().to_owned()).filter(|t| !t.is_empty());
        let (api, entered) = (update.api, update.figures());
        let url = given(update.url).unwrap_or(api.default_url().into());
        let name = given(update.model).unwrap_or(api.default_model().into());
        let (key, anthropic_workspace) = (given(update.key), given(update.anthropic_workspace));
        let mut in_headers = key.iter().chain(&anthropic_workspace);
        let plain = |url: &Url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none()
        };
        let EnteredFigures {
            input_price, output_price, cache_read_price, cache_write_price, ..
        } = entered;
        let prices = [input_price, output_price, cache_read_price, cache_write_price];
        if in_headers.clone().chain([&url, &name]).any(|text| text.len() > MAX_SETTING_BYTES) {
            return refuse(&format!(
                "A model's URL, name and key can each be {MAX_SETTING_BYTES} bytes."
            ));
        } else if !Url::parse(&url)
            .is_ok_and(|url| ["http", "https"].contains(&url.scheme()) && plain(&url))
        {
            return refuse(
                "The model URL must start with http:// or https://, and hold no password or query.",
            );
        } else if in_headers.any(|text| !text.bytes().all(|byte| byte.is_ascii_graphic())) {
            return refuse(
                "The model key or workspace id holds a space or an unusual character. Copy it again.",
            );
        } else if !prices.iter().flatten().all(|price| (0.0..=10_000.0).contains(price)) {
            return refuse("A price is in US dollars for a million tokens, from 0 to 10,000.");
        }
        for (what, tokens, range) in [
            ("context window", entered.context_tokens, CONTEXT_TOKENS),
            ("output limit", entered.output_tokens, OUTPUT_TOKENS),
        ] {
            if tokens.is_some_and(|tokens| !range.contains(&tokens)) {
                let (least, most) = range.into_inner();
                return refuse(&format!("The {what} must be from {least} to {most} tokens."));
            }
        }
        // People paste the address from a vendor's example request.
        let url = ["/chat/completions", "/responses", "/messages"]
            .iter()
            .fold(url.trim_end_matches('/'), |url, route| url.trim_end_matches(route));
        let (url, key) = (url.into(), key.map(Into::into));
        Ok(Self { id, api, url, name, entered, anthropic_workspace, key })
    }

    /// The vendors' own servers need a key. Others may not.
    pub fn lacks_key(&self) -> bool {
        self.key.is_none() && self.is_hosted()
    }

    /// A server may quote the key back in an error.
    pub fn scrub(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.into(), |key| text.replace(key.expose_secret(), "[key]"))
    }

    pub(crate) fn is_hosted(&self) -> bool {
        ProviderPreset::at(&self.url).is_some_and(|preset| preset.keys_page.is_some())
    }

    pub(crate) fn host(&self) -> String {
        Url::parse(&self.url)
            .ok()
            .and_then(|url| url.host_str().map(Into::into))
            .unwrap_or_default()
    }

    /// Where a local server has routes of its own.
    pub(crate) fn root(&self) -> &str {
        self.url.trim_end_matches("/v1")
    }

    /// `route` is what follows `/v1` at the vendors.
    pub(crate) fn route(&self, route: &str) -> String {
        match self.api {
            ModelApi::Anthropic => format!("{}/v1{route}", self.root()),
            ModelApi::Openai | ModelApi::Responses => format!("{}{route}", self.url),
        }
    }

    /// Whose opaque parts it can read. A router's models have several makers.
    pub(crate) fn origin(&self) -> String {
        let maker = self.name.split_once('/').map_or("", |(maker, _)| maker);
        format!("{} {} {maker}", choir_api::wire_name(&self.api), self.root())
    }

    pub(crate) fn authorised(&self, request: RequestBuilder) -> RequestBuilder {
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        match self.api {
            ModelApi::Anthropic => [
                ("anthropic-version", Some(ANTHROPIC_VERSION)),
                ("anthropic-workspace-id", self.anthropic_workspace.as_deref()),
                ("x-api-key", key),
            ]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(request, |request, (name, value)| request.header(name, value)),
            ModelApi::Openai | ModelApi::Responses => {
                key.into_iter().fold(request, RequestBuilder::bearer_auth)
            }
        }
    }
}
