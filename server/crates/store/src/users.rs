//! Users, and the one-time links that let them make a passkey.

use choir_api::{User, UserId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

pub(crate) fn read_user(row: &AnyRow) -> Result<User> {
    Ok(User { id: row.id("id")?, name: row.try_get("name")?, admin: row.flag("admin")? })
}

impl Store {
    pub async fn has_users(&self) -> Result<bool> {
        Ok(query("SELECT id FROM users LIMIT 1").fetch_optional(&self.readers).await?.is_some())
    }

    pub async fn user(&self, id: &UserId) -> Result<User> {
        let found = query("SELECT * FROM users WHERE id = $1").bind(id.as_str());
        read_user(&found.fetch_one(&self.readers).await?)
    }

    pub async fn user_named(&self, name: &str) -> Result<Option<User>> {
        let found = query("SELECT * FROM users WHERE folded_name = $1").bind(name.to_lowercase());
        found.fetch_optional(&self.readers).await?.as_ref().map(read_user).transpose()
    }

    /// `Some(None)` is the set-up link, which has no user yet.
    pub async fn link_owner(&self, secret_hash: &str) -> Result<Option<Option<UserId>>> {
        let row = query("SELECT user_id FROM links WHERE secret_hash = $1 AND expires_at > $2")
            .bind(secret_hash)
            .bind(now_ms())
            .fetch_optional(&self.readers)
            .await?;
        row.map(|row| row.optional_id("user_id")).transpose()
    }
}

impl Tx {
    /// False if the name is taken. Any new user ends the set-up link.
    pub async fn insert_user(&mut self, user: &User) -> Result<bool> {
        query("DELETE FROM links WHERE user_id IS NULL").execute(&mut *self.sql).await?;
        let inserted = query(
            "INSERT INTO users (id, name, folded_name, admin, created_at)
             VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        )
        .bind(user.id.as_str())
        .bind(&user.name)
        .bind(user.name.to_lowercase())
        .bind(i64::from(user.admin))
        .bind(now_ms())
        .execute(&mut *self.sql)
        .await?;
        Ok(inserted.rows_affected() == 1)
    }

    /// Ends that user's earlier links.
    pub async fn replace_link(
        &mut self,
        user: Option<&UserId>,
        secret_hash: &str,
        expires_at: i64,
    ) -> Result<()> {
        let user = user.map(UserId::as_str);
        query("DELETE FROM links WHERE COALESCE(user_id, '') = $1")
            .bind(user.unwrap_or_default())
            .execute(&mut *self.sql)
            .await?;
        query("INSERT INTO links (secret_hash, user_id, expires_at) VALUES ($1, $2, $3)")
            .bind(secret_hash)
            .bind(user)
            .bind(expires_at)
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    /// False if it was used or has expired.
    pub async fn use_link(&mut self, secret_hash: &str) -> Result<bool> {
        let deleted = query("DELETE FROM links WHERE secret_hash = $1 AND expires_at > $2")
            .bind(secret_hash)
            .bind(now_ms())
            .execute(&mut *self.sql)
            .await?;
        Ok(deleted.rows_affected() == 1)
    }
}
