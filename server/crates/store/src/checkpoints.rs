//! Checkpoints: rows with stable ids that point at git trees.

use choir_api::{Author, AuthorKind, Checkpoint, CheckpointId, RunId, WorkspaceId};
use serde::{Deserialize, Serialize};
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
    /// Orders those that share a position.
    pub step: i64,
    /// If so, its trees are gone.
    pub thinned: bool,
    pub visibility: Visibility,
    /// Names the set of files, if a program changed them unattended.
    pub churn: Option<String>,
    pub effect: Option<Effect>,
    /// The copy that it was made in. If there is one, its trees were never this workspace's.
    pub merged_from: Option<WorkspaceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Listed,
    /// Behind a later one of the same files.
    Folded,
    /// It changed nothing that History shows.
    Hidden,
}

/// What a checkpoint does to other checkpoints' changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The first part of the restore or undo that follows it.
    Part,
    Undoes {
        checkpoints: Vec<CheckpointId>,
        keeps_git: bool,
    },
    Restores {
        position: i64,
        keeps_git: bool,
    },
    Merges {
        copy: WorkspaceId,
        run: Option<RunId>,
    },
    /// It gives a copy its original's later changes. While it stands, a merge starts from `base`.
    Updates {
        base: CheckpointId,
    },
}

impl StoredCheckpoint {
    pub fn merged_copy(&self) -> Option<&WorkspaceId> {
        if let Some(Effect::Merges { copy, .. }) = &self.effect { Some(copy) } else { None }
    }
}

