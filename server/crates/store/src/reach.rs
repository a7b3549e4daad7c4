//! The credentials of customised desktops. No secret stands for one: only a sealed cookie names it.

use choir_api::{CredentialId, FrontendRole, UserId, WorkspaceId};
use choir_base::{new_id, now_ms};
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::{Grant, Result, Tx, query};

/// How far a customised desktop reaches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reach {
    /// Where it runs.
    pub origin: String,
    pub workspaces: Vec<WorkspaceId>,
}

impl Grant {
    pub fn reaches(&self, workspace: &WorkspaceId) -> bool {
        self.reach.as_ref().is_none_or(|reach| reach.workspaces.contains(workspace))
            && self.mcp.as_ref().is_none_or(|access| access.workspaces.contains(workspace))
    }
}

impl Tx {
    /// One that ends with `session`. A session's tabs share it.
    pub async fn desktop_credential(
        &mut self,
        session: &CredentialId,
        role: FrontendRole,
        reach: &Reach,
    ) -> Result<CredentialId> {
        let reach = serde_json::to_string(reach)?;
        let known = query("SELECT id FROM credentials WHERE parent_id = $1 AND reach = $2");
        if let Some(row) =
            known.bind(session.as_str()).bind(&reach).fetch_optional(&mut *self.sql).await?
        {
            return row.id("id");
        }
        let id: CredentialId = new_id();
        // An id is shorter than a hash, so no secret can match it.
        query(
            "INSERT INTO credentials (id, user_id, secret_hash, scope, name, created_at, expires_at, parent_id, reach)
             SELECT $1, user_id, $1, 'control', $2, $3, expires_at, id, $4 FROM credentials WHERE id = $5",
        )
        .bind(id.as_str())
        .bind(role.name())
        .bind(now_ms())
        .bind(&reach)
        .bind(session.as_str())
        .execute(&mut *self.sql)
        .await?;
        Ok(id)
    }

    pub async fn revoke_live_desktops(&mut self, user: &UserId) -> Result<()> {
        let all = query(
            "DELETE FROM credentials WHERE user_id = $1 AND parent_id IS NOT NULL AND name = $2",
        );
        all.bind(user.as_str()).bind(FrontendRole::Live.name()).execute(&mut *self.sql).await?;
        Ok(())
    }
}
