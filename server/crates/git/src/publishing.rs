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
    /// However many.
    pub async fn changed_paths(&self) -> Result<Vec<WsPath>> {
        let status = self.read(async |git| git.state().await).await?;
        Ok(status.changes.into_iter().map(|file| file.encoded_path).collect())
    }

    /// For work on the pull request of that branch.
    pub async fn require_branch(&self, own: &str) -> Result<()> {
        match self.read(async |git| git.state().await).await?.branch {
            Some(current) if current == own => Ok(()),
            _ => refused(format!(
                "The pull request is of the branch {own}. Switch to that in Changes first."
            )),
        }
    }

    /// A commit here could not hold what is changed in one.
    pub async fn require_outside_submodules(&self, files: &[WsPath]) -> Result<()> {
        let status = self.read(async |git| git.state().await).await?;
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
        Ok(())
    }

    /// Commits `paths`, and pushes. Returns the branch.
    pub async fn publish(
        &self,
        destination: Destination<'_>,
        paths: &[WsPath],
        message: &str,
    ) -> Result<String> {
        let status = self.read(async |git| git.state_at_rest().await).await?;
        let branch = match (destination, status.branch) {
            (Destination::Existing(own), _) => {
                self.require_branch(own).await.map(|()| own.into())?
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
        if !paths.is_empty() {
            let new = NewCommit { message: message.into(), ..NewCommit::default() };
            self.commit_paths(new, Some(paths.into())).await?;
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
