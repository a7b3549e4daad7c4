//! Notes of work under way in a workspace, which its next start reads after a crash.

use choir_api::{AuthorKind, RunId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, variant_name};
use crate::{Effect, Result, Store, Tx, query};

/// A restore, undo or merge that has begun to write.
#[derive(Clone)]
pub struct PendingRewind {
    pub from_tree: String,
    pub goal_tree: String,
    pub label: String,
    pub effect: Option<Effect>,
}

/// A run's turn whose changes have no checkpoint yet.
#[derive(Clone)]
pub struct OpenTurn {
    pub run: RunId,
    pub author: AuthorKind,
    pub number: Option<u32>,
    pub label: String,
}

impl Store {
    pub async fn pending_rewind(&self, workspace: &WorkspaceId) -> Result<Option<PendingRewind>> {
        let found = query("SELECT * FROM pending_rewinds WHERE workspace_id = $1");
        let read = |row: AnyRow| {
            Ok(PendingRewind {
                from_tree: row.try_get("from_tree")?,
                goal_tree: row.try_get("goal_tree")?,
                effect: row.json("effect")?,
                label: row.try_get("label")?,
            })
        };
        found.bind(workspace.as_str()).fetch_optional(&self.readers).await?.map(read).transpose()
    }

    pub async fn open_turn(&self, workspace: &WorkspaceId) -> Result<Option<OpenTurn>> {
        let found = query("SELECT * FROM open_turns WHERE workspace_id = $1");
        let read = |row: AnyRow| {
            let (run, author) = (row.id("run_id")?, row.variant("author")?);
            Ok(OpenTurn {
                run,
                author,
                number: row.try_get::<Option<i64>, _>("turn")?.map(|turn| turn as u32),
                label: row.try_get("label")?,
            })
        };
        found.bind(workspace.as_str()).fetch_optional(&self.readers).await?.map(read).transpose()
    }
}

impl Tx {
    pub async fn set_pending_rewind(
        &mut self,
        workspace: &WorkspaceId,
        rewind: Option<&PendingRewind>,
    ) -> Result<()> {
        let old = query("DELETE FROM pending_rewinds WHERE workspace_id = $1");
        old.bind(workspace.as_str()).execute(&mut *self.sql).await?;
        let Some(rewind) = rewind else { return Ok(()) };
        query(
            "INSERT INTO pending_rewinds (workspace_id, from_tree, goal_tree, label, effect)
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(workspace.as_str())
        .bind(&rewind.from_tree)
        .bind(&rewind.goal_tree)
        .bind(&rewind.label)
        .bind(serde_json::to_string(&rewind.effect)?)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }

    pub async fn set_open_turn(
        &mut self,
        workspace: &WorkspaceId,
        turn: Option<&OpenTurn>,
    ) -> Result<()> {
        let old = query("DELETE FROM open_turns WHERE workspace_id = $1");
        old.bind(workspace.as_str()).execute(&mut *self.sql).await?;
        let Some(turn) = turn else { return Ok(()) };
        query(
            "INSERT INTO open_turns (workspace_id, run_id, author, label, turn) VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(workspace.as_str())
        .bind(turn.run.as_str())
        .bind(variant_name(turn.author)?)
        .bind(&turn.label).bind(turn.number.map(i64::from))
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }
}
