//! What an admin decides about a user, and what a user's ways in are reset by.

use choir_api::{CredentialId, Member, PasskeyId, Quotas, UserId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::users::read_user;
use crate::{Result, Store, Tx, query};

const MEMBERS: &str =
    "SELECT users.*, (SELECT COUNT(*) FROM passkeys WHERE user_id = users.id) AS keys
    FROM users WHERE $1 IN ('', id) ORDER BY folded_name";

fn read_member(row: &AnyRow) -> Result<Member> {
    Ok(Member {
        user: read_user(row)?,
        disabled: row.flag("disabled")?,
        has_passkey: row.flag("keys")?,
        quotas: row.json::<Option<_>>("quotas")?.unwrap_or_default(),
        awaits_confirmation: false,
    })
}

impl Store {
    pub async fn members(&self) -> Result<Vec<Member>> {
        self.all(query(MEMBERS).bind(""), read_member).await
    }

    pub async fn member(&self, id: &UserId) -> Result<Option<Member>> {
        Ok(self
            .all(query(MEMBERS).bind(id.as_str()), read_member)
            .await?
            .into_iter()
            .find(|one| one.user.id == *id))
    }

    pub async fn quotas(&self, id: &UserId) -> Result<Quotas> {
        Ok(self.member(id).await?.map(|member| member.quotas).unwrap_or_default())
    }

    pub async fn is_enabled(&self, id: &UserId) -> Result<bool> {
        Ok(self.member(id).await?.is_some_and(|member| !member.disabled))
    }

    pub async fn touched_at(&self, session: &CredentialId) -> Result<i64> {
        let one = query("SELECT touched_at FROM credentials WHERE id = $1").bind(session.as_str());
        Ok(self.all(one, |row| Ok(row.try_get(0)?)).await?.pop().unwrap_or(0))
    }
}

impl Tx {
    pub async fn save_member(&mut self, member: &Member) -> Result<()> {
        let update = query("UPDATE users SET disabled = $1, quotas = $2 WHERE id = $3")
            .bind(i64::from(member.disabled))
            .bind(serde_json::to_string(&member.quotas)?);
        self.run(update.bind(member.user.id.as_str())).await.map(drop)
    }

    pub async fn touch(&mut self, session: &CredentialId) -> Result<()> {
        let update = query("UPDATE credentials SET touched_at = $1 WHERE id = $2");
        self.run(update.bind(now_ms()).bind(session.as_str())).await.map(drop)
    }

    /// False if it is not this user's.
    pub async fn rename_passkey(
        &mut self,
        user: &UserId,
        id: &PasskeyId,
        name: &str,
    ) -> Result<bool> {
        let update = query("UPDATE passkeys SET name = $1 WHERE id = $2 AND user_id = $3");
        self.run(update.bind(name).bind(id.as_str()).bind(user.as_str())).await
    }

    /// Links, and channels that are not yet verified.
    pub async fn delete_unfinished_ways_in(&mut self, user: &UserId) -> Result<()> {
        self.run(query("DELETE FROM links WHERE user_id = $1").bind(user.as_str())).await?;
        let pending = query("DELETE FROM channels WHERE user_id = $1 AND secret_hash IS NOT NULL");
        self.run(pending.bind(user.as_str())).await.map(drop)
    }

    /// Those too, and sessions, tokens, drive passwords, chat grants and requests to recover.
    pub async fn revoke_all(&mut self, user: &UserId) -> Result<()> {
        const DRIVES: &str = "DELETE FROM drive_passwords
            WHERE workspace_id IN (SELECT id FROM workspaces WHERE user_id = $1)";
        for statement in [
            "DELETE FROM credentials WHERE user_id = $1",
            "UPDATE channels SET workspaces = '[]' WHERE user_id = $1",
            DRIVES,
        ] {
            self.run(query(statement).bind(user.as_str())).await?;
        }
        self.delete_unfinished_ways_in(user).await?;
        self.delete_recoveries(user).await
    }

    pub async fn delete_join_tokens(&mut self) -> Result<()> {
        self.run(query("DELETE FROM join_tokens")).await.map(drop)
    }

    pub async fn delete_passkeys(&mut self, user: &UserId) -> Result<()> {
        self.run(query("DELETE FROM passkeys WHERE user_id = $1").bind(user.as_str()))
            .await
            .map(drop)
    }
}
