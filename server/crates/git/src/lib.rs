//! The person's git. The real program runs in the sandbox, so hooks, filters and settings hold, and
//! nothing that it prints is trusted.

mod blame;
mod branches;
mod command;
mod commits;
mod conflicts;
mod diff;
mod ignored;
mod lfs;
mod log;
mod origin;
mod patch;
mod publishing;
mod remotes;
mod staging;
mod stash;
mod status;

use std::sync::Arc;

use choir_api::{PathError, WsPath};
use choir_daemon_rpc::{Sandbox, calls};
use choir_workspaces::{Workspace, WorkspaceError};

use self::command::Git;
pub use self::diff::{CommitId, Compared};
pub use self::publishing::{BRANCH_PREFIX, Destination};
pub use self::status::repositories_in;

pub type Result<T> = std::result::Result<T, GitError>;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("{0}")]
    BadRequest(String),
    /// The repository's state does not allow it, or git said no.
    #[error("{0}")]
    Refused(String),
    #[error("That has changed since it was shown, so nothing was done. Look at it again.")]
    Stale,
    #[error("No other branch has these commits, though a squash may have their changes:\n{0}")]
    Unmerged(String),
    #[error(transparent)]
    Model(#[from] choir_models::ModelError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

impl From<PathError> for GitError {
    fn from(error: PathError) -> Self {
        Self::Workspace(error.into())
    }
}

fn refused<T>(why: impl Into<String>) -> Result<T> {
    Err(GitError::Refused(why.into()))
}

pub struct Repository {
    pub workspace: Arc<Workspace>,
    pub folder: WsPath,
}

impl Repository {
    /// The nearest one above that path.
    pub async fn around(workspace: Arc<Workspace>, path: &WsPath) -> Result<Option<Self>> {
        let sandbox = workspace.sandbox().await?;
        for folder in std::iter::successors(path.parent(), WsPath::parent) {
            let stat = calls::Stat { path: folder.join(b".git")?, follows_link: false };
            if sandbox.call(stat).await.is_ok() {
                return Ok(Some(Self { workspace, folder }));
            }
        }
        Ok(None)
    }

    fn git<'a>(&'a self, sandbox: &'a Sandbox) -> Git<'a> {
        Git { sandbox, folder: &self.folder }
    }

    async fn read<T>(&self, work: impl AsyncFnOnce(Git) -> Result<T>) -> Result<T> {
        let sandbox = self.workspace.sandbox().await?;
        work(self.git(&sandbox)).await
    }

    /// For what writes git's own folder and `files`, and so can go on beside an agent.
    async fn change<T>(
        &self,
        label: &str,
        mut files: Vec<WsPath>,
        work: impl AsyncFnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        // With nobody else at work, what a hook writes is part of it too.
        files.push(match self.workspace.has_active_run() {
            true => self.folder.join(b".git")?,
            false => self.folder.clone(),
        });
        // What a failure leaves, such as a conflict, is recorded as well.
        let recorded = async |sandbox: Arc<Sandbox>| Ok(work(self.git(&sandbox)).await);
        self.workspace.files.run_beside_others(label, files, recorded).await?
    }

    /// For what may write any file.
    async fn check_out<T>(
        &self,
        label: &str,
        work: impl AsyncFnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        // Not before its turn has come, since a run may begin while it waits.
        let recorded = async |sandbox: Arc<Sandbox>| match self.require_no_run() {
            Ok(()) => Ok(work(self.git(&sandbox)).await),
            Err(refusal) => Ok(Err(refusal)),
        };
        self.workspace.files.run_alone(label, vec![self.folder.clone()], recorded).await?
    }

    fn require_no_run(&self) -> Result<()> {
        match self.workspace.has_active_run() {
            true => refused(
                "A run is at work in these files, and this would change them under it. Wait for it, or cancel it.",
            ),
            false => Ok(()),
        }
    }
}
