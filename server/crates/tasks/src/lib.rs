//! From a task, given in the desktop or a chat, to a reviewed pull request.
//!
//! The agent works in a throwaway copy, which can read the repository and not push to it. What it
//! changed leaves as a patch. The server commits that in a repository of its own, and only the
//! server holds the bot's token and the signing key.

mod answers;
mod bot;
mod chat;
mod git;
mod github;
mod own;
mod preparing;
mod projects;
mod publishing;
mod reviewing;
mod stepping;
mod wording;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use choir_api::{
    ChannelId, Event, NewTask, Page, Project, Task, TaskId, TaskStatus, User, UserId, headline,
    limits,
};
use choir_approvals::Approvals;
use choir_base::now_ms;
use choir_events::Events;
use choir_messaging::{Message, Outbox, ServiceError};
use choir_runs::{RunError, Runs};
use choir_store::{Store, StoredTask, TaskNotes};
use choir_workspaces::{WorkspaceError, Workspaces};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use bot::{Bot, Identity, Signing};
pub use chat::Chat;
pub use github::{GitHub, GitHubSite};
pub use own::OwnPulls;
pub use wording::status_line;

const BUSY_TASKS_A_USER: usize = 20;
/// With an issue's text it must fit in a prompt.
const TEXT_BYTES: usize = limits::PROMPT_BYTES / 5;

