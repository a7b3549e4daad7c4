//! From a thread to its pull request, and later changes to the same one.

use choir_api::{CopyState, Publication, PullRequest, Thread, UserId, WsPath, checked_name};
use choir_git::{BRANCH_PREFIX, Destination, Repository};
use choir_store::StoredPull;
use serde_json::json;

use super::{OwnPulls, newest};
use crate::github::{Writable, pull_request_in, text};
use crate::publishing::Account;
use crate::{Result, TaskError, wording};

/// With the task, they fit GitHub's limit on a description.
const RECEIPTS: usize = 4;

fn refuse<T>(why: &str) -> Result<T> {
    Err(TaskError::Refused(why.into()))
}

impl OwnPulls {
    /// Each step looks first, so one that failed can be tried again.
    pub async fn publish(
        &self,
        user: &UserId,
        thread: &Thread,
        Publication { title, encoded_paths }: &Publication,
    ) -> Result<PullRequest> {
        let run = newest(thread)?;
        let title = checked_name(title).or_else(|error| refuse(&error.to_string()))?;
        let Some(repository) = self.repository_of(user, run).await? else {
            return refuse(
                "This workspace was not cloned from GitHub. Push in Changes, which gives the forge's own link.",
            );
        };
        if thread.runs.iter().any(|run| !run.status.is_over()) {
            return refuse("This thread is still at work. Wait for it, or cancel it.");
        } else if matches!(run.copy, Some(CopyState::Dropped | CopyState::Published)) {
            return refuse(
                "This thread's copy is gone, and its work with it. Send a follow-up first.",
            );
        }
        let github = self.github(user).await?;
        let Writable { name, default_branch: base } = github.check_rights(&repository).await?;
        let path = format!("/repos/{name}/pulls");
        let mut open = self.store.thread_pull(&thread.id).await?;
        open.take_if(|known| known.repository != repository);
        if let Some(known) = &open
            && github.get(&format!("{path}/{}", known.pull_request.number)).await?["state"]
                != "open"
        {
            open = None;
        }
        let destination = match &open {
            Some(known) => Destination::Existing(&known.branch),
            None => {
                Destination::New { name: branch_for(title, run.id.as_str()), default_branch: &base }
            }
        };
        let workspace = self.runs.workspace_of(user, run).await?;
        let files = self.runs.thread_files(user, thread).await?;
        let mut chosen = self.files(user, thread).await?;
        chosen.retain(|file| {
            encoded_paths
                .as_ref()
                .map_or(file.has_own_edits, |named| named.contains(&file.encoded_path))
        });
        let (chosen, own): (Vec<_>, _) = (
            chosen.into_iter().map(|file| file.encoded_path).collect(),
            Repository { workspace, folder: WsPath::root() },
        );
        own.require_outside_submodules(&files).await?;
        let branch = own.publish(destination, &chosen, title).await?;
        if let Some(known) = open {
            return Ok(known.pull_request);
        }

        let owner = name.split('/').next().unwrap_or_default();
        let head: String =
            url::form_urlencoded::byte_serialize(format!("{owner}:{branch}").as_bytes()).collect();
        let mut found = github.get(&format!("{path}?head={head}")).await?.get(0).cloned();
        if found.is_none() {
            let new = json!({"head": branch, "base": base, "title": title, "body": self.description(user, thread).await?});
            found = Some(github.post(&path, new).await?);
        }
        let Some(pull_request) = found
            .filter(|found| text(&found["state"]) == "open")
            .as_ref()
            .and_then(pull_request_in)
        else {
            return refuse(
                "The branch was pushed, but GitHub did not name its pull request. Try again.",
            );
        };
        let stored = StoredPull { repository, branch, pull_request, given_comments: Vec::new() };
        self.save(user, thread, &stored).await.map(|()| stored.pull_request)
    }

    pub(super) async fn save(
        &self,
        user: &UserId,
        thread: &Thread,
        pull: &StoredPull,
    ) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        tx.set_thread_pull(&thread.id, pull).await?;
        Ok(tx.commit().await?)
    }

    async fn description(&self, user: &UserId, thread: &Thread) -> Result<String> {
        let (mut runs, mut accounts) = (thread.current_runs(), Vec::new());
        runs.retain(|run| run.undone_at.is_none());
        let earlier = runs.len().saturating_sub(RECEIPTS);
        for run in runs.into_iter().skip(earlier) {
            accounts.push(Account::of(&self.runs, user, run.clone()).await?);
        }
        Ok(wording::thread_pull_request(
            &accounts,
            earlier,
            self.runs.thread_proof(user, thread).await?.as_ref(),
        ))
    }
}

fn branch_for(title: &str, run: &str) -> String {
    let words = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..=20).contains(&word.len()));
    let name: Vec<_> = words.take(4).chain(run.get(..6)).collect();
    format!("{BRANCH_PREFIX}{}", name.join("-").to_lowercase())
}
