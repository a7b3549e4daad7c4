//! What a bound chat can ask for, within the projects that it was granted.

use choir_api::{Choice, NewTask, Task, TaskId, first_word};
use choir_store::StoredChannel;

use super::Chat;
use crate::{Result, TaskError, status_line};

const HELP: &str = "/fix PROJECT 23 fixes an issue, and opens a pull request
/feat PROJECT TEXT does what you describe, and opens a pull request
/status shows your tasks
/cancel ID stops one
/projects lists where you can work
/help shows this";
const SHOWN_TASKS: usize = 8;

fn refuse<T>(why: impl ToString) -> Result<T> {
    Err(TaskError::Refused(why.to_string()))
}

fn listed(lines: Vec<String>, between: &str, none: &str) -> Option<String> {
    Some(if lines.is_empty() { none.into() } else { lines.join(between) })
}

impl Chat {
    /// Returns the reply, unless a task gives its own.
    pub(super) async fn obey(
        &self,
        channel: &StoredChannel,
        text: &str,
        delivery: &str,
    ) -> Result<Option<String>> {
        let (user, (verb, rest)) = (self.store.user(&channel.user).await?, first_word(text));
        // Telegram's menu adds the bot's name.
        let verb = verb.split('@').next().unwrap_or_default().to_lowercase();
        if let Some(parsed) = NewTask::parse(&format!("{verb} {rest}")) {
            let new = parsed.or_else(refuse)?;
            let project =
                self.tasks.project(&user, &new.project, Some(&channel.workspaces)).await?;
            self.tasks
                .add(&user, &project, new, TaskId(delivery[..32].into()), Some(channel.id.clone()))
                .await?;
            return Ok(None);
        }
        let mut tasks = self.tasks.list(&user.id, None).await?.items;
        tasks.retain(|task| channel.workspaces.contains(&task.workspace_id));
        match verb.as_str() {
            "/help" | "/start" => Ok(Some(HELP.into())),
            "/status" => Ok(listed(
                tasks.iter().take(SHOWN_TASKS).map(status_line).collect(),
                "\n\n",
                "You have no tasks.",
            )),
            "/projects" => {
                let mut all = self.tasks.projects(&user).await?;
                all.retain(|one| channel.workspaces.contains(&one.workspace_id));
                let lines =
                    all.iter().map(|one| format!("{} · {}", one.name, one.repository)).collect();
                Ok(listed(lines, "\n", "This chat has no project. Grant it one in the Auth app."))
            }
            "/cancel" => {
                tasks.retain(|task| {
                    if rest.is_empty() {
                        task.status.is_busy()
                    } else {
                        task.short_id() == rest.to_lowercase()
                    }
                });
                let [task] = &tasks[..] else {
                    return refuse("Say which, as /cancel ID. /status shows the ids.");
                };
                Ok(Some(status_line(&self.cancel(&user.id, &task.id).await?)))
            }
            "/approve" => self.answer(channel, &tasks, rest, Choice::Once).await,
            "/refuse" => self.answer(channel, &tasks, rest, Choice::Refuse).await,
            _ => refuse(format!("That is not a command.\n\n{HELP}")),
        }
    }

    async fn cancel(&self, user: &choir_api::UserId, task: &TaskId) -> Result<Task> {
        let outcome = self.tasks.cancel(user, task).await;
        match outcome.as_ref().err().and_then(TaskError::elsewhere).zip(self.cluster.as_ref()) {
            Some((host, cluster)) => cluster
                .ask(host, &choir_cluster::Call::CancelTask(user.clone(), task.clone()))
                .await
                .or_else(refuse),
            None => outcome,
        }
    }

    async fn answer(
        &self,
        channel: &StoredChannel,
        tasks: &[Task],
        id: &str,
        choice: Choice,
    ) -> Result<Option<String>> {
        let is_granted = |one: &choir_api::Approval| {
            tasks.iter().any(|task| task.copy_id.as_ref() == Some(&one.workspace_id))
        };
        let pending = self.approvals.pending(&channel.user).await?;
        let Some(approval) =
            pending.into_iter().find(|one| one.short_id() == id.to_lowercase() && is_granted(one))
        else {
            return refuse("No such question is open. It was answered, or it expired.");
        };
        if choice == Choice::Once && !approval.fits_chat() {
            return refuse("Only the desktop can approve that.");
        }
        let answered =
            self.approvals.answer(&channel.user, approval, choice, false).await.or_else(refuse)?;
        Ok(Some(format!("{}.", answered.status.name())))
    }
}