pub type Result<T> = std::result::Result<T, TaskError>;

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("There is no such task or project.")]
    NotFound,
    #[error("This server has no GitHub bot. Its admin can set GITHUB_BOT_TOKEN.")]
    NoBot,
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Service(#[from] ServiceError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Git(#[from] choir_git::GitError),
    #[error(transparent)]
    Personal(#[from] choir_environments::EnvironmentError),
}

impl TaskError {
    /// The node that should be asked instead.
    pub fn elsewhere(&self) -> Option<&choir_api::Host> {
        match self {
            Self::Run(RunError::Workspace(WorkspaceError::Elsewhere(host))) => Some(host),
            _ => None,
        }
    }
}

impl From<choir_store::StoreError> for TaskError {
    fn from(error: choir_store::StoreError) -> Self {
        Self::Run(error.into())
    }
}

impl From<WorkspaceError> for TaskError {
    fn from(error: WorkspaceError) -> Self {
        Self::Run(error.into())
    }
}

pub struct Services {
    pub store: Store,
    pub events: Events,
    pub workspaces: Arc<Workspaces>,
    pub runs: Arc<Runs>,
    pub approvals: Arc<Approvals>,
    pub outbox: Arc<Outbox>,
    pub bot: Option<Bot>,
    /// The desktop's, for links.
    pub origin: String,
}

pub struct Tasks {
    services: Services,
    holds: Mutex<HashMap<TaskId, Weak<Hold>>>,
    closing: CancellationToken,
}

/// Whoever changes a task has its lock.
#[derive(Default)]
struct Hold {
    lock: tokio::sync::Mutex<()>,
    /// Cuts a clone or a push short.
    cancelled: CancellationToken,
}

impl Tasks {
    pub fn start(services: Services) -> Arc<Self> {
        let tasks =
            Arc::new(Self { services, holds: Mutex::default(), closing: CancellationToken::new() });
        if tasks.services.bot.is_some() {
            tokio::spawn(tasks.clone().take_steps());
        }
        tasks
    }

    /// Steps under way are dropped, and the next start takes them again.
    pub fn shut_down(&self) {
        self.closing.cancel();
    }

    /// Asking again with the same `id` starts nothing. `channel` is told how it goes.
    pub async fn add(
        &self,
        user: &User,
        project: &Project,
        new: NewTask,
        id: TaskId,
        channel: Option<ChannelId>,
    ) -> Result<Task> {
        let (store, text) = (&self.services.store, new.text.trim());
        if let Some(known) = store.task(&user.id, &id).await? {
            return Ok(known.info);
        } else if (text.is_empty() && new.issue.is_none())
            || text.len() > TEXT_BYTES
            || text.contains('\0')
        {
            return Err(TaskError::Refused(format!(
                "Name an issue, or say what you want in at most {TEXT_BYTES} bytes of text."
            )));
        } else if store
            .open_tasks(&user.id)
            .await?
            .iter()
            .filter(|one| one.status.is_busy())
            .count()
            >= BUSY_TASKS_A_USER
        {
            return Err(TaskError::Refused(format!(
                "You have {BUSY_TASKS_A_USER} tasks under way. Wait for some, or cancel them."
            )));
        }
        let info = Task {
            workspace_id: project.workspace_id.clone(),
            repository: project.repository.clone(),
            title: new.issue.map_or_else(|| headline(text), |number| format!("Fix #{number}")),
            issue: new.issue,
            text: text.into(),
            status: TaskStatus::Preparing,
            problem: None,
            branch: wording::branch(new.issue, text, &id),
            copy_id: None,
            runs: Vec::new(),
            pull_request: None,
            created_at: now_ms(),
            id,
        };
        let notes = TaskNotes { channel, ..TaskNotes::default() };
        let mut task = StoredTask { info, user: user.id.clone(), due_at: Some(now_ms()), notes };
        let news =
            format!("Started {} in {}. /cancel {0} stops it.", task.info.short_id(), project.name);
        self.save(&mut task, Some(Message::new("", news))).await?;
        Ok(task.info)
    }

    pub async fn list(&self, user: &UserId, before: Option<i64>) -> Result<Page<Task>> {
        Ok(self.services.store.tasks(user, before).await?)
    }

    pub async fn get(&self, user: &UserId, id: &TaskId) -> Result<StoredTask> {
        self.services.store.task(user, id).await?.ok_or(TaskError::NotFound)
    }

    /// Destroys its copy unless that holds work, and stops watching its pull request. What was pushed stays.
    pub async fn cancel(&self, user: &UserId, id: &TaskId) -> Result<Task> {
        let hold = self.hold_here(user, id).await?;
        hold.cancelled.cancel();
        let (_held, mut task) = (hold.lock.lock().await, self.get(user, id).await?);
        if task.due_at.is_some() {
            self.destroy_copy(&mut task, choir_api::CopyState::Dropped).await?;
            (task.info.status, task.info.problem, task.due_at) =
                (TaskStatus::Cancelled, None, None);
            self.save(&mut task, None).await?;
        }
        Ok(task.info)
    }

    /// With a copy that was kept, it publishes what is there now. Otherwise it starts over.
    pub async fn retry(&self, user: &UserId, id: &TaskId) -> Result<Task> {
        let hold = self.hold_here(user, id).await?;
        let (_held, mut task) = (hold.lock.lock().await, self.get(user, id).await?);
        if task.info.status != TaskStatus::Failed {
            return Err(TaskError::Refused("Only a task that failed can be tried again.".into()));
        }
        let is_kept = task.notes.has_run && self.copy_of(&task).await.is_ok();
        task.info.status = if is_kept {
            TaskStatus::Publishing
        } else if task.info.pull_request.is_some() && task.notes.unanswered.is_empty() {
            TaskStatus::InReview
        } else {
            TaskStatus::Preparing
        };
        (task.info.problem, task.notes.failures, task.due_at) = (None, 0, Some(now_ms()));
        self.save(&mut task, None).await?;
        Ok(task.info)
    }

    fn bot(&self) -> Result<&Bot> {
        self.services.bot.as_ref().ok_or(TaskError::NoBot)
    }

    /// The node that holds its project takes its steps.
    async fn hold_here(&self, user: &UserId, id: &TaskId) -> Result<Arc<Hold>> {
        self.services.workspaces.require_held(&self.get(user, id).await?.info.workspace_id).await?;
        Ok(self.hold(id))
    }

    fn hold(&self, id: &TaskId) -> Arc<Hold> {
        let mut holds = self.holds.lock();
        holds.retain(|_, hold| hold.strong_count() > 0);
        let hold = holds.get(id).and_then(Weak::upgrade).unwrap_or_default();
        holds.insert(id.clone(), Arc::downgrade(&hold));
        hold
    }

    /// `news` goes to the chat that asked, for as long as that is granted the project.
    async fn save(&self, task: &mut StoredTask, news: Option<Message>) -> Result<()> {
        let Services { store, events, outbox, .. } = &self.services;
        let mut tx = store.write_for(&task.user).await?;
        if store.is_erased(&task.info.workspace_id).await? {
            return Ok(());
        }
        if let Some(news) = news {
            task.notes.told_at = now_ms();
            for channel in store.channels(&task.user).await? {
                if Some(&channel.id) == task.notes.channel.as_ref()
                    && channel.workspaces.contains(&task.info.workspace_id)
                {
                    outbox.put(&mut tx, channel.kind, &channel.address, &news).await?;
                }
            }
        }
        if store.task(&task.user, &task.info.id).await?.is_some_and(|old| old.info == task.info) {
            tx.save_task(0, task).await?;
            return Ok(tx.commit().await?);
        }
        let mut changed =
            events.begin_in(tx, &task.user, Event::TaskChanged { task: task.info.clone() }).await?;
        let position = changed.cursor();
        changed.tx.save_task(position, task).await?;
        Ok(changed.commit().await?)
    }
}
