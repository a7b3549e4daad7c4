//! Approvals.

use choir_api::{Approval, ApprovalId, UserId};
use sqlx::query;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx};

impl Store {
    pub async fn approval(&self, user: &UserId, id: &ApprovalId) -> Result<Option<Approval>> {
        let found = query("SELECT body FROM approvals WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str());
        found.fetch_optional(&self.readers).await?.map(|row| row.json("body")).transpose()
    }

    /// Oldest first. With no user, those of every user.
    pub async fn pending_approvals(
        &self,
        user: Option<&UserId>,
    ) -> Result<Vec<(UserId, Approval)>> {
        let found = query(
            "SELECT * FROM approvals WHERE status = 'pending' AND user_id = COALESCE($1, user_id) ORDER BY position",
        );
        let rows = found.bind(user.map(UserId::as_str)).fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.id("user_id")?, row.json("body")?))).collect()
    }
}

impl Tx {
    /// Inserts it, or settles it. False if it was already settled.
    pub async fn save_approval(
        &mut self,
        user: &UserId,
        position: i64,
        approval: &Approval,
    ) -> Result<bool> {
        let saved = query(
            "INSERT INTO approvals (id, user_id, position, status, body) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body
             WHERE approvals.status = 'pending'",
        )
        .bind(approval.id.as_str())
        .bind(user.as_str())
        .bind(position)
        .bind(variant_name(approval.status)?)
        .bind(serde_json::to_string(approval)?)
        .execute(&mut *self.0)
        .await?;
        Ok(saved.rows_affected() == 1)
    }
}
