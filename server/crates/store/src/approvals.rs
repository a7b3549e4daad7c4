//! Approvals.

use choir_api::{Approval, ApprovalId, UserId};

use crate::columns::{Columns, unless_damaged, variant_name};
use crate::{Result, Store, Tx, query};

impl Store {
    pub async fn approval(&self, user: &UserId, id: &ApprovalId) -> Result<Option<Approval>> {
        let found = query("SELECT body FROM approvals WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str());
        found.fetch_optional(&self.readers).await?.map(|row| row.json("body")).transpose()
    }

    /// Oldest first. With no user, those of every user, and with no node, those of every node.
    pub async fn pending_approvals(
        &self,
        user: Option<&UserId>,
        node: Option<&choir_api::NodeId>,
    ) -> Result<Vec<(UserId, Approval)>> {
        let found = query(
            "SELECT * FROM approvals WHERE status = 'pending' AND user_id = COALESCE($1, user_id) ORDER BY position",
        );
        let rows = found.bind(user.map(UserId::as_str)).fetch_all(&self.readers).await?;
        let mut all = Vec::new();
        for row in rows {
            let Some(approval) = unless_damaged(row.json::<Approval>("body")) else { continue };
            if node.is_none()
                || self
                    .host_of(&approval.workspace_id)
                    .await?
                    .is_some_and(|host| Some(&host.id) == node)
            {
                all.push((row.id("user_id")?, approval));
            }
        }
        Ok(all)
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
        .execute(&mut *self.sql)
        .await?;
        Ok(saved.rows_affected() == 1)
    }
}
