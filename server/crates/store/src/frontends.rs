//! Releases, pins, last good, and whose desktop is where.

use choir_api::{CheckpointId, Pin, Release, ReleaseStatus, UserId, WorkspaceId, limits};
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx, query};

pub struct StoredDesktop {
    pub workspace: WorkspaceId,
    pub granted: Vec<WorkspaceId>,
}

impl Store {
    /// Newest first: the latest ones, and any older one that is live or can be returned to.
    pub async fn releases(&self, workspace: &WorkspaceId, frontend: &str) -> Result<Vec<Release>> {
        let all = query(
            "SELECT body FROM releases WHERE workspace_id = $1 AND frontend = $2 AND (status IN ('live', 'replaced')
               OR number + $3 > (SELECT MAX(number) FROM releases WHERE workspace_id = $1 AND frontend = $2))
             ORDER BY number DESC",
        );
        let all = all.bind(workspace.as_str()).bind(frontend).bind(limits::LISTED_RELEASES as i64);
        all.fetch_all(&self.readers).await?.iter().map(|row| row.json("body")).collect()
    }

    pub async fn live_frontends(&self, workspace: &WorkspaceId) -> Result<Vec<String>> {
        let all = query(
            "SELECT frontend FROM releases WHERE workspace_id = $1 AND status = $2 ORDER BY frontend",
        );
        let all = all.bind(workspace.as_str()).bind(variant_name(ReleaseStatus::Live)?);
        all.fetch_all(&self.readers).await?.iter().map(|row| row.id("frontend")).collect()
    }

    /// Of every user.
    pub async fn candidate_releases(
        &self,
        node: Option<&choir_api::NodeId>,
    ) -> Result<Vec<(UserId, Release)>> {
        let all = query(
            "SELECT user_id, body FROM releases JOIN workspaces ON workspaces.id = workspace_id
             WHERE status IN ('building', 'verifying', 'waiting') AND destroyed_at IS NULL AND (node_id = $1 OR $1 IS NULL)",
        ).bind(node.map(|id| id.as_str()));
        all.fetch_all(&self.readers)
            .await?
            .iter()
            .map(|row| Ok((row.id("user_id")?, row.json("body")?)))
            .collect()
    }

    pub async fn last_good(&self, workspace: &WorkspaceId) -> Result<Option<CheckpointId>> {
        let found =
            query("SELECT last_good FROM workspaces WHERE id = $1").bind(workspace.as_str());
        found.fetch_one(&self.readers).await?.optional_id("last_good")
    }

    /// Last good, and those of the releases that can still be started.
    pub async fn needed_checkpoints(&self, workspace: &WorkspaceId) -> Result<Vec<CheckpointId>> {
        let all = query(
            "SELECT checkpoint_id FROM releases WHERE workspace_id = $1 AND status NOT IN ('retired', 'refused', 'rolled_back')
             UNION SELECT last_good FROM workspaces WHERE id = $1 AND last_good IS NOT NULL",
        );
        all.bind(workspace.as_str())
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(|row| row.id("checkpoint_id"))
            .collect()
    }

    pub async fn pins(&self, user: &UserId) -> Result<Vec<Pin>> {
        let all = query(
            "SELECT workspace_id, frontend FROM pins JOIN workspaces ON workspaces.id = workspace_id
             WHERE user_id = $1 AND destroyed_at IS NULL ORDER BY frontend, created_at",
        );
        let read = |row: &AnyRow| {
            Ok(Pin { workspace_id: row.id("workspace_id")?, frontend: row.id("frontend")? })
        };
        all.bind(user.as_str()).fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    pub async fn desktop(&self, user: &UserId) -> Result<Option<StoredDesktop>> {
        let found = query(
            "SELECT workspace_id, granted FROM desktops JOIN workspaces ON workspaces.id = workspace_id
             WHERE desktops.user_id = $1 AND destroyed_at IS NULL",
        );
        let read = |row: AnyRow| {
            Ok(StoredDesktop { workspace: row.id("workspace_id")?, granted: row.json("granted")? })
        };
        found.bind(user.as_str()).fetch_optional(&self.readers).await?.map(read).transpose()
    }
}

impl Tx {
    pub async fn save_release(&mut self, release: &Release) -> Result<()> {
        query(
            "INSERT INTO releases (id, workspace_id, frontend, number, checkpoint_id, status, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
        )
        .bind(release.id.as_str())
        .bind(release.workspace_id.as_str())
        .bind(&release.frontend)
        .bind(i64::from(release.number))
        .bind(release.checkpoint_id.as_str())
        .bind(variant_name(release.status)?)
        .bind(serde_json::to_string(release)?)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }

    pub async fn set_last_good(
        &mut self,
        workspace: &WorkspaceId,
        checkpoint: &CheckpointId,
    ) -> Result<()> {
        let update = query("UPDATE workspaces SET last_good = $1 WHERE id = $2");
        update.bind(checkpoint.as_str()).bind(workspace.as_str()).execute(&mut *self.sql).await?;
        Ok(())
    }

    pub async fn set_pin(&mut self, pin: &Pin, is_pinned: bool) -> Result<()> {
        let change = match is_pinned {
            true => query(
                "INSERT INTO pins (workspace_id, frontend) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            ),
            false => query("DELETE FROM pins WHERE workspace_id = $1 AND frontend = $2"),
        };
        change.bind(pin.workspace_id.as_str()).bind(&pin.frontend).execute(&mut *self.sql).await?;
        Ok(())
    }

    pub async fn set_desktop(&mut self, user: &UserId, desktop: &StoredDesktop) -> Result<()> {
        query(
            "INSERT INTO desktops (user_id, workspace_id, granted) VALUES ($1, $2, $3)
             ON CONFLICT (user_id) DO UPDATE SET workspace_id = excluded.workspace_id, granted = excluded.granted",
        )
        .bind(user.as_str())
        .bind(desktop.workspace.as_str())
        .bind(serde_json::to_string(&desktop.granted)?)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }
}
