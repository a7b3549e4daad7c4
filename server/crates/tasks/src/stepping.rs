//! Takes each task's next step when it is due. A step can be taken twice, as after a crash.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{CopyState, ExperimentStatus, RunStatus, TaskId, TaskStatus, UserId};
use choir_base::now_ms;
use choir_messaging::{Message, ServiceError, backoff};
use choir_runs::RunError;
use choir_store::StoredTask;
use choir_workspaces::{Workspace, WorkspaceError};

use crate::{Hold, Result, TaskError, Tasks, wording};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const PROGRESS_EVERY_MS: i64 = 2 * 60 * 1000;
const PROOF_WAIT_MS: i64 = 15 * 60 * 1000;
/// With the waits between them, about a day.
const FAILURES: u32 = 300;
/// With those that start over after an interruption.
const RUNS: usize = 20;
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub fn after(wait: Duration) -> Option<i64> {
    Some(now_ms() + wait.as_millis() as i64)
}

/// Other tasks will give back the places that they hold, and a move will end.
fn waiting_for_room(error: TaskError) -> TaskError {
    match error {
        TaskError::Run(
            full @ RunError::Workspace(
                WorkspaceError::TooMany(..)
                | WorkspaceError::TooManyRunning(_)
                | WorkspaceError::Moving
                | WorkspaceError::Elsewhere(_),
            ),
        ) => ServiceError::Passing(full.to_string(), None).into(),
        other => other,
    }
}

