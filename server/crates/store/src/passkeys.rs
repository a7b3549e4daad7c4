//! Passkeys, and WebAuthn ceremonies that wait for their answer.

use choir_api::{Passkey, PasskeyId, UserId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

/// Past this, the oldest make room.
const OPEN_CEREMONIES: i64 = 20_000;

pub struct StoredPasskey {
    pub info: Passkey,
    pub user: UserId,
    pub webauthn_id: String,
    /// The public key and counter, as webauthn-rs serialises them.
    pub state: String,
}

fn read_passkey(row: &AnyRow) -> Result<StoredPasskey> {
    Ok(StoredPasskey {
        info: Passkey {
            id: row.id("id")?,
            name: row.try_get("name")?,
            created_at: row.try_get("created_at")?,
            last_used_at: row.try_get("last_used_at")?,
        },
        user: row.id("user_id")?,
        webauthn_id: row.try_get("webauthn_id")?,
        state: row.try_get("state")?,
    })
}

impl Store {
    pub async fn passkeys(&self, user: &UserId) -> Result<Vec<StoredPasskey>> {
        let all = query("SELECT * FROM passkeys WHERE user_id = $1 ORDER BY created_at");
        all.bind(user.as_str()).fetch_all(&self.readers).await?.iter().map(read_passkey).collect()
    }
}

impl Tx {
    /// Read while writing, so that two sign-ins cannot both pass one counter value.
    pub async fn passkey(&mut self, webauthn_id: &str) -> Result<Option<StoredPasskey>> {
        let found = query("SELECT * FROM passkeys WHERE webauthn_id = $1").bind(webauthn_id);
        found.fetch_optional(&mut *self.sql).await?.as_ref().map(read_passkey).transpose()
    }

    /// False if some account already has it.
    pub async fn insert_passkey(&mut self, passkey: &StoredPasskey) -> Result<bool> {
        let inserted = query(
            "INSERT INTO passkeys (id, user_id, webauthn_id, name, state, created_at)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
        )
        .bind(passkey.info.id.as_str())
        .bind(passkey.user.as_str())
        .bind(&passkey.webauthn_id)
        .bind(&passkey.info.name)
        .bind(&passkey.state)
        .bind(passkey.info.created_at)
        .execute(&mut *self.sql)
        .await?;
        Ok(inserted.rows_affected() == 1)
    }

    pub async fn record_passkey_use(&mut self, id: &PasskeyId, state: &str) -> Result<()> {
        query("UPDATE passkeys SET state = $1, last_used_at = $2 WHERE id = $3")
            .bind(state)
            .bind(now_ms())
            .bind(id.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    /// How many the user has left, or `None` if it is not theirs.
    pub async fn delete_passkey(&mut self, user: &UserId, id: &PasskeyId) -> Result<Option<i64>> {
        let deleted = query("DELETE FROM passkeys WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str())
            .execute(&mut *self.sql)
            .await?;
        let left = query("SELECT COUNT(*) FROM passkeys WHERE user_id = $1").bind(user.as_str());
        let left = left.fetch_one(&mut *self.sql).await?.try_get(0)?;
        Ok((deleted.rows_affected() == 1).then_some(left))
    }

    pub async fn insert_ceremony(&mut self, id: &str, state: &str, expires_at: i64) -> Result<()> {
        const BOUND: &str = "SELECT COALESCE(
            (SELECT expires_at FROM ceremonies ORDER BY expires_at DESC LIMIT 1 OFFSET $1), $2)";
        let bound =
            query(BOUND).bind(OPEN_CEREMONIES).bind(now_ms()).fetch_one(&mut *self.sql).await?;
        self.sweep("ceremonies", bound.try_get(0)?).await?;
        query("INSERT INTO ceremonies (id, state, expires_at) VALUES ($1, $2, $3)")
            .bind(id)
            .bind(state)
            .bind(expires_at)
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn take_ceremony(&mut self, id: &str) -> Result<Option<String>> {
        let row = query("DELETE FROM ceremonies WHERE id = $1 AND expires_at > $2 RETURNING state")
            .bind(id)
            .bind(now_ms())
            .fetch_optional(&mut *self.sql)
            .await?;
        Ok(row.map(|row| row.try_get("state")).transpose()?)
    }
}
