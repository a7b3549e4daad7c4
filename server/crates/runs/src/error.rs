//! Why a run, or a request about one, fails.

use choir_daemon_rpc::SandboxError;
use choir_workspaces::WorkspaceError;

pub type Result<T> = std::result::Result<T, RunError>;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("There is no such run.")]
    NotFound,
    #[error("There is no such thread.")]
    NoThread,
    #[error("{0}")]
    BadRequest(String),
    #[error("A user can have {0} runs that have not ended. Wait for some, or cancel them.")]
    TooMany(usize),
    #[error("This run has not ended. Cancel it first, or wait for it.")]
    StillRunning,
    #[error("A run is still at work in this copy. Wait for it, then merge.")]
    CopyBusy,
    #[error(
        "{} in the copy, but not on the merged files, so nothing was merged. Bring the copy up to date, or merge with `force`.",
        match .0.as_slice() { [only] => format!("`{}` passes", only.name), all => format!("{} verifiers pass", all.len()) }
    )]
    MergeBreaks(Vec<choir_api::ProbeResult>),
    #[error("No agent is listening in this run just now. Send this as a follow-up.")]
    NotListening,
    #[error("The run was stopped.")]
    Stopped,
    #[error("The server stopped during this run. What it had changed is in History.")]
    ServerStopped,
    #[error(
        "{0} stopped answering during this run. What it had changed is in History once that machine is back."
    )]
    NodeLost(String),
    #[error("The sandbox stopped during this run. What it had changed is in History.")]
    SandboxStopped,
    #[error("The run used up its budget of {0}. Its work is kept; send a follow-up to go on.")]
    OverBudget(String),
    #[error("The run reached its time limit of {0}. Its work is kept; send a follow-up to go on.")]
    OutOfTime(String),
    #[error("Verification failed. {0}")]
    Unverified(String),
    /// Holds the cause, in the words of the agent or the command.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Broker(#[from] crate::broker::BrokerError),
    #[error(transparent)]
    Model(#[from] choir_models::ModelError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

impl From<SandboxError> for RunError {
    fn from(error: SandboxError) -> Self {
        Self::Workspace(error.into())
    }
}
