//! Tasks, which are their own queue, and projects' settings.

use choir_api::{ChannelId, Page, ProjectSettings, Task, TaskId, UserId, WorkspaceId};
use choir_base::now_ms;
use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page, unless_damaged};
use crate::{Result, Store, Tx, query};

#[derive(Clone)]
pub struct StoredTask {
    pub info: Task,
    pub user: UserId,
    /// When its next step is to be taken.
    pub due_at: Option<i64>,
    pub notes: TaskNotes,
}

/// What its next step needs to know.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskNotes {
    /// The chat that asked.
    pub channel: Option<ChannelId>,
    pub told_at: i64,
    /// The approvals that the chat has been asked about.
    pub asked: Vec<String>,
    /// In a row.
    pub failures: u32,
    pub default_branch: String,
    /// The commit that its copy began at.
    pub base: String,
    /// The commit that its patch was last applied to.
    pub onto: String,
    /// Whether the newest run is in its copy.
    pub has_run: bool,
    /// Whether this round of review pushed a commit.
    pub has_pushed: bool,
    pub rounds: usize,
    /// Review comments that have been taken up, and those of them that still need a reply.
    pub seen: Vec<String>,
    pub unanswered: Vec<Remark>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    /// The comment that began its thread. A review's summary has none.
    pub thread: Option<u64>,
    pub text: String,
}

fn read_task(row: &AnyRow) -> Result<StoredTask> {
    Ok(StoredTask {
        info: row.json("body")?,
        user: row.id("user_id")?,
        due_at: row.try_get("due_at")?,
        notes: row.json("notes")?,
    })
}

impl Store {
    pub async fn task(&self, user: &UserId, id: &TaskId) -> Result<Option<StoredTask>> {
        let one = query("SELECT * FROM tasks WHERE id = $1 AND user_id = $2");
        Ok(self.all(one.bind(id.as_str()).bind(user.as_str()), read_task).await?.pop())
    }

    /// Newest first.
    pub async fn tasks(&self, user: &UserId, before: Option<i64>) -> Result<Page<Task>> {
        const PAGE: &str = "SELECT * FROM tasks WHERE user_id = $1 AND position < $2 ORDER BY position DESC LIMIT $3";
        let rows =
            query(PAGE).bind(user.as_str()).bind(before.unwrap_or(i64::MAX)).bind(PAGE_FETCH);
        page(&rows.fetch_all(&self.readers).await?, |row| row.json("body"))
    }

    /// Those with a step to come, newest first.
    pub async fn open_tasks(&self, user: &UserId) -> Result<Vec<Task>> {
        const OPEN: &str = "SELECT body FROM tasks WHERE user_id = $1 AND due_at IS NOT NULL ORDER BY position DESC";
        self.all(query(OPEN).bind(user.as_str()), |row| row.json("body")).await
    }

    /// A disabled user's wait.
    pub async fn due_tasks(&self) -> Result<Vec<(UserId, Task)>> {
        const DUE: &str = "SELECT user_id, body FROM tasks JOIN users ON users.id = user_id
            WHERE due_at <= $1 AND disabled = 0 ORDER BY due_at";
        let read =
            |row: &AnyRow| Ok(Some(row.id("user_id")?).zip(unless_damaged(row.json("body"))));
        Ok(self.all(query(DUE).bind(now_ms()), read).await?.into_iter().flatten().collect())
    }

    pub async fn project_settings(&self, workspace: &WorkspaceId) -> Result<ProjectSettings> {
        let one = query("SELECT project FROM workspaces WHERE id = $1").bind(workspace.as_str());
        Ok(one.fetch_one(&self.readers).await?.json::<Option<_>>("project")?.unwrap_or_default())
    }
}

impl Tx {
    /// `position` counts only the first time.
    pub async fn save_task(&mut self, position: i64, task: &StoredTask) -> Result<()> {
        const SAVE: &str = "INSERT INTO tasks (id, user_id, position, due_at, body, notes)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET due_at = $4, body = $5, notes = $6";
        let save = query(SAVE)
            .bind(task.info.id.as_str())
            .bind(task.user.as_str())
            .bind(position)
            .bind(task.due_at)
            .bind(serde_json::to_string(&task.info)?);
        self.run(save.bind(serde_json::to_string(&task.notes)?)).await.map(drop)
    }

    pub async fn set_project_settings(
        &mut self,
        workspace: &WorkspaceId,
        settings: &ProjectSettings,
    ) -> Result<()> {
        let update = query("UPDATE workspaces SET project = $1 WHERE id = $2");
        self.run(update.bind(serde_json::to_string(settings)?).bind(workspace.as_str()))
            .await
            .map(drop)
    }
}
