//! Checkpoints: rows with stable ids that point at git trees.

use choir_api::{Author, Checkpoint, CheckpointId, Page, RunId, WorkspaceId};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use crate::columns::{Columns, PAGE_FETCH, page, variant_name};
use crate::{Result, Store, Tx};

#[derive(Clone, Debug)]
pub struct StoredCheckpoint {
    pub info: Checkpoint,
    pub tree: String,
    pub base_tree: String,
}

fn read_checkpoint(row: &AnyRow) -> Result<StoredCheckpoint> {
    Ok(StoredCheckpoint {
        info: Checkpoint {
            id: row.id("id")?,
            label: row.try_get("label")?,
            named: row.flag("named")?,
            author: Author { kind: row.variant("author")? },
            run_id: row.optional_id("run_id")?,
            files_changed: row.try_get::<i64, _>("files_changed")? as u64,
            created_at: row.try_get("created_at")?,
        },
        tree: row.try_get("tree")?,
        base_tree: row.try_get("base_tree")?,
    })
}

impl Store {
    /// Newest first.
    pub async fn checkpoints(
        &self,
        workspace: &WorkspaceId,
        before: Option<i64>,
    ) -> Result<Page<Checkpoint>> {
        let rows = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 AND position < $2
             ORDER BY position DESC LIMIT $3",
        )
        .bind(workspace.as_str())
        .bind(before.unwrap_or(i64::MAX))
        .bind(PAGE_FETCH)
        .fetch_all(&self.readers)
        .await?;
        page(&rows, |row| Ok(read_checkpoint(row)?.info))
    }

    pub async fn checkpoint(
        &self,
        workspace: &WorkspaceId,
        id: &CheckpointId,
    ) -> Result<Option<StoredCheckpoint>> {
        let row = query("SELECT * FROM checkpoints WHERE id = $1 AND workspace_id = $2")
            .bind(id.as_str())
            .bind(workspace.as_str())
            .fetch_optional(&self.readers)
            .await?;
        row.as_ref().map(read_checkpoint).transpose()
    }

    pub async fn newest_checkpoint(
        &self,
        workspace: &WorkspaceId,
    ) -> Result<Option<StoredCheckpoint>> {
        let row = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 ORDER BY position DESC LIMIT 1",
        )
        .bind(workspace.as_str())
        .fetch_optional(&self.readers)
        .await?;
        row.as_ref().map(read_checkpoint).transpose()
    }

    /// Oldest first.
    pub async fn run_checkpoints(&self, run: &RunId) -> Result<Vec<StoredCheckpoint>> {
        let all = query("SELECT * FROM checkpoints WHERE run_id = $1 ORDER BY position");
        all.bind(run.as_str()).fetch_all(&self.readers).await?.iter().map(read_checkpoint).collect()
    }
}

impl Tx {
    pub async fn insert_checkpoint(
        &mut self,
        workspace: &WorkspaceId,
        position: i64,
        checkpoint: &StoredCheckpoint,
    ) -> Result<()> {
        let info = &checkpoint.info;
        query(
            "INSERT INTO checkpoints (id, workspace_id, position, tree, base_tree, label, named,
                                      author, run_id, files_changed, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        )
        .bind(info.id.as_str())
        .bind(workspace.as_str())
        .bind(position)
        .bind(&checkpoint.tree)
        .bind(&checkpoint.base_tree)
        .bind(&info.label)
        .bind(i64::from(info.named))
        .bind(variant_name(info.author.kind)?)
        .bind(info.run_id.as_ref().map(RunId::as_str))
        .bind(info.files_changed as i64)
        .bind(info.created_at)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