#[derive(Default)]
pub struct CheckpointFilter {
    pub before_position: Option<i64>,
    pub after_time: i64,
    /// With none, all.
    pub authors: Vec<AuthorKind>,
    pub only_named: bool,
    pub with_folded: bool,
    /// If this run worked in a copy that was merged, those of that copy instead.
    pub as_seen_by: Option<RunId>,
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
            git: row.json::<Option<_>>("git")?.unwrap_or_default(),
            created_at: row.try_get("created_at")?,
        },
        tree: row.try_get("tree")?,
        base_tree: row.try_get("base_tree")?,
        position: row.try_get("position")?,
        step: row.try_get("step")?,
        thinned: row.flag("thinned")?,
        visibility: row.variant("visibility")?,
        churn: row.try_get("churn")?,
        effect: row.json("effect")?,
        merged_from: row.optional_id("merged_from")?,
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
        let authors =
            filter.authors.iter().map(|author| Ok(format!(" {} ", variant_name(*author)?)));
        let rows = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 AND position < $2 AND thinned = 0
               AND created_at > $3 AND ($4 = '' OR $4 LIKE '% ' || author || ' %') AND named >= $5
               AND visibility IN ('listed', $7)
               AND COALESCE(merged_from, '') =
                   COALESCE((SELECT merged_from FROM runs WHERE id = $8 AND workspace_id = $1), '')
             ORDER BY position DESC LIMIT $6",
        )
        .bind(workspace.as_str())
        .bind(filter.before_position.unwrap_or(i64::MAX))
        .bind(filter.after_time)
        .bind(authors.collect::<Result<String>>()?)
        .bind(i64::from(filter.only_named))
        .bind(i64::try_from(most).unwrap_or(i64::MAX))
        .bind(if filter.with_folded { "folded" } else { "listed" })
        .bind(filter.as_seen_by.as_ref().map_or("", RunId::as_str));
        rows.fetch_all(&self.readers).await?.iter().map(read_checkpoint).collect()
    }

    /// Newest first, with those that are hidden, thinned or from a copy.
    pub async fn all_checkpoints(&self, workspace: &WorkspaceId) -> Result<Vec<StoredCheckpoint>> {
        let all = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 ORDER BY position DESC, step DESC",
        );
        self.all(all.bind(workspace.as_str()), read_checkpoint).await
    }

    /// Those that are held, those that are named, and those that were thinned.
    pub async fn count_checkpoints(&self, workspace: &WorkspaceId) -> Result<[u64; 3]> {
        let counts = query(
            "SELECT COUNT(*) FILTER (WHERE thinned = 0), COUNT(*) FILTER (WHERE named = 1), COUNT(*) FILTER (WHERE thinned = 1)
             FROM checkpoints WHERE workspace_id = $1 AND visibility <> 'hidden'",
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

    pub async fn has_merged_checkpoints(&self, workspace: &WorkspaceId) -> Result<bool> {
        const ANY: &str = "SELECT id FROM checkpoints WHERE workspace_id = $1 AND merged_from IS NOT NULL LIMIT 1";
        Ok(query(ANY).bind(workspace.as_str()).fetch_optional(&self.readers).await?.is_some())
    }

    /// The workspace as it was last seen. It may be hidden.
    pub async fn newest_checkpoint(
        &self,
        workspace: &WorkspaceId,
    ) -> Result<Option<StoredCheckpoint>> {
        let row = query(
            "SELECT * FROM checkpoints WHERE workspace_id = $1 AND merged_from IS NULL
             ORDER BY position DESC, step DESC LIMIT 1",
        )
        .bind(workspace.as_str())
        .fetch_optional(&self.readers)
        .await?;
        row.as_ref().map(read_checkpoint).transpose()
    }

    /// Those of every run in this run's thread, in no order.
    pub async fn thread_checkpoints(
        &self,
        workspace: &WorkspaceId,
        run: &RunId,
    ) -> Result<Vec<StoredCheckpoint>> {
        const ALL: &str = "SELECT checkpoints.* FROM runs AS given
            JOIN runs ON runs.thread_id = given.thread_id JOIN checkpoints ON run_id = runs.id
            WHERE given.id = $1 AND checkpoints.workspace_id = $2";
        self.all(query(ALL).bind(run.as_str()).bind(workspace.as_str()), read_checkpoint).await
    }

    /// Oldest first.
    pub async fn run_checkpoints(
        &self,
        workspace: &WorkspaceId,
        run: &RunId,
    ) -> Result<Vec<StoredCheckpoint>> {
        let all = query(
            "SELECT * FROM checkpoints WHERE run_id = $1 AND workspace_id = $2 ORDER BY position, step",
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
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn set_checkpoint_trees(
        &mut self,
        id: &CheckpointId,
        base: &str,
        tree: &str,
    ) -> Result<()> {
        let set = query("UPDATE checkpoints SET base_tree = $1, tree = $2 WHERE id = $3");
        self.run(set.bind(base).bind(tree).bind(id.as_str())).await.map(drop)
    }

    pub async fn delete_checkpoint(&mut self, id: &CheckpointId) -> Result<()> {
        self.run(query("DELETE FROM checkpoints WHERE id = $1").bind(id.as_str())).await.map(drop)
    }

    /// False if there was none to fold.
    pub async fn fold_checkpoints(
        &mut self,
        workspace: &WorkspaceId,
        churn: &str,
        after_time: i64,
    ) -> Result<bool> {
        const FOLD: &str =
            "UPDATE checkpoints SET visibility = 'folded' WHERE workspace_id = $1 AND churn = $2
            AND visibility = 'listed' AND named = 0 AND created_at > $3 AND merged_from IS NULL";
        self.run(query(FOLD).bind(workspace.as_str()).bind(churn).bind(after_time)).await
    }

    /// Before the copy's runs are moved.
    pub async fn adopt_checkpoints(
        &mut self,
        copy: &WorkspaceId,
        original: &WorkspaceId,
    ) -> Result<()> {
        const UNNAME: &str = "UPDATE checkpoints SET named = 0 WHERE id = (SELECT copy_base FROM workspaces WHERE id = $1)
            OR (workspace_id = $1 AND merged_from IS NOT NULL)";
        self.run(query(UNNAME).bind(copy.as_str())).await?;
        self.run(
            query("UPDATE runs SET merged_from = $1 WHERE workspace_id = $1").bind(copy.as_str()),
        )
        .await?;
        let adopt = query(
            "UPDATE checkpoints SET merged_from = $1, workspace_id = $2 WHERE workspace_id = $1",
        );
        self.run(adopt.bind(copy.as_str()).bind(original.as_str())).await.map(drop)
    }

    pub async fn name_checkpoint(
        &mut self,
        Checkpoint { id, label, named, .. }: &Checkpoint,
    ) -> Result<()> {
        query("UPDATE checkpoints SET label = $1, named = $2,
               visibility = CASE WHEN visibility = 'folded' THEN 'listed' ELSE visibility END WHERE id = $3")
            .bind(label)
            .bind(i64::from(*named))
            .bind(id.as_str())
            .execute(&mut *self.sql)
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
                                      author, run_id, files_changed, created_at, turn,
                                      step, visibility, git, churn, effect, merged_from)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)",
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
        .bind(checkpoint.step)
        .bind(variant_name(checkpoint.visibility)?)
        .bind(serde_json::to_string(&info.git)?)
        .bind(checkpoint.churn.as_deref())
        .bind(serde_json::to_string(&checkpoint.effect)?)
        .bind(checkpoint.merged_from.as_ref().map(WorkspaceId::as_str))
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }
}
