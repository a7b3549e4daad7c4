//! Turning a copy's changes into a commit, and the commit into a pull request or replies.

use choir_api::{CopyState, Receipt, Run, Step, Task, TaskStatus};
use choir_base::{Tail, new_id};
use choir_daemon_rpc::ExecEvent;
use choir_messaging::{Message, ServiceError};
use choir_store::StoredTask;
use choir_workspaces::{Execution, Workspace, exec_spec};

use crate::git::Scratch;
use crate::github::Writable;
use crate::stepping::after;
use crate::{Result, TaskError, Tasks, wording};

const PATCH_BYTES: usize = 50 * choir_api::limits::MIB;
const PATCH: &str = include_str!("patch.sh");
/// With which that script says why the change cannot be published.
const REFUSED: i32 = 3;

/// What a run did, and its agent's last words.
pub struct Account {
    pub run: Run,
    pub receipt: Receipt,
    pub summary: String,
}

impl Account {
    pub async fn of(runs: &choir_runs::Runs, user: &choir_api::UserId, run: Run) -> Result<Self> {
        let last_reply = |step: Step| if let Step::Reply(text) = step { Some(text) } else { None };
        let steps = runs.transcript(&run).await?.steps;
        let summary = steps.into_iter().rev().find_map(last_reply).unwrap_or_default();
        Ok(Self { receipt: runs.receipt(user, &run).await?, run, summary })
    }
}

async fn patch_of(copy: &std::sync::Arc<Workspace>, base: &str) -> Result<Vec<u8>> {
    let request = choir_api::ExecRequest {
        args: Some(vec![base.into()]),
        ..choir_api::ExecRequest::shell(PATCH)
    };
    let sandbox = copy.sandbox().await?;
    let (mut diff, mut patch) =
        (Execution::start(&sandbox, exec_spec(&request, new_id())?).await?, Vec::new());
    let mut errors = Tail::<500>::default();
    while patch.len() <= PATCH_BYTES {
        match diff.next().await? {
            ExecEvent::Stdout(chunk) => patch.extend(chunk),
            ExecEvent::Stderr(chunk) => errors.push(&chunk),
            ExecEvent::Exit { code: 0, .. } => return Ok(patch),
            ExecEvent::Exit { code: REFUSED, .. } => {
                return Err(TaskError::Refused(errors.text().trim().into()));
            }
            ExecEvent::Exit { .. } => {
                return Err(TaskError::Refused(format!(
                    "git could not read the changes in the copy: {}",
                    errors.text()
                )));
            }
        }
    }
    Err(TaskError::Refused("The change is over 50 MiB. Add what was built to .gitignore.".into()))
}

impl Tasks {
    pub(crate) async fn publish(&self, task: &mut StoredTask) -> Result<Option<Message>> {
        let (bot, account) = (self.bot()?, self.account_of(task).await?);
        task.notes.has_pushed |= self.push(task, &account).await?;
        let news = match task.info.pull_request.clone() {
            Some(pull) => {
                let done = if task.notes.has_pushed {
                    "Pushed a change"
                } else {
                    "Replied, with no change,"
                };
                self.reply(task, pull.number, &account).await?;
                format!("{done} for the review of {}", pull.url)
            }
            None if !task.notes.has_pushed => {
                return Err(TaskError::Refused(format!(
                    "The agent changed nothing, so there is no pull request. It said: {}",
                    choir_api::headline(&account.summary)
                )));
            }
            None => {
                let body = wording::pull_request(&task.info, &account);
                let pull =
                    bot.open_pull_request(&task.info, &task.notes.default_branch, body).await?;
                format!(
                    "{}\nIts pull request is open: {}",
                    task.info.title,
                    task.info.pull_request.insert(pull).url
                )
            }
        };

        (task.info.status, task.due_at) = (TaskStatus::InReview, after(bot.review_every));
        (task.info.problem, task.notes.failures) = (None, 0);
        // Before the copy goes, so that a crash in between cannot ask for it again.
        self.save(task, Some(Message::new("", news))).await?;
        self.destroy_copy(task, CopyState::Published).await.map(|()| None)
    }

    /// Of the newest run in the copy, which may be the person's own follow-up.
    async fn account_of(&self, task: &StoredTask) -> Result<Account> {
        let (runs, copy) = (&self.services.runs, self.copy_of(task).await?);
        let all = self.services.store.runs_in(&copy.info.id).await?;
        if all.iter().any(|run| !run.status.is_over()) {
            return Err(
                ServiceError::Passing("A run is still at work in its copy.".into(), None).into()
            );
        }
        let run =
            all.into_iter().rfind(|run| run.driver.takes_prompts()).ok_or(TaskError::NotFound)?;
        Account::of(runs, &task.user, run).await
    }

    /// False if there was nothing to push.
    async fn push(&self, task: &mut StoredTask, account: &Account) -> Result<bool> {
        let (bot, mut info) = (self.bot()?, task.info.clone());
        let user = self.services.store.user(&task.user).await?;
        let project = self.project(&user, info.workspace_id.as_str(), None).await?;
        let patch = patch_of(&self.copy_of(task).await?, &task.notes.base).await?;
        if patch.is_empty() && !task.notes.has_pushed {
            return Ok(false);
        }
        info.repository = self.check_branch(&info).await?;
        task.info.repository = info.repository.clone();
        let scratch = Scratch::new(bot, &info.repository).await?;
        let tip = scratch.tip(&info.branch).await?;
        // After a push of this very copy, only what was fixed since is added.
        let is_own =
            tip.as_ref().is_some_and(|(_, message)| message.contains(&wording::run_trailer(&info)));
        let parent = tip.map_or(task.notes.base.clone(), |(id, _)| id);
        if !is_own {
            task.notes.onto = parent.clone();
            self.save(task, None).await?;
        }
        let tree = scratch.apply(&scratch.fetch(&task.notes.onto).await?, &patch).await?;
        if !is_own || tree != scratch.tree_of(&parent).await? {
            let (message, who) =
                (wording::commit_message(&info, account), self.identity(&project.settings)?);
            scratch
                .push(&scratch.commit(&tree, Some(&parent), &message, &who).await?, &info.branch)
                .await?;
        }
        Ok(true)
    }

    /// Returns what the repository is called today.
    async fn check_branch(
        &self,
        Task { repository, branch, pull_request, .. }: &Task,
    ) -> Result<String> {
        let bot = self.bot()?;
        let Writable { name: repository, default_branch } = bot.check_rights(repository).await?;
        if default_branch == *branch {
            return Err(TaskError::Refused(format!(
                "{branch} has become the default branch, which Choir never pushes."
            )));
        } else if let Some(pull) = pull_request
            && bot.get(&format!("/repos/{repository}/pulls/{}", pull.number)).await?["state"]
                != "open"
        {
            return Err(TaskError::Refused(
                "Its pull request was closed or merged meanwhile, so nothing was pushed.".into(),
            ));
        }
        Ok(repository)
    }

    /// Once in each thread.
    async fn reply(&self, task: &mut StoredTask, number: u64, account: &Account) -> Result<()> {
        let repository = task.info.repository.clone();
        while let Some(thread) = task.notes.unanswered.first().map(|remark| remark.thread) {
            let body = wording::reply(task.notes.has_pushed, account);
            self.bot()?.say(&repository, number, thread, &body).await?;
            task.notes.unanswered.retain(|remark| remark.thread != thread);
            self.save(task, None).await?;
        }
        Ok(())
    }
}
