//! Runs.

use choir_api::{Page, Run, RunId, UserId, WorkItemId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page, unless_damaged, variant_name};
use crate::{Result, Store, Tx, query};

pub(crate) fn read_run(row: &AnyRow) -> Result<Run> {
    Ok(Run {
        id: row.id("id")?,
        thread_id: row.id("thread_id")?,
        workspace_id: row.id("workspace_id")?,
        driver: row.variant("driver")?,
        agent: row.try_get("agent")?,
        input: row.try_get("input")?,
        attachments: row.json("attachments")?,
        copy: row.json("copy")?,
        follows: row.optional_id("follows")?,
        replaces: row.json("replaces")?,
        model_id: row.optional_id("model_id")?,
        effort: row.json("effort")?,
        work_item_id: row.optional_id("work_item_id")?,
        status: row.variant("status")?,
        error: row.try_get("error")?,
        created_at: row.try_get("created_at")?,
        started_at: row.try_get("started_at")?,
        ended_at: row.try_get("ended_at")?,
        undone_at: row.try_get("undone_at")?,
    })
}

impl Store {
    pub async fn run(&self, user: &UserId, id: &RunId) -> Result<Option<Run>> {
        let row = query("SELECT * FROM runs WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str())
            .fetch_optional(&self.readers)
            .await?;
        row.as_ref().map(read_run).transpose()
    }

    /// Oldest first.
    pub async fn runs_in(&self, copy: &WorkspaceId) -> Result<Vec<Run>> {
        let all = query("SELECT * FROM runs WHERE workspace_id = $1 ORDER BY position");
        all.bind(copy.as_str()).fetch_all(&self.readers).await?.iter().map(read_run).collect()
    }

    /// Newest first, with those in its copies.
    pub async fn runs(
        &self,
        workspace: &WorkspaceId,
        item: Option<&WorkItemId>,
        before: Option<i64>,
    ) -> Result<Page<Run>> {
        const PAGE: &str = "SELECT * FROM runs
            WHERE workspace_id IN (SELECT id FROM workspaces WHERE id = $1 OR copy_of = $1)
            AND position < $2 AND ($4 = '' OR work_item_id = $4) ORDER BY position DESC LIMIT $3";
        let rows = query(PAGE)
            .bind(workspace.as_str())
            .bind(before.unwrap_or(i64::MAX))
            .bind(PAGE_FETCH)
            .bind(item.map_or("", WorkItemId::as_str))
            .fetch_all(&self.readers)
            .await?;
        page(&rows, read_run)
    }

    /// Whether a prompt or a steer of this user's names the path.
    pub async fn is_mentioned(&self, user: &UserId, path: &str) -> Result<bool> {
        const FIND: &str = r#"SELECT 1 FROM runs WHERE user_id = $1 AND (attachments LIKE $2 OR input LIKE $2)
            UNION ALL SELECT 1 FROM events WHERE user_id = $1 AND body LIKE '{"type":"steered"%' AND body LIKE $2
            LIMIT 1"#;
        let find = query(FIND).bind(user.as_str()).bind(format!("%{path}%"));
        Ok(find.fetch_optional(&self.readers).await?.is_some())
    }

    /// Of every user, on one node, or where there are no nodes.
    pub async fn unfinished_runs(
        &self,
        node: Option<&choir_api::NodeId>,
    ) -> Result<Vec<(UserId, Run)>> {
        const ALL: &str = "SELECT runs.* FROM runs JOIN workspaces ON workspaces.id = workspace_id
            WHERE ended_at IS NULL AND (node_id = $1 OR $1 IS NULL)";
        let rows = query(ALL).bind(node.map(|id| id.as_str())).fetch_all(&self.readers);
        let read = |row: &AnyRow| {
            unless_damaged(row.id("user_id").and_then(|it| Ok((it, read_run(row)?))))
        };
        Ok(rows.await?.iter().filter_map(read).collect())
    }
}

impl Tx {
    /// Inserts the run, or updates the fields that can change. False if it had already ended in
    /// another way, as when its node was taken for dead.
    pub async fn save_run(&mut self, user: &UserId, position: i64, run: &Run) -> Result<bool> {
        const SAVE: &str = "INSERT INTO runs
            (id, user_id, workspace_id, position, driver, input, follows, status, error, created_at,
             started_at, ended_at, undone_at, work_item_id, agent, attachments, copy,
             thread_id, replaces, model_id, effort)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
                $18, $19, $20, $21)
            ON CONFLICT (id) DO UPDATE SET status = excluded.status, error = excluded.error,
                started_at = excluded.started_at, ended_at = excluded.ended_at,
                undone_at = excluded.undone_at, workspace_id = excluded.workspace_id, copy = excluded.copy
            WHERE runs.ended_at IS NULL OR runs.ended_at = excluded.ended_at";
        let save = query(SAVE)
            .bind(run.id.as_str())
            .bind(user.as_str())
            .bind(run.workspace_id.as_str())
            .bind(position)
            .bind(variant_name(run.driver)?)
            .bind(&run.input)
            .bind(run.follows.as_ref().map(RunId::as_str))
            .bind(variant_name(run.status)?)
            .bind(run.error.as_deref())
            .bind(run.created_at)
            .bind(run.started_at)
            .bind(run.ended_at)
            .bind(run.undone_at)
            .bind(run.work_item_id.as_ref().map(WorkItemId::as_str))
            .bind(run.agent.as_deref())
            .bind(serde_json::to_string(&run.attachments)?)
            .bind(serde_json::to_string(&run.copy)?)
            .bind(run.thread_id.as_str())
            .bind(serde_json::to_string(&run.replaces)?)
            .bind(run.model_id.as_ref().map(|id| id.as_str()))
            .bind(serde_json::to_string(&run.effort)?);
        self.run(save).await
    }
}
