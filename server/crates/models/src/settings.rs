//! A user's own model, or else the server's default.

use choir_api::{ModelApi, ModelInfo, ModelSettings, ModelUpdate, Prices, User, UserId};
use choir_store::{Store, StoredModel};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::{ModelClient, ModelError, Result, Vault};

const CONTEXT_TOKENS: std::ops::RangeInclusive<u64> = 4096..=2_000_000;
const MAX_SETTING_BYTES: usize = 2000;

#[derive(Clone)]
pub struct Model {
    pub api: ModelApi,
    /// With no final slash.
    pub url: String,
    pub name: String,
    pub context_tokens: u64,
    pub prices: Prices,
    pub(crate) key: Option<SecretString>,
}

impl Model {
    /// Checks each field, and fills in the dialect's defaults.
    pub fn new(update: ModelUpdate) -> Result<Self> {
        let refuse = |why: &str| Err(ModelError::BadSetting(why.into()));
        let given =
            |text: Option<String>| text.map(|t| t.trim().to_owned()).filter(|t| !t.is_empty());
        let api = update.api;
        let url = given(update.url).unwrap_or(api.default_url().into());
        let name = given(update.model).unwrap_or(api.default_model().into());
        let key = given(update.key);
        let context_tokens = update.context_tokens.unwrap_or(api.default_context_tokens());
        let prices = Prices {
            input: update.input_price.unwrap_or(Prices::ASSUMED.input),
            output: update.output_price.unwrap_or(Prices::ASSUMED.output),
        };
        let plain = |url: &Url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none()
        };
        if [&url, &name].into_iter().chain(&key).any(|text| text.len() > MAX_SETTING_BYTES) {
            return refuse(&format!(
                "A model's URL, name and key can each be {MAX_SETTING_BYTES} bytes."
            ));
        } else if !Url::parse(&url)
            .is_ok_and(|url| ["http", "https"].contains(&url.scheme()) && plain(&url))
        {
            return refuse(
                "The model URL must start with http:// or https://, and hold no password or query.",
            );
        } else if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return refuse("The model key holds a space or an unusual character. Copy it again.");
        } else if ![prices.input, prices.output]
            .iter()
            .all(|price| (0.0..=10_000.0).contains(price))
        {
            return refuse("A price is in US dollars for a million tokens, from 0 to 10,000.");
        } else if !CONTEXT_TOKENS.contains(&context_tokens) {
            let (least, most) = CONTEXT_TOKENS.into_inner();
            return refuse(&format!("The context window must be from {least} to {most} tokens."));
        }
        let url = url.trim_end_matches('/').into();
        Ok(Self { api, url, name, context_tokens, prices, key: key.map(Into::into) })
    }

    /// The vendors' own servers need a key. Others may not.
    pub fn lacks_key(&self) -> bool {
        self.key.is_none() && self.url == self.api.default_url()
    }

    /// A server may quote the key back in an error.
    pub fn scrub(&self, text: &str) -> String {
        self.key.as_ref().map_or(text.into(), |key| text.replace(key.expose_secret(), "[key]"))
    }

    fn info(&self, from_server: bool) -> ModelInfo {
        ModelInfo {
            api: self.api,
            url: self.url.clone(),
            model: self.name.clone(),
            context_tokens: self.context_tokens,
            prices: self.prices,
            has_key: self.key.is_some(),
            from_server,
        }
    }
}

pub struct Models {
    store: Store,
    vault: std::sync::Arc<Vault>,
    default: Option<Model>,
}

impl Models {
    pub fn new(store: Store, vault: std::sync::Arc<Vault>, default: Option<Model>) -> Self {
        Self { store, vault, default }
    }

    pub async fn settings(&self, user: &UserId) -> Result<ModelSettings> {
        let own = self.own(user).await?.map(|(model, _)| model.info(false));
        Ok(ModelSettings { current: own.or(self.default.as_ref().map(|model| model.info(true))) })
    }

    pub async fn client(&self, user: &User) -> Result<ModelClient> {
        match self.own(&user.id).await? {
            Some((_, false)) => Err(ModelError::Unsealable),
            // The server makes the call, so only an admin may aim it at the server's own network.
            Some((model, true)) => ModelClient::new(model, user.admin),
            None => ModelClient::new(self.default.clone().ok_or(ModelError::NotConfigured)?, true),
        }
    }

    /// `None` goes back to the server's default.
    pub async fn set(&self, user: &User, update: Option<ModelUpdate>) -> Result<ModelSettings> {
        let mut model = update.map(Model::new).transpose()?;
        if let Some(model) = &mut model {
            // A saved key never follows a change of URL: that would be a way to read it.
            let saved = self.own(&user.id).await?.filter(|(saved, _)| saved.url == model.url);
            model.key = model.key.take().or(saved.and_then(|(saved, _)| saved.key));
            if model.lacks_key() {
                return Err(ModelError::BadSetting(format!(
                    "{} needs an API key. Enter one.",
                    model.url
                )));
            }
            if !user.admin {
                crate::address::refuse_private_literal(&model.url)?;
            }
        }
        let stored = model.map(|model| StoredModel {
            sealed_key: model.key.map(|key| self.vault.seal(&key, &purpose(&user.id, &model.url))),
            api: model.api,
            prices: model.prices,
            url: model.url,
            model: model.name,
            context_tokens: model.context_tokens as i64,
        });
        let mut tx = self.store.write().await?;
        tx.set_model(&user.id, stored.as_ref()).await?;
        tx.commit().await?;
        self.settings(&user.id).await
    }

    /// The user's own model, and whether its key, if it has one, could be unsealed.
    async fn own(&self, user: &UserId) -> Result<Option<(Model, bool)>> {
        let Some(stored) = self.store.model(user).await? else { return Ok(None) };
        let key =
            stored.sealed_key.map(|sealed| self.vault.unseal(&sealed, &purpose(user, &stored.url)));
        let readable = !matches!(key, Some(None));
        let StoredModel { api, url, model: name, context_tokens, prices, .. } = stored;
        let model = Model {
            api,
            url,
            name,
            context_tokens: context_tokens as u64,
            prices,
            key: key.flatten(),
        };
        Ok(Some((model, readable)))
    }
}

fn purpose(user: &UserId, url: &str) -> String {
    format!("model key of {user} for {url}")
}
