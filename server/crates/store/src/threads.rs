//! Threads: their runs, their titles, and the entries of their conversations.

use choir_api::{
    Event, Page, PullRequest, Run, RunId, ThreadId, ThreadSummary, UserId, WorkspaceId,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page};
use crate::runs::read_run;
use crate::{Result, Store, Tx, query};

/// A thread's pull request.
#[derive(Serialize, serde::Deserialize)]
pub struct StoredPull {
    pub repository: String,
    pub branch: String,
    pub pull_request: PullRequest,
    /// The ids of those that the agent has been given.
    pub given_comments: Vec<String>,
}

fn read_summary(row: &AnyRow) -> Result<ThreadSummary> {
    let last_run = read_run(row)?;
    let first = Run {
        input: row.try_get("first_input")?,
        driver: row.variant("first_driver")?,
        ..last_run.clone()
    };
    let title = row.try_get::<Option<String>, _>("chosen_title")?.unwrap_or_else(|| first.title());
    Ok(ThreadSummary { id: first.thread_id, title, last_run })
}

impl Store {
    /// Oldest first. Empty if it is not this user's.
    pub async fn thread_runs(&self, user: &UserId, thread: &ThreadId) -> Result<Vec<Run>> {
        let all =
            query("SELECT * FROM runs WHERE thread_id = $1 AND user_id = $2 ORDER BY position");
        self.all(all.bind(thread.as_str()).bind(user.as_str()), read_run).await
    }

    pub async fn newest_thread_run(&self, user: &UserId, thread: &ThreadId) -> Result<Option<Run>> {
        const NEWEST: &str = "SELECT * FROM runs WHERE thread_id = $1 AND user_id = $2 ORDER BY position DESC LIMIT 1";
        Ok(self.all(query(NEWEST).bind(thread.as_str()).bind(user.as_str()), read_run).await?.pop())
    }

    /// The one that the person chose, if they did.
    pub async fn thread_title(&self, thread: &ThreadId) -> Result<Option<String>> {
        let found = query("SELECT thread_title FROM runs WHERE id = $1").bind(thread.as_str());
        Ok(found.fetch_one(&self.readers).await?.try_get(0)?)
    }

    /// The most recently active first, with those in its copies.
    pub async fn threads(
        &self,
        workspace: &WorkspaceId,
        before: Option<i64>,
    ) -> Result<Page<ThreadSummary>> {
        const PAGE: &str = "SELECT newest.*, oldest.thread_title AS chosen_title,
                oldest.input AS first_input, oldest.driver AS first_driver
            FROM runs AS newest JOIN runs AS oldest ON oldest.id = newest.thread_id
            WHERE newest.workspace_id IN (SELECT id FROM workspaces WHERE id = $1 OR copy_of = $1)
            AND newest.position < $2
            AND NOT EXISTS (SELECT 1 FROM runs WHERE thread_id = newest.thread_id AND position > newest.position)
            ORDER BY newest.position DESC LIMIT $3";
        let found =
            query(PAGE).bind(workspace.as_str()).bind(before.unwrap_or(i64::MAX)).bind(PAGE_FETCH);
        page(&found.fetch_all(&self.readers).await?, read_summary)
    }

    /// Each with whether the person has seen how it ended. Those that may need them come first.
    pub async fn inbox(&self, user: &UserId) -> Result<Vec<(ThreadSummary, bool)>> {
        const ALL: &str = "SELECT newest.*, oldest.thread_title AS chosen_title,
                oldest.input AS first_input, oldest.driver AS first_driver
            FROM runs AS newest JOIN runs AS oldest ON oldest.id = newest.thread_id
            WHERE newest.user_id = $1
            AND NOT EXISTS (SELECT 1 FROM runs WHERE thread_id = newest.thread_id AND position > newest.position)
            ORDER BY CASE WHEN newest.ended_at IS NULL THEN 0
                WHEN newest.seen_at IS NULL AND newest.driver IN ('brain', 'agent') THEN 1 ELSE 2 END,
            newest.position DESC LIMIT 200";
        let read = |row: &AnyRow| {
            Ok((read_summary(row)?, row.try_get::<Option<i64>, _>("seen_at")?.is_some()))
        };
        self.all(query(ALL).bind(user.as_str()), read).await
    }

    pub async fn thread_pull(&self, thread: &ThreadId) -> Result<Option<StoredPull>> {
        let found =
            query("SELECT pull_request FROM runs WHERE id = $1 AND pull_request IS NOT NULL");
        Ok(self.all(found.bind(thread.as_str()), |row| row.json("pull_request")).await?.pop())
    }

    /// Those of its events that say what it cost and how full its context is, oldest first.
    pub async fn thread_usage(&self, thread: &ThreadId) -> Result<Vec<Event>> {
        const USAGE: &str = r#"SELECT events.* FROM events JOIN runs ON runs.id = run_id WHERE thread_id = $1
            AND (body LIKE '{"type":"model_replied"%' OR body LIKE '{"type":"model_used"%'
                OR body LIKE '{"type":"agent_status_changed"%')
            ORDER BY events.position"#;
        let event = |row: &AnyRow| Ok(crate::events::read_envelope(row)?.event);
        self.all(query(USAGE).bind(thread.as_str()), event).await
    }

    pub async fn thread_entries<T: DeserializeOwned>(&self, run: &RunId) -> Result<Vec<T>> {
        let all = query("SELECT body FROM thread_entries WHERE run_id = $1 ORDER BY position");
        self.all(all.bind(run.as_str()), |row| row.json("body")).await
    }
}

impl Tx {
    pub async fn set_thread_pull(&mut self, thread: &ThreadId, pull: &StoredPull) -> Result<()> {
        let set = query("UPDATE runs SET pull_request = $2 WHERE id = $1");
        self.run(set.bind(thread.as_str()).bind(serde_json::to_string(pull)?)).await.map(drop)
    }

    pub async fn mark_thread_seen(&mut self, thread: &ThreadId, now: i64) -> Result<()> {
        let set = query(
            "UPDATE runs SET seen_at = $2 WHERE thread_id = $1 AND ended_at IS NOT NULL AND seen_at IS NULL",
        );
        self.run(set.bind(thread.as_str()).bind(now)).await.map(drop)
    }

    pub async fn set_thread_title(&mut self, thread: &ThreadId, title: &str) -> Result<()> {
        let set = query("UPDATE runs SET thread_title = $2 WHERE id = $1");
        self.run(set.bind(thread.as_str()).bind(title)).await.map(drop)
    }

    pub async fn append_thread_entry(
        &mut self,
        run: &RunId,
        entry: &(impl Serialize + Sync),
    ) -> Result<()> {
        const APPEND: &str = "INSERT INTO thread_entries (run_id, position, body)
            SELECT $1, COALESCE(MAX(position), 0) + 1, $2 FROM thread_entries WHERE run_id = $1";
        self.run(query(APPEND).bind(run.as_str()).bind(serde_json::to_string(entry)?))
            .await
            .map(drop)
    }
}
