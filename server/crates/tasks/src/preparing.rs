//! Giving a task its copy, and starting its run.

use choir_api::{CopyState, NewRun, TaskStatus, headline};
use choir_messaging::{Message, ServiceError};
use choir_runs::RunError;
use choir_store::StoredTask;
use choir_workspaces::WorkspaceError;
use tokio_util::sync::CancellationToken;

use crate::github::{Writable, text};
use crate::{Result, Services, TaskError, Tasks, wording};

/// In what the gate says when it could not reach the host.
const UNREACHED: &str = "The gate could not reach";

impl Tasks {
    pub(crate) async fn prepare(
        &self,
        task: &mut StoredTask,
        cancelled: &CancellationToken,
    ) -> Result<Option<Message>> {
        let (Services { store, workspaces, runs, .. }, bot) = (&self.services, self.bot()?);
        self.destroy_copy(task, CopyState::Dropped).await?;
        let user = store.user(&task.user).await?;
        let project = self.project(&user, task.info.workspace_id.as_str(), None).await?;
        let Writable { name, default_branch } = bot.check_rights(&project.repository).await?;
        let moved_to = (!name.eq_ignore_ascii_case(&project.repository))
            .then(|| format!("{}{name}.git", bot.site.url));
        (task.info.repository, task.notes.default_branch) = (name, default_branch);
        let (prompt, branch) = match (&task.info.pull_request, task.info.issue) {
            (Some(_), _) => (wording::review_prompt(task), task.info.branch.clone()),
            (None, Some(number)) => {
                let issue =
                    bot.get(&format!("/repos/{}/issues/{number}", task.info.repository)).await?;
                // It goes into the commit, where it must close no other issue and call nobody.
                let title = text(&issue["title"]).replace('#', "＃").replace('@', "＠");
                task.info.title = headline(&format!("Fix #{number}: {title}"));
                let report = format!("{title}\n\n{}", text(&issue["body"]));
                (
                    wording::first_prompt(&task.info, Some((number, &report))),
                    task.notes.default_branch.clone(),
                )
            }
            (None, None) => {
                (wording::first_prompt(&task.info, None), task.notes.default_branch.clone())
            }
        };
        let source = workspaces.get(&user.id, &project.workspace_id).await?;
        let copy = workspaces.blank_copy(&source, &task.info.title, moved_to).await?;
        task.info.copy_id = Some(copy.info.id.clone());
        self.save(task, None).await?;
        task.notes.base = match cancelled.run_until_cancelled(copy.check_out(&branch)).await {
            None => return Err(RunError::Stopped.into()),
            Some(Err(WorkspaceError::CloneFailed(why))) => {
                let is_passing = why.contains(UNREACHED);
                return Err(ServiceError::of(
                    format!("The repository could not be fetched. {why}"),
                    is_passing,
                    None,
                )
                .into());
            }
            Some(checked_out) => checked_out.map_err(TaskError::from)?,
        };
        let request =
            NewRun { prompt: Some(prompt), agent: project.settings.agent, ..NewRun::default() };
        task.info.runs.push(runs.start(&user, copy, request).await?.id);
        (task.info.status, task.notes.has_run, task.notes.has_pushed) =
            (TaskStatus::Working, true, false);
        Ok(None)
    }
}
