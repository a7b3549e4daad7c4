//! Why a request about a workspace fails.

use choir_api::{BadName, Conflict, PathError, Writer, plural};
use choir_daemon_rpc::SandboxError;
use choir_history::HistoryError;

pub type Result<T> = std::result::Result<T, WorkspaceError>;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    /// Another node holds it. Requests are routed there before their handlers run.
    #[error("{}", .0.absence())]
    Elsewhere(choir_api::Host),
    #[error("This workspace is moving to another tier or machine. Try again in a moment.")]
    Moving,
    #[error("Its folder could not be moved: {0}. It stays where it was.")]
    NotMoved(std::io::Error),
    #[error(transparent)]
    Cluster(#[from] choir_cluster::ClusterError),
    #[error("A user can have {0} {1}. Delete one of yours first.")]
    TooMany(usize, &'static str),
    #[error(
        "A user can have {0} sandboxes running, and all of yours are in use. Stop one in Sandboxes."
    )]
    TooManyRunning(usize),
    #[error(
        "A user can have {0} releases running. Each stops once it has been idle for a while; try again then."
    )]
    TooManyStages(usize),
    #[error("{0}")]
    BadRequest(String),
    #[error("The repository could not be cloned, so no workspace was made. {0}")]
    CloneFailed(String),
    #[error("The snapshot could not be {0}: {1}. Check the data folder's free space.")]
    Snapshot(&'static str, std::io::Error),
    #[error("{0}")]
    BadManifest(String),
    #[error("The declaration has changed since it was shown. Look at it again, then apply it.")]
    DeclarationChanged,
    #[error("Those lines have changed since, so nothing was undone. Edit them in Writer.")]
    HunkChanged,
    #[error("{}", crate::environment::NOT_BUILT_HERE)]
    NotBuiltHere,
    #[error("{0}")]
    BuildFailed(String),
    #[error(transparent)]
    Environment(#[from] choir_environments::EnvironmentError),
    #[error("That folder overlaps {0}, which is already linked. Choose one beside it.")]
    Overlaps(String),
    #[error("{0}")]
    BadCommand(String),
    #[error(
        "Later edits overlap this change in {}, so nothing was written. Settle each one.",
        plural(.0.len(), "file")
    )]
    Conflicts(Vec<Conflict>),
    #[error("{} Nothing was replaced, since what it wrote next would be lost. Stop it first.", Writer::describe(.0))]
    InUse(Vec<Writer>),
    #[error("{} work that was never merged: {}. Merge or drop each, or add `discard_copies=true`.",
        if .0.len() == 1 { "A copy of it holds" } else { "Copies of it hold" }, .0.join(", "))]
    Unmerged(Vec<String>),
    #[error(
        "The rest was merged, but the copy is kept, because {0}. Merge it again when that is put right."
    )]
    CopyKept(String),
    #[error(
        "A program keeps changing the files being restored, so some were left as they are. Stop \
         it and try again. History holds everything that was replaced."
    )]
    KeepsChanging,
    #[error(
        "Thousands of files keep changing, so no exact copy could be made. Try again when that has ended."
    )]
    TooBusyToCopy,
    #[error(
        "History no longer holds all of that: it was thinned to stay within its budget. Name a checkpoint to keep it, or raise `history_budget`."
    )]
    Thinned,
    #[error(transparent)]
    BadName(#[from] BadName),
    #[error(transparent)]
    BadPath(#[from] PathError),
    #[error("The sandbox was stopped before this was done. Try again.")]
    Stopped,
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    History(HistoryError),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

impl From<HistoryError> for WorkspaceError {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Sandbox(error) => Self::Sandbox(error),
            other => Self::History(other),
        }
    }
}
