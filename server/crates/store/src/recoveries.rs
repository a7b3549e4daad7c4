//! Recovery codes, and open requests to recover an account.

use choir_api::{ChannelKind, Recovery, RecoveryId, UserId};
use choir_base::now_ms;
use serde::{Deserialize, Serialize};
use sqlx::Row;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

#[derive(Serialize, Deserialize)]
pub struct StoredRecovery {
    pub info: Recovery,
    /// `None` if nobody has the name that was given.
    pub user: Option<UserId>,
    pub ticket_hash: String,
    /// Of the code that went to each channel, until it is used.
    pub code_hashes: Vec<(ChannelKind, String)>,
    /// Set while it waits for an admin.
    pub reference: Option<String>,
}

impl Store {
    pub async fn codes_left(&self, user: &UserId) -> Result<u32> {
        let count =
            query("SELECT COUNT(*) FROM recovery_codes WHERE user_id = $1 AND expires_at > $2");
        let count = count.bind(user.as_str()).bind(now_ms()).fetch_one(&self.readers).await?;
        Ok(count.try_get::<i64, _>(0)? as u32)
    }

    pub async fn recovery(&self, ticket_hash: &str) -> Result<Option<StoredRecovery>> {
        let one = query("SELECT body FROM recoveries WHERE ticket_hash = $1 AND expires_at > $2");
        Ok(self.all(one.bind(ticket_hash).bind(now_ms()), |row| row.json("body")).await?.pop())
    }

    pub async fn recoveries(&self, user: &UserId) -> Result<Vec<StoredRecovery>> {
        let all =
            query("SELECT body FROM recoveries WHERE user_id = $1 AND expires_at > $2 ORDER BY id");
        self.all(all.bind(user.as_str()).bind(now_ms()), |row| row.json("body")).await
    }
}

impl Tx {
    pub async fn replace_codes(
        &mut self,
        user: &UserId,
        hashes: &[String],
        expires_at: i64,
    ) -> Result<()> {
        self.run(query("DELETE FROM recovery_codes WHERE user_id = $1").bind(user.as_str()))
            .await?;
        for hash in hashes {
            let insert = query(
                "INSERT INTO recovery_codes (user_id, secret_hash, expires_at) VALUES ($1, $2, $3)",
            );
            self.run(insert.bind(user.as_str()).bind(hash).bind(expires_at)).await?;
        }
        Ok(())
    }

    /// False if it is wrong, used or expired.
    pub async fn use_code(&mut self, user: &UserId, hash: &str) -> Result<bool> {
        const USE: &str = "DELETE FROM recovery_codes WHERE user_id = $1 AND secret_hash = $2 AND expires_at > $3";
        self.run(query(USE).bind(user.as_str()).bind(hash).bind(now_ms())).await
    }

    pub async fn save_recovery(&mut self, recovery: &StoredRecovery) -> Result<()> {
        const SAVE: &str = "INSERT INTO recoveries (id, user_id, ticket_hash, expires_at, body)
            VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET expires_at = $4, body = $5";
        self.sweep("recoveries", now_ms()).await?;
        let save = query(SAVE)
            .bind(recovery.info.id.as_str())
            .bind(recovery.user.as_ref().map(UserId::as_str))
            .bind(&recovery.ticket_hash)
            .bind(recovery.info.expires_at);
        self.run(save.bind(serde_json::to_string(recovery)?)).await.map(drop)
    }

    /// False if it is not this user's, or is over.
    pub async fn delete_recovery(&mut self, user: &UserId, id: &RecoveryId) -> Result<bool> {
        let delete =
            query("DELETE FROM recoveries WHERE id = $1 AND user_id = $2 AND expires_at > $3");
        self.run(delete.bind(id.as_str()).bind(user.as_str()).bind(now_ms())).await
    }

    pub async fn delete_recoveries(&mut self, user: &UserId) -> Result<()> {
        self.run(query("DELETE FROM recoveries WHERE user_id = $1").bind(user.as_str()))
            .await
            .map(drop)
    }
}
