//! Each user's model, and facts about the whole server.

use choir_api::{ModelApi, Prices, UserId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx, query};

pub struct StoredModel {
    pub api: ModelApi,
    pub url: String,
    pub model: String,
    pub context_tokens: i64,
    pub sealed_key: Option<String>,
    pub prices: Prices,
}

impl Store {
    pub async fn model(&self, user: &UserId) -> Result<Option<StoredModel>> {
        let found = query("SELECT * FROM model_settings WHERE user_id = $1").bind(user.as_str());
        let read = |row: AnyRow| {
            Ok(StoredModel {
                api: row.variant("api")?,
                url: row.try_get("url")?,
                model: row.try_get("model")?,
                context_tokens: row.try_get("context_tokens")?,
                sealed_key: row.try_get("sealed_key")?,
                prices: row.json::<Option<Prices>>("prices")?.unwrap_or(Prices::ASSUMED),
            })
        };
        found.fetch_optional(&self.readers).await?.map(read).transpose()
    }

    pub async fn fact(&self, name: &str) -> Result<Option<String>> {
        let found = query("SELECT value FROM server_facts WHERE name = $1").bind(name);
        Ok(found.fetch_optional(&self.readers).await?.map(|row| row.try_get(0)).transpose()?)
    }
}

impl Tx {
    pub async fn set_model(&mut self, user: &UserId, model: Option<&StoredModel>) -> Result<()> {
        let old = query("DELETE FROM model_settings WHERE user_id = $1").bind(user.as_str());
        old.execute(&mut *self.0).await?;
        let Some(model) = model else { return Ok(()) };
        query(
            "INSERT INTO model_settings (user_id, api, url, model, context_tokens, sealed_key, prices)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(user.as_str())
        .bind(variant_name(model.api)?)
        .bind(&model.url)
        .bind(&model.model)
        .bind(model.context_tokens)
        .bind(model.sealed_key.as_deref())
.bind(serde_json::to_string(&model.prices)?)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    pub async fn set_fact(&mut self, name: &str, value: &str) -> Result<()> {
        query(
            "INSERT INTO server_facts (name, value) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        )
        .bind(name)
        .bind(value)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