impl Tasks {
    pub(crate) async fn take_steps(self: Arc<Self>) {
        loop {
            for (user, choir_api::Task { id, workspace_id, .. }) in
                self.services.store.due_tasks().await.unwrap_or_default()
            {
                if self.services.workspaces.require_held(&workspace_id).await.is_err() {
                    continue;
                }
                let (tasks, hold) = (self.clone(), self.hold(&id));
                tokio::spawn(async move {
                    if let Ok(_held) = hold.lock.try_lock()
                        && let Some(Err(error)) =
                            tasks.closing.run_until_cancelled(tasks.step(&user, &id, &hold)).await
                    {
                        tracing::error!(task = %id, "a step was not recorded: {error}");
                    }
                });
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn step(&self, user: &UserId, id: &TaskId, hold: &Hold) -> Result<()> {
        let mut task = self.get(user, id).await?;
        if task.due_at.is_none_or(|due_at| due_at > now_ms()) {
            return Ok(());
        }
        // In a drain, its copy follows its project.
        if self.copy_of(&task).await.is_err_and(|error| error.elsewhere().is_some()) {
            return Ok(());
        }
        let before = task.info.status;
        let outcome = match before {
            TaskStatus::Preparing => self.prepare(&mut task, &hold.cancelled).await,
            TaskStatus::Working => self.watch_run(&mut task).await,
            TaskStatus::Publishing => hold
                .cancelled
                .run_until_cancelled(self.publish(&mut task))
                .await
                .unwrap_or(Err(RunError::Stopped.into())),
            TaskStatus::InReview => self.read_reviews(&mut task).await,
            TaskStatus::Failed | TaskStatus::Done | TaskStatus::Cancelled => {
                task.due_at = None;
                self.destroy_copy(&mut task, CopyState::Dropped).await?;
                return self.save(&mut task, None).await;
            }
        };
        match outcome.map_err(waiting_for_room) {
            // Its run is looked at often, and has seldom changed.
            Ok(None) if before == TaskStatus::Working && task.info.status == before => Ok(()),
            Ok(news) => {
                (task.info.problem, task.notes.failures) = (None, 0);
                self.save(&mut task, news).await
            }
            Err(_) if hold.cancelled.is_cancelled() => Ok(()),
            Err(TaskError::Service(ServiceError::Passing(why, asked)))
                if task.notes.failures < FAILURES =>
            {
                task.due_at = after(asked.unwrap_or(backoff(task.notes.failures)));
                (task.info.problem, task.notes.failures) =
                    (Some(format!("{why} It will be tried again.")), task.notes.failures + 1);
                self.save(&mut task, None).await
            }
            Err(error) => self.fail(&mut task, error.to_string()).await,
        }
    }

    /// A copy that holds work is stopped and kept for a while. Any other is destroyed.
    async fn fail(&self, task: &mut StoredTask, mut why: String) -> Result<()> {
        let holds_work = self.holds_work(task).await;
        if holds_work {
            self.copy_of(task).await?.supervisor.stop().await;
            why += " Its copy is kept, and for 7 days it can be fixed and published from Pull requests.";
        } else {
            self.destroy_copy(task, CopyState::Dropped).await?;
        }
        (task.info.status, task.info.problem) = (TaskStatus::Failed, Some(why));
        task.due_at = after(KEPT_FOR).filter(|_| holds_work);
        let news = Message::new("", wording::status_line(&task.info));
        self.save(task, Some(news)).await
    }

    /// In doubt, it does.
    async fn holds_work(&self, task: &StoredTask) -> bool {
        match self.copy_of(task).await {
            Ok(copy) if task.notes.has_run => copy.holds_work().await.unwrap_or(true),
            Ok(_) | Err(TaskError::Run(RunError::Workspace(WorkspaceError::NotFound(_)))) => false,
            Err(_) => true,
        }
    }

    async fn watch_run(&self, task: &mut StoredTask) -> Result<Option<Message>> {
        let runs = &self.services.runs;
        let run = runs.get(&task.user, task.info.runs.last().ok_or(TaskError::NotFound)?).await?;
        match run.status {
            // The pull request is to carry it.
            RunStatus::Succeeded
                if run.ended_at > Some(now_ms() - PROOF_WAIT_MS)
                    && runs
                        .run_proof(&run)
                        .await?
                        .is_some_and(|it| it.status == ExperimentStatus::Running) => {}
            RunStatus::Succeeded => task.info.status = TaskStatus::Publishing,
            RunStatus::Cancelled => {
                self.destroy_copy(task, CopyState::Dropped).await?;
                (task.info.status, task.due_at) = (TaskStatus::Cancelled, None);
                return Ok(Some(Message::new("", wording::status_line(&task.info))));
            }
            RunStatus::Interrupted
                if task.info.runs.len() < RUNS && !self.holds_work(task).await =>
            {
                task.info.status = TaskStatus::Preparing
            }
            RunStatus::Failed | RunStatus::Interrupted => {
                return Err(TaskError::Refused(run.error.unwrap_or_default()));
            }
            _ if task.notes.channel.is_some() => return self.news_of(task, &run).await,
            _ => {}
        }
        Ok(None)
    }

    /// Each question at once, and progress now and then.
    async fn news_of(
        &self,
        task: &mut StoredTask,
        run: &choir_api::Run,
    ) -> Result<Option<Message>> {
        let mut pending = self.services.approvals.pending(&task.user).await?;
        pending.retain(|one| one.workspace_id == run.workspace_id);
        task.notes.asked.retain(|asked| pending.iter().any(|one| one.id.0 == *asked));
        if let Some(approval) = pending.iter().find(|one| !task.notes.asked.contains(&one.id.0)) {
            task.notes.asked.push(approval.id.to_string());
            return Ok(Some(wording::question(&task.info, approval, &self.services.origin)));
        } else if now_ms() - task.notes.told_at < PROGRESS_EVERY_MS || !pending.is_empty() {
            return Ok(None);
        }
        let turns = self.services.runs.transcript(run).await?.turns;
        Ok(Some(Message::new(
            "",
            format!(
                "{} is {}, at turn {turns}.",
                task.info.short_id(),
                run.status.name().to_lowercase()
            ),
        )))
    }

    pub(crate) async fn copy_of(&self, task: &StoredTask) -> Result<Arc<Workspace>> {
        let id = task.info.copy_id.as_ref().ok_or(WorkspaceError::NotFound("copy"))?;
        Ok(self.services.workspaces.get(&task.user, id).await?)
    }

    /// One that holds work which was never published is only let go of, and stays in Runs.
    pub(crate) async fn destroy_copy(&self, task: &mut StoredTask, state: CopyState) -> Result<()> {
        if let Ok(copy) = self.copy_of(task).await {
            self.services.runs.cancel_all_in(&copy).await;
        }
        match self.copy_of(task).await {
            Ok(copy) if state == CopyState::Dropped && self.holds_work(task).await => {
                copy.supervisor.stop().await
            }
            Ok(copy) => self.services.runs.close(&copy, state).await?,
            Err(TaskError::Run(RunError::Workspace(WorkspaceError::NotFound(_)))) => {}
            Err(error) => return Err(error),
        }
        (task.info.copy_id, task.notes.has_run) = (None, false);
        Ok(())
    }
}
