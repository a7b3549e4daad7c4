//! Putting a thread's work on a branch of `origin`.

use choir_api::{BranchChoice, Change, GitFile, NewCommit, WsPath};

use crate::remotes::TRUNKS;
use crate::{Repository, Result, refused};

/// Of the branches that Choir makes. Each belongs to one pull request.
pub const BRANCH_PREFIX: &str = "choir/";

pub enum Destination<'a> {
    /// The branch of a pull request that is open.
    Existing(&'a str),
    /// The current branch if the person made it, and otherwise `name`.
    New { name: String, default_branch: &'a str },
}

impl Repository {
    /// Commits what is uncommitted of `files`, and pushes. Returns the branch.
    pub async fn publish(
        &self,
        destination: Destination<'_>,
        files: &[WsPath],
        message: &str,
    ) -> Result<String> {
        let status = self.read(async |git| git.state_at_rest().await).await?;
        let inner = |change: &&GitFile| {
            files
                .iter()
                .any(|file| *file != change.encoded_path && file.is_within(&change.encoded_path))
        };
        if let Some(GitFile { path, .. }) = status
            .changes
            .iter()
            .find(|change| change.unstaged != Some(Change::Deleted) && inner(change))
        {
            return refused(format!(
                "The thread changed files in {path}, which is a repository of its own. In Changes, commit them there, and then commit {path} here."
            ));
        }
        let branch = match (destination, status.branch) {
            (Destination::Existing(own), Some(current)) if own == current => current,
            (Destination::Existing(own), _) => {
                return refused(format!(
                    "The pull request is of the branch {own}. Switch to that in Changes first."
                ));
            }
            (Destination::New { name, default_branch }, current) => match current {
                Some(current)
                    if current == name || self.is_own(&current, default_branch).await? =>
                {
                    current
                }
                _ => {
                    self.switch(BranchChoice { name: name.clone(), create: true }).await?;
                    name
                }
            },
        };
        let changed = status.changes.into_iter().map(|file| file.encoded_path);
        let paths: Vec<_> = changed.filter(|path| files.contains(path)).collect();
        if !paths.is_empty() {
            let new = NewCommit { message: message.into(), ..NewCommit::default() };
            self.commit_paths(new, Some(paths)).await?;
        }
        let request = self.push_request("origin", &branch, true);
        crate::remotes::check_push(
            &self.workspace.publish_with(&request).await?,
            "origin",
            &branch,
        )?;
        Ok(branch)
    }

    /// Whether the person made it for their own work, so that a push surprises nobody.
    async fn is_own(&self, branch: &str, default_branch: &str) -> Result<bool> {
        let is_shared = branch == default_branch
            || TRUNKS.contains(&branch)
            || branch.starts_with(BRANCH_PREFIX);
        if is_shared || self.workspace.info.copy_of.is_some() {
            return Ok(false);
        }
        let pushed = format!("refs/remotes/origin/{default_branch}..refs/remotes/origin/{branch}");
        self.read(async |git| {
            let me = git.ask(&["config", "user.email"]).await?.unwrap_or_default();
            let authors =
                git.ask(&["log", "--no-show-signature", "--format=%ae", &pushed, "--"]).await?;
            Ok(authors.unwrap_or_default().lines().all(|author| author == me))
        })
        .await
    }
}
