//! Sandbox providers, and the client of the daemon inside.
//!
//! A provider has one job: start one of our processes in isolation and hand back a byte stream
//! to it. Everything else is written once, above that stream.

pub mod bubblewrap;
mod client;
pub mod host;
mod limits;

use std::path::PathBuf;
use std::time::Duration;

use choir_api::{Limit, ReleaseId, WorkspaceId};
use choir_daemon::protocol::Fault;
use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

pub use client::{Exchange, Outbound, PortStream, Replies, Requests, Sandbox};
pub use limits::Caps;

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
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// What a sandbox is for, which decides what is in it.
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
    /// The name that the isolation banner shows.
    fn tier(&self) -> &'static str;

    /// False only in host mode.
    fn confines(&self) -> bool;

    /// Each with how it is really enforced here.
    fn limits(&self) -> &[Limit];

    /// Where a sandbox sees the read-only folder that the gate prepares.
    fn shared_folder(&self) -> &std::path::Path;

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>>;

    /// Once every sandbox has been stopped, removes what was set up for them.
    fn tidy(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}
