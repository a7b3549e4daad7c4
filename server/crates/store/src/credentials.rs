//! Sessions and bearer tokens, kept by hash.

use choir_api::{Credential, CredentialId, McpAccess, PasskeyId, Scope, User, UserId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::users::read_user;
use crate::{Result, Store, Tx, query};

/// Who a secret stands for, and what it may do.
#[derive(Clone, Debug)]
pub struct Grant {
    pub user: User,
    pub credential: CredentialId,
    /// The token's, or the device's.
    pub name: String,
    pub scope: Scope,
    pub mcp: Option<McpAccess>,
    /// Only a customised desktop has one.
    pub reach: Option<crate::Reach>,
}

impl Store {
    pub async fn grant(&self, secret_hash: &str) -> Result<Option<Grant>> {
        self.live_grant(secret_hash, "").await
    }

    pub async fn grant_of(&self, credential: &CredentialId) -> Result<Option<Grant>> {
        self.live_grant("", credential.as_str()).await
    }

    async fn live_grant(&self, secret_hash: &str, id: &str) -> Result<Option<Grant>> {
        let row = query(
            "SELECT users.id, users.name, users.admin, credentials.id AS credential, scope, reach, mcp, credentials.name AS credential_name
             FROM credentials JOIN users ON users.id = user_id
             WHERE (secret_hash = $1 OR credentials.id = $2) AND disabled = 0 AND (expires_at IS NULL OR expires_at > $3)",
        )
        .bind(secret_hash)
        .bind(id)
        .bind(now_ms())
        .fetch_optional(&self.readers)
        .await?;
        let read = |row: AnyRow| {
            let (credential, scope) = (row.id("credential")?, row.variant("scope")?);
            Ok(Grant {
                user: read_user(&row)?,
                credential,
                scope,
                reach: row.json("reach")?,
                mcp: row.json("mcp")?,
                name: row.try_get("credential_name")?,
            })
        };
        row.map(read).transpose()
    }

    /// The live sessions and tokens of the user behind `grant`.
    pub async fn credentials(&self, grant: &Grant) -> Result<Vec<Credential>> {
        let rows = query(
            "SELECT * FROM credentials
             WHERE user_id = $1 AND parent_id IS NULL AND (expires_at IS NULL OR expires_at > $2) ORDER BY created_at DESC",
        )
        .bind(grant.user.id.as_str())
        .bind(now_ms())
        .fetch_all(&self.readers)
        .await?;
        let read = |row: &AnyRow| {
            let id = row.id("id")?;
            Ok(Credential {
                mcp: row.json("mcp")?,
                current: id == grant.credential,
                id,
                name: row.try_get("name")?,
                scope: row.variant("scope")?,
                created_at: row.try_get("created_at")?,
                expires_at: row.try_get("expires_at")?,
            })
        };
        rows.iter().map(read).collect()
    }
}

impl Tx {
    pub async fn insert_credential(
        &mut self,
        user: &UserId,
        credential: &Credential,
        secret_hash: &str,
    ) -> Result<()> {
        self.sweep("credentials", now_ms()).await?;
        query(
            "INSERT INTO credentials (id, user_id, secret_hash, scope, name, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(credential.id.as_str())
        .bind(user.as_str())
        .bind(secret_hash)
        .bind(variant_name(credential.scope)?)
        .bind(&credential.name)
        .bind(credential.created_at)
        .bind(credential.expires_at)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }

    pub async fn set_mcp_access(&mut self, id: &CredentialId, access: &McpAccess) -> Result<()> {
        query("UPDATE credentials SET mcp = $1 WHERE id = $2")
            .bind(serde_json::to_string(access)?)
            .bind(id.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn set_session_passkey(
        &mut self,
        session: &CredentialId,
        passkey: &PasskeyId,
    ) -> Result<()> {
        let set = query("UPDATE credentials SET passkey_id = $1 WHERE id = $2");
        self.run(set.bind(passkey.as_str()).bind(session.as_str())).await.map(drop)
    }

    /// With their customised desktops. A session of 0.1.0 names no passkey, so it goes too, unless it is the `caller`.
    pub async fn delete_sessions_of(
        &mut self,
        user: &UserId,
        passkey: &PasskeyId,
        caller: &CredentialId,
    ) -> Result<()> {
        const DELETE: &str = "DELETE FROM credentials WHERE user_id = $1 AND COALESCE(parent_id, id) IN (
            SELECT id FROM credentials WHERE user_id = $1 AND scope = 'session' AND parent_id IS NULL
            AND (passkey_id = $2 OR (passkey_id IS NULL AND id <> $3)))";
        let delete = query(DELETE).bind(user.as_str()).bind(passkey.as_str());
        self.run(delete.bind(caller.as_str())).await.map(drop)
    }

    /// False if it is not this user's.
    pub async fn delete_credential(&mut self, user: &UserId, id: &CredentialId) -> Result<bool> {
        let deleted =
            query("DELETE FROM credentials WHERE (id = $1 OR parent_id = $1) AND user_id = $2")
                .bind(id.as_str())
                .bind(user.as_str())
                .execute(&mut *self.sql)
                .await?;
        Ok(deleted.rows_affected() > 0)
    }
}
