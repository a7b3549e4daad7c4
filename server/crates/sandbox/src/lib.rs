//! Sandbox providers.
//!
//! A provider has one job: start one of our processes in isolation and hand back a byte stream
//! to it. Everything else is written once, above that stream.

pub mod bubblewrap;
pub mod host;
mod limits;
pub mod sprites;
mod tiers;
pub mod vm;

use std::path::PathBuf;
use std::time::Duration;

use choir_api::{Limit, ReleaseId, Tier, WorkspaceId};
use choir_daemon_rpc::{PROTOCOL_VERSION, Result, Sandbox, SandboxError, calls};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

pub use limits::Caps;
pub use tiers::Tiers;

/// What a sandbox is for, which decides what is in it.
#[derive(Serialize, Deserialize)]
pub enum Role {
    /// The daemon, with the workspace's files and home.
    Workspace { id: WorkspaceId, linked_folder: Option<PathBuf>, root: Option<RootFs> },
    /// The daemon, with the files and home of one release of a frontend.
    Stage { workspace: WorkspaceId, release: ReleaseId, root: Option<RootFs> },
    /// The daemon, as uid 0 of its namespace. Its files are the root that it makes, in a new
    /// `folder`. `seed` is an earlier root that it may read.
    Builder { folder: PathBuf, seed: Option<PathBuf> },
    /// The daemon, to copy a workspace's files and home into scratch. It runs none of their programs.
    Mirror { into: Scratch, source: MirrorSource, is_urgent: bool },
    /// The daemon, to try a command on files that nobody keeps.
    Probe { own: Scratch, base: Scratch, layout: ProbeLayout, root: Option<RootFs> },
    /// The daemon with nothing to keep, to learn whether sandboxes work here.
    Trial,
    /// The agent loop, with no files.
    Brain { token: String },
}

/// A folder with `files` and `home`, beside its workspace's. None outlasts the server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scratch {
    pub workspace: WorkspaceId,
    /// If it is empty, all of that workspace's.
    pub name: String,
}

impl Scratch {
    /// Beneath the folder that holds a folder for each workspace.
    pub fn folder(&self) -> String {
        format!("{}.probes/{}", self.workspace, self.name)
    }
}

#[derive(Serialize, Deserialize)]
pub enum MirrorSource {
    Workspace { linked_folder: Option<PathBuf> },
    Base(Scratch),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ProbeLayout {
    /// If so, its folder takes only what differs from the base. If not, it is a whole copy.
    pub is_overlay: bool,
    /// Whether what it writes in its home is for the base to keep.
    pub has_bases_home: bool,
}

/// An environment's root file system, in place of the host's `/usr`. Nothing writes to it.
#[derive(Clone, Serialize, Deserialize)]
pub struct RootFs {
    pub path: PathBuf,
    pub has_bash: bool,
}

/// In a builder's folder, the root that it makes.
pub const BUILT_ROOT: &str = "root";
/// Beside that, its home.
pub const BUILDER_HOME: &str = "home";

impl Role {
    /// Where its files and home are, if it keeps any.
    pub fn folder(&self) -> Option<String> {
        match self {
            Self::Workspace { id, .. } => Some(id.to_string()),
            Self::Stage { workspace, release, .. } => Some(stage_folder(workspace, release)),
            Self::Mirror { into: own, .. } | Self::Probe { own, .. } => Some(own.folder()),
            Self::Trial | Self::Brain { .. } | Self::Builder { .. } => None,
        }
    }

    fn needs_root(&self) -> bool {
        match self {
            Self::Workspace { root, .. } | Self::Stage { root, .. } | Self::Probe { root, .. } => {
                root.is_some()
            }
            Self::Builder { .. } => true,
            Self::Trial | Self::Brain { .. } | Self::Mirror { .. } => false,
        }
    }

    /// Whether it gets only the CPU that people's own work leaves.
    fn yields(&self) -> bool {
        matches!(self, Self::Probe { .. } | Self::Mirror { is_urgent: false, .. })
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
    /// For [passing descriptors](choir_daemon_rpc::descriptors) to a daemon on this kernel.
    pub side_socket: Option<std::os::fd::OwnedFd>,
}

impl Launched {
    pub fn new(pipe: impl Pipe + 'static, process: impl Confined + 'static) -> Self {
        Self { pipe: Box::new(pipe), process: Box::new(process), side_socket: None }
    }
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
        Box::pin(async { start(self, Role::Trial).await.map(drop) })
    }

    /// Removes what it keeps for `role` outside the data folder.
    fn discard<'a>(&'a self, _role: &'a Role) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// The same for scratch.
    fn discard_scratch<'a>(&'a self, _scratch: &'a Scratch) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Once every sandbox has been stopped, removes what was set up for them.
    fn tidy(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// Launches a daemon, and waits for its hello.
pub async fn start(provider: &(impl Provider + ?Sized), role: Role) -> Result<Sandbox> {
    if let Some(refusal) = provider.tier().refusal_of_roots().filter(|_| role.needs_root()) {
        return Err(SandboxError::start(refusal));
    }
    let Launched { pipe, process, side_socket } = provider.launch(role).await?;
    let (sandbox, crashed) = Sandbox::over(pipe);
    let sandbox = sandbox.with_side_socket(side_socket);
    match tokio::time::timeout(provider.starts_within(), sandbox.call(calls::Hello)).await {
        Ok(Ok(PROTOCOL_VERSION)) => {}
        Ok(Ok(_)) => {
            return Err(SandboxError::start(
                "The choir binary changed on disk. Restart the server.",
            ));
        }
        _ => return Err(SandboxError::Start(process.post_mortem().await)),
    }
    tokio::spawn(async move {
        if crashed.await.unwrap_or(true) {
            let cause = process.post_mortem().await;
            tracing::warn!("a sandbox stopped on its own: {cause}");
        }
    });
    Ok(sandbox)
}
