//! The models that each user has saved, beside the server's own.

use std::collections::HashMap;
use std::sync::Arc;

use choir_api::{ModelId, ModelInfo, ModelSettings, ModelUpdate, User, UserId, limits};
use choir_base::{Vault, new_id};
use choir_store::{Store, StoredModel};
use parking_lot::Mutex;

use crate::discovery::Findings;
use crate::profile::Profile;
use crate::{Model, ModelClient, ModelError, Result};

const REMEMBERED_MODELS: usize = 10_000;

pub struct Models {
    store: Store,
    vault: Arc<Vault>,
    of_server: Option<Model>,
    findings: Mutex<HashMap<ModelKey, Findings>>,
}

/// Its owner, its origin and its name.
type ModelKey = (Option<UserId>, String, String);

struct Saved {
    model: Model,
    is_default: bool,
    /// It has a key that cannot be unsealed.
    is_locked: bool,
}

impl Models {
    pub fn new(store: Store, vault: Arc<Vault>, of_server: Option<Model>) -> Self {
        Self { store, vault, of_server, findings: Mutex::default() }
    }

    /// With what is known already. It asks no server.
    pub async fn settings(&self, user: &UserId) -> Result<ModelSettings> {
        let all = self.all(user).await?;
        let info = |Saved { model, .. }: &Saved| -> ModelInfo {
            Profile::known(model, &self.findings_of(user, model).lock()).info(model)
        };
        Ok(ModelSettings {
            current: all.iter().find(|one| one.is_default).map(info),
            models: all.iter().map(info).collect(),
        })
    }

    /// The same, once each model's server has been asked, unless it was lately.
    pub async fn discovered_settings(&self, user: &User) -> Result<ModelSettings> {
        let all = self.all(&user.id).await?.into_iter();
        let clients: Vec<_> =
            all.filter_map(|saved| self.client_of(user, saved.model).ok()).collect();
        futures::future::join_all(clients.iter().map(ModelClient::discover)).await;
        self.settings(&user.id).await
    }

    /// With no `id`, for the default.
    pub async fn client(&self, user: &User, id: Option<&ModelId>) -> Result<ModelClient> {
        let mut all = self.all(&user.id).await?.into_iter();
        let saved = match id {
            Some(id) => all.find(|one| one.model.id == *id).ok_or(ModelError::NotFound)?,
            None => all.find(|one| one.is_default).ok_or(ModelError::NotConfigured)?,
        };
        if saved.is_locked {
            Err(ModelError::Unsealable)
        } else {
            self.client_of(user, saved.model)
        }
    }

    /// As [`client`](Self::client), but for the model of that name on the same server if one is saved,
    /// since it may have prices of its own.
    pub async fn client_named(
        &self,
        user: &User,
        id: Option<&ModelId>,
        name: Option<&str>,
    ) -> Result<ModelClient> {
        let client = self.client(user, id).await?;
        let Model { api, url, name: own, .. } = &client.model;
        let Some(name) = name.filter(|name| name != own) else { return Ok(client) };
        let is_it = |Saved { model, is_locked, .. }: &Saved| {
            (model.api, &model.url, &*model.name) == (*api, url, name) && !is_locked
        };
        match self.all(&user.id).await?.into_iter().find(is_it) {
            Some(saved) => self.client_of(user, saved.model),
            None => Ok(client),
        }
    }

    /// For a model that is not saved yet.
    pub async fn trial(&self, user: &User, update: ModelUpdate) -> Result<ModelClient> {
        self.client_of(user, checked(new_id(), update, &self.own(&user.id).await?)?)
    }

    /// The first becomes the default.
    pub async fn add(&self, user: &User, update: ModelUpdate) -> Result<()> {
        let all = self.all(&user.id).await?;
        self.save(user, new_id(), update, all.iter().all(|one| !one.is_default)).await
    }

    /// With no `id`, it becomes the default, in place of the user's own default if they have one.
    pub async fn change(
        &self,
        user: &User,
        id: Option<&ModelId>,
        update: ModelUpdate,
    ) -> Result<()> {
        match (self.find_own(&user.id, id).await?, id) {
            (Some(old), _) => self.save(user, old.model.id, update, old.is_default).await,
            (None, None) => self.save(user, new_id(), update, true).await,
            (None, Some(_)) => Err(ModelError::NotFound),
        }
    }

    /// With no `id`, the user's own default, if they have one.
    pub async fn remove(&self, user: &UserId, id: Option<&ModelId>) -> Result<()> {
        let Some(old) = self.find_own(user, id).await? else {
            return id.map_or(Ok(()), |_| Err(ModelError::NotFound));
        };
        let mut tx = self.store.write_for(user).await?;
        tx.delete_model(user, &old.model.id).await?;
        Ok(tx.commit().await?)
    }

