//! Sandbox providers, and the client of the daemon inside.
//!
//! A provider has one job: start one of our processes in isolation and hand back a byte stream
//! to it. Everything else is written once, above that stream.

pub mod bubblewrap;
mod client;
pub mod host;
mod limits;
pub mod sprites;
mod tiers;
pub mod vm;

use std::path::PathBuf;
use std::time::Duration;

use choir_api::{Limit, ReleaseId, Tier, WorkspaceId};
use choir_daemon::protocol::Fault;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

pub use client::{Exchange, Outbound, RawStream, Replies, Requests, Sandbox};
pub use limits::Caps;
pub use tiers::Tiers;

pub type Result<T> = std::result::Result<T, SandboxError>;

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// Holds the cause and the cure.
    #[error("The sandbox could not start, so nothing was run. {0}")]
    Start(String),
    #[error("The sandbox stopped in the middle of this request. Try again to start it anew.")]
    Lost,
    #[error("The sandbox did not answer within {} seconds. It may be overloaded; try again.", .0.as_secs())]
    Unresponsive(Duration),
    #[error("The sandbox is serving too many requests at once. Try again shortly.")]
    Busy,
    #[error("The sandbox sent something that it should not have: {0}.")]
    Protocol(&'static str),
    /// A provider's outside service failed. Holds the cause and the cure.
    #[error("{0}")]
    Service(String),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl SandboxError {
    fn start(cause: impl ToString) -> Self {
        Self::Start(cause.to_string())
    }
}

/// What a sandbox is for, which decides what is in it.
#[derive(Serialize, Deserialize)]
pub enum Role {
    /// The daemon, with the workspace's files and home.
    Workspace { id: WorkspaceId, linked_folder: Option<PathBuf> },
    /// The daemon, with the files and home of one release of a frontend.
    Stage { workspace: WorkspaceId, release: ReleaseId },
    /// The daemon with nothing to keep, to learn whether sandboxes work here.
    Trial,
    /// The agent loop, with no files.
    Brain { token: String },
}

impl Role {
    /// Where its files and home are, if it keeps any.
    pub fn folder(&self) -> Option<String> {
        match self {
            Self::Workspace { id, .. } => Some(id.to_string()),
            Self::Stage { workspace, release } => Some(stage_folder(workspace, release)),
            Self::Trial | Self::Brain { .. } => None,
        }
    }
}

/// Beneath the folder that holds a folder for each workspace.
pub fn stage_folder(workspace: &WorkspaceId, release: &ReleaseId) -> String {
    format!("{workspace}/releases/{release}")
}

/// Where the brain finds the token that it must say hello with.
pub const BRAIN_TOKEN_VARIABLE: &str = "CHOIR_RUN_TOKEN";

pub trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

pub struct Launched {
    pub pipe: Box<dyn Pipe>,
    pub process: Box<dyn Confined>,
}

/// The isolated process. Dropping it ends the sandbox and everything in it.
pub trait Confined: Send {
    /// Ends it, and says why it had stopped answering, with the cure if one is known.
    fn post_mortem(self: Box<Self>) -> BoxFuture<'static, String>;
}

pub trait Provider: Send + Sync {
    fn tier(&self) -> Tier;

    /// How the tier runs here, where there is more than one way.
    fn engine(&self) -> Option<&'static str> {
        None
    }

    /// Whether what it needs has been prepared, so that it is worth offering.
    fn is_set_up(&self) -> bool {
        true
    }

    /// How long its daemon may take to say hello.
    fn starts_within(&self) -> Duration {
        Duration::from_secs(20)
    }

    /// For the checkpoints of whole disks that only sprites have.
    fn sprites(&self) -> Option<&sprites::Sprites> {
        None
    }

    /// Each with how it is really enforced here.
    fn limits(&self) -> &[Limit];

    /// Where a sandbox sees the read-only folder that the gate prepares.
    fn shared_folder(&self) -> &std::path::Path;

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>>;

    /// A host program that can read all that sandboxes made, even a file of mode 000.
    fn as_owner(&self, program: &str) -> tokio::process::Command {
        tokio::process::Command::new(program)
    }

    /// Whether it works here.
    fn check(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Sandbox::start(self, Role::Trial).await.map(drop) })
    }

    /// Removes what it keeps for `role` outside the data folder.
    fn discard<'a>(&'a self, _role: &'a Role) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Once every sandbox has been stopped, removes what was set up for them.
    fn tidy(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
