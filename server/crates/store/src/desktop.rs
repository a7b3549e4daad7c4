//! Appearance, window layouts, and where pushes go.

use choir_api::{Appearance, CredentialId, UserId, WorkspaceId};
use choir_base::now_ms;
use serde_json::Value;
use sqlx::Row;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

const SCREENS_A_WORKSPACE: i64 = 20;

impl Store {
    pub async fn appearance(&self, user: &UserId) -> Result<Appearance> {
        let found = query("SELECT appearance FROM users WHERE id = $1").bind(user.as_str());
        Ok(found
            .fetch_one(&self.readers)
            .await?
            .json::<Option<_>>("appearance")?
            .unwrap_or_default())
    }

    pub async fn layout(&self, workspace: &WorkspaceId, screen: &str) -> Result<Value> {
        let best = query(
            "SELECT body FROM layouts WHERE workspace_id = $1 ORDER BY screen = $2 DESC, saved_at DESC LIMIT 1",
        );
        best.bind(workspace.as_str())
            .bind(screen)
            .fetch_optional(&self.readers)
            .await?
            .map_or(Ok(Value::Null), |row| row.json("body"))
    }

    pub async fn set_layout(
        &self,
        user: &UserId,
        workspace: &WorkspaceId,
        screen: &str,
        layout: &Value,
    ) -> Result<()> {
        let mut tx = self.write_for(user).await?;
        query(
            "INSERT INTO layouts (workspace_id, screen, body, saved_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (workspace_id, screen) DO UPDATE SET body = excluded.body, saved_at = excluded.saved_at",
        )
        .bind(workspace.as_str())
        .bind(screen)
        .bind(layout.to_string())
        .bind(now_ms())
        .execute(&mut *tx.sql)
        .await?;
        query(
            "DELETE FROM layouts WHERE workspace_id = $1 AND screen NOT IN
               (SELECT screen FROM layouts WHERE workspace_id = $1 ORDER BY saved_at DESC LIMIT $2)",
        )
        .bind(workspace.as_str())
        .bind(SCREENS_A_WORKSPACE)
        .execute(&mut *tx.sql)
        .await?;
        tx.commit().await
    }

    /// Of the user's live sessions.
    pub async fn push_targets(&self, user: &UserId) -> Result<Vec<(CredentialId, String)>> {
        let all = query(
            "SELECT id, sealed_push_target FROM credentials WHERE user_id = $1 AND sealed_push_target IS NOT NULL AND expires_at > $2",
        );
        let rows = all.bind(user.as_str()).bind(now_ms()).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.id("id")?, row.try_get("sealed_push_target")?))).collect()
    }
}

impl Tx {
    pub async fn set_appearance(&mut self, user: &UserId, appearance: Appearance) -> Result<()> {
        query("UPDATE users SET appearance = $1 WHERE id = $2")
            .bind(serde_json::to_string(&appearance)?)
            .bind(user.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn set_push_target(
        &mut self,
        session: &CredentialId,
        sealed: Option<&str>,
    ) -> Result<()> {
        query("UPDATE credentials SET sealed_push_target = $1 WHERE id = $2")
            .bind(sealed)
            .bind(session.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }
}
