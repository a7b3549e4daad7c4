//! The models that each user has saved.

use choir_api::{EnteredFigures, ModelApi, ModelId, UserId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx, query};

pub struct StoredModel {
    pub id: ModelId,
    pub api: ModelApi,
    pub url: String,
    pub name: String,
    pub entered: EnteredFigures,
    pub anthropic_workspace: Option<String>,
    pub sealed_key: Option<String>,
    pub is_default: bool,
}

impl Store {
    /// Oldest first.
    pub async fn models(&self, user: &UserId) -> Result<Vec<StoredModel>> {
        let read = |row: &AnyRow| {
            Ok(StoredModel {
                id: row.id("id")?,
                api: row.variant("api")?,
                url: row.try_get("url")?,
                name: row.try_get("name")?,
                entered: row.json("entered")?,
                anthropic_workspace: row.try_get("anthropic_workspace")?,
                sealed_key: row.try_get("sealed_key")?,
                is_default: row.flag("is_default")?,
            })
        };
        let own = query("SELECT * FROM models WHERE user_id = $1 ORDER BY created_at, id");
        self.all(own.bind(user.as_str()), read).await
    }
}

impl Tx {
    /// Inserts or updates it. Which is the default does not change.
    pub async fn save_model(&mut self, user: &UserId, model: &StoredModel) -> Result<()> {
        const SAVE: &str = "INSERT INTO models
            (id, user_id, created_at, is_default, api, url, name, entered, anthropic_workspace, sealed_key)
            VALUES ($1, $2, $3, 0, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (id) DO UPDATE SET api = excluded.api, url = excluded.url, name = excluded.name,
                entered = excluded.entered, anthropic_workspace = excluded.anthropic_workspace,
                sealed_key = excluded.sealed_key";
        let save = query(SAVE)
            .bind(model.id.as_str())
            .bind(user.as_str())
            .bind(now_ms())
            .bind(variant_name(model.api)?)
            .bind(&model.url)
            .bind(&model.name)
            .bind(serde_json::to_string(&model.entered)?)
            .bind(model.anthropic_workspace.as_deref())
            .bind(model.sealed_key.as_deref());
        self.run(save).await.map(drop)
    }

    /// With an id that is none of the user's, none of theirs is the default.
    pub async fn set_default_model(&mut self, user: &UserId, id: &ModelId) -> Result<()> {
        const SET: &str =
            "UPDATE models SET is_default = CASE WHEN id = $2 THEN 1 ELSE 0 END WHERE user_id = $1";
        self.run(query(SET).bind(user.as_str()).bind(id.as_str())).await.map(drop)
    }

    pub async fn delete_model(&mut self, user: &UserId, id: &ModelId) -> Result<()> {
        let delete = query("DELETE FROM models WHERE user_id = $1 AND id = $2");
        self.run(delete.bind(user.as_str()).bind(id.as_str())).await.map(drop)
    }
}