    pub async fn make_default(&self, user: &UserId, id: &ModelId) -> Result<()> {
        self.all(user).await?.iter().find(|one| one.model.id == *id).ok_or(ModelError::NotFound)?;
        let mut tx = self.store.write_for(user).await?;
        tx.set_default_model(user, id).await?;
        Ok(tx.commit().await?)
    }

    async fn save(
        &self,
        user: &User,
        id: ModelId,
        update: ModelUpdate,
        is_default: bool,
    ) -> Result<()> {
        let own = self.own(&user.id).await?;
        if own.iter().filter(|one| one.model.id != id).count() >= limits::SAVED_MODELS {
            let most = limits::SAVED_MODELS;
            return Err(ModelError::BadSetting(format!(
                "A user can keep {most} models. Remove one first."
            )));
        }
        let client = self.client_of(user, checked(id, update, &own)?)?;
        client.rediscover().await;
        let Model { id, api, url, name, entered, anthropic_workspace, key } = client.model;
        let sealed_key = key.map(|key| self.vault.seal(&key, &purpose(&user.id, &url)));
        let stored = StoredModel {
            id,
            api,
            url,
            name,
            entered,
            anthropic_workspace,
            sealed_key,
            is_default,
        };
        let mut tx = self.store.write_for(&user.id).await?;
        tx.save_model(&user.id, &stored).await?;
        if is_default {
            tx.set_default_model(&user.id, &stored.id).await?;
        }
        Ok(tx.commit().await?)
    }

    fn client_of(&self, user: &User, model: Model) -> Result<ModelClient> {
        let findings = self.findings_of(&user.id, &model);
        // The server makes the call, so only an admin may aim it at the server's own network.
        let private_addresses = user.admin || model.id == ModelId::of_server();
        ModelClient::new(model, private_addresses, findings)
    }

    fn findings_of(&self, user: &UserId, model: &Model) -> Findings {
        let (owner, mut all) =
            ((model.id != ModelId::of_server()).then(|| user.clone()), self.findings.lock());
        if all.len() >= REMEMBERED_MODELS {
            all.clear();
        }
        all.entry((owner, model.origin(), model.name.clone())).or_default().clone()
    }

    /// If the user has chosen no default, it is the server's, or else their oldest.
    async fn all(&self, user: &UserId) -> Result<Vec<Saved>> {
        let of_server = self.of_server.clone().map(|model| Saved {
            model,
            is_default: false,
            is_locked: false,
        });
        let mut all: Vec<Saved> = of_server.into_iter().chain(self.own(user).await?).collect();
        if all.iter().all(|one| !one.is_default) {
            all.iter_mut().take(1).for_each(|first| first.is_default = true);
        }
        Ok(all)
    }

    async fn find_own(&self, user: &UserId, id: Option<&ModelId>) -> Result<Option<Saved>> {
        let fits = |one: &Saved| id.map_or(one.is_default, |id| one.model.id == *id);
        Ok(self
            .all(user)
            .await?
            .into_iter()
            .find(fits)
            .filter(|one| one.model.id != ModelId::of_server()))
    }

    async fn own(&self, user: &UserId) -> Result<Vec<Saved>> {
        let unsealed = |stored: StoredModel| {
            let StoredModel {
                id,
                api,
                url,
                name,
                entered,
                anthropic_workspace,
                sealed_key,
                is_default,
            } = stored;
            let key = sealed_key.map(|sealed| self.vault.unseal(&sealed, &purpose(user, &url)));
            let is_locked = matches!(key, Some(None));
            let model =
                Model { id, api, url, name, entered, anthropic_workspace, key: key.flatten() };
            Saved { model, is_default, is_locked }
        };
        Ok(self.store.models(user).await?.into_iter().map(unsealed).collect())
    }
}

/// A saved key never follows a change of URL: that would be a way to read it.
fn checked(id: ModelId, update: ModelUpdate, own: &[Saved]) -> Result<Model> {
    let keeps_key = update.key.is_none();
    let mut model = Model::new(id, update)?;
    let old = own.iter().map(|one| &one.model).find(|old| old.id == model.id);
    if keeps_key {
        let mut here = old
            .into_iter()
            .chain(own.iter().map(|one| &one.model))
            .filter(|one| one.url == model.url);
        match here.next() {
            Some(saved) => model.key = saved.key.clone(),
            None if old.is_some_and(|old| old.key.is_some()) => {
                return Err(ModelError::BadSetting(format!(
                    "The saved key stays with its own URL. Enter the key for {}, or an empty key if it needs none.",
                    model.url
                )));
            }
            None => {}
        }
    }
    match model.lacks_key() {
        true => Err(ModelError::BadSetting(format!("{} needs an API key. Enter one.", model.url))),
        false => Ok(model),
    }
}

fn purpose(user: &UserId, url: &str) -> String {
    format!("model key of {user} for {url}")
}
