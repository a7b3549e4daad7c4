//! Checkpoints: rows with stable ids that point at git trees.

use choir_api::{Author, AuthorKind, Checkpoint, CheckpointId, RunId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Result, Store, Tx, query};

#[derive(Clone, Debug)]
pub struct StoredCheckpoint {
    pub info: Checkpoint,
    pub tree: String,
    pub base_tree: String,
    pub position: i64,
    /// If so, its trees are gone.
    pub thinned: bool,
}

#[derive(Default)]
pub struct CheckpointFilter {
    pub before_position: Option<i64>,
    pub after_time: i64,
    pub author: Option<AuthorKind>,
    pub only_named: bool,
}

fn read_checkpoint(row: &AnyRow) -> Result<StoredCheckpoint> {
    Ok(StoredCheckpoint {
        info: Checkpoint {
            id: row.id("id")?,
            label: row.try_get("label")?,
            named: row.flag("named")?,
            author: Author { kind: row.variant("author")? },
            run_id: row.optional_id("run_id")?,
            turn: row.try_get::<Option<i64>, _>("turn")?.map(|turn| turn as u32),
            files_changed: row.try_get::<i64, _>("files_changed")? as u64,
            created_at: row.try_get("created_at")?,
        },
        tree: row.try_get("tree")?,
        base_tree: row.try_get("base_tree")?,
        position: row.try_get("position")?,
        thinned: row.flag("thinned")?,
    })
}

impl Store {
    /// Newest first, without those that were thinned.
    pub async fn checkpoints(
        &self,
        workspace: &WorkspaceId,
        filter: &CheckpointFilter,
        most: usize,
    ) -> Result<Vec<StoredCheckpoint>> {
        let rows = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 AND position < $2 AND thinned = 0
               AND created_at > $3 AND ($4 = '' OR author = $4) AND named >= $5
             ORDER BY position DESC LIMIT $6",
        )
        .bind(workspace.as_str())
        .bind(filter.before_position.unwrap_or(i64::MAX))
        .bind(filter.after_time)
        .bind(filter.author.map(variant_name).transpose()?.unwrap_or_default())
        .bind(i64::from(filter.only_named))
        .bind(i64::try_from(most).unwrap_or(i64::MAX));
        rows.fetch_all(&self.readers).await?.iter().map(read_checkpoint).collect()
    }

    /// Those that are held, those that are named, and those that were thinned.
    pub async fn count_checkpoints(&self, workspace: &WorkspaceId) -> Result<[u64; 3]> {
        let counts = query(
            "SELECT COUNT(*) FILTER (WHERE thinned = 0), COUNT(*) FILTER (WHERE named = 1), COUNT(*) FILTER (WHERE thinned = 1)
             FROM checkpoints WHERE workspace_id = $1",
        );
        let row = counts.bind(workspace.as_str()).fetch_one(&self.readers).await?;
        Ok([row.try_get::<i64, _>(0)?, row.try_get(1)?, row.try_get(2)?].map(|count| count as u64))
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
    pub async fn run_checkpoints(
        &self,
        workspace: &WorkspaceId,
        run: &RunId,
    ) -> Result<Vec<StoredCheckpoint>> {
        let all = query(
            "SELECT * FROM checkpoints WHERE run_id = $1 AND workspace_id = $2 ORDER BY position",
        );
        all.bind(run.as_str())
            .bind(workspace.as_str())
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(read_checkpoint)
            .collect()
    }
}

impl Tx {
    pub async fn thin_checkpoint(&mut self, id: &CheckpointId) -> Result<()> {
        query("UPDATE checkpoints SET thinned = 1 WHERE id = $1")
            .bind(id.as_str())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn name_checkpoint(
        &mut self,
        Checkpoint { id, label, named, .. }: &Checkpoint,
    ) -> Result<()> {
        query("UPDATE checkpoints SET label = $1, named = $2 WHERE id = $3")
            .bind(label)
            .bind(i64::from(*named))
            .bind(id.as_str())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn insert_checkpoint(
        &mut self,
        workspace: &WorkspaceId,
        checkpoint: &StoredCheckpoint,
    ) -> Result<()> {
        let info = &checkpoint.info;
        query(
            "INSERT INTO checkpoints (id, workspace_id, position, tree, base_tree, label, named,
                                      author, run_id, files_changed, created_at, turn)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
        )
        .bind(info.id.as_str())
        .bind(workspace.as_str())
        .bind(checkpoint.position)
        .bind(&checkpoint.tree)
        .bind(&checkpoint.base_tree)
        .bind(&info.label)
        .bind(i64::from(info.named))
        .bind(variant_name(info.author.kind)?)
        .bind(info.run_id.as_ref().map(RunId::as_str))
        .bind(info.files_changed as i64)
        .bind(info.created_at)
        .bind(info.turn.map(i64::from))
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
