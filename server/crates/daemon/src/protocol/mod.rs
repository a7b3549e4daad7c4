//! The messages. Each request's comment gives the exchange that follows it.

pub mod helper;
mod history;
mod manage;
mod tools;

use std::io;
use std::path::PathBuf;

use bytes::Bytes;
use choir_api::inspect::{PathFact, PathQuery};
use choir_api::{FileEntry, Limit, Resource, TerminalId, TerminalSize, WsPath};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

pub use self::history::{
    BlobId, DatabaseState, Fetched, Found, READS, Rescan, SQLITE_MAGIC, Scanned, Step, TouchQuery,
    Unheld,
};
pub use self::manage::{Browse, ManageRequest};
pub use self::tools::{
    BackgroundJob, BackgroundOutput, BackgroundRequest, Location, Matches, Search,
};

/// Raise it with any change to these messages: postcard has no field names.
pub const PROTOCOL_VERSION: u32 = 10;

/// In a value of [`Request::SetEnvironment`], stands for the gate's address inside the sandbox.
pub const GATE_ADDRESS: &str = "{gate}";
/// As the `program` of an [`ExecSpec`], stands for the daemon's own binary.
pub const OWN_PROGRAM: &str = "{choir}";
/// Holds a [`Start`] as JSON.
pub const START_VARIABLE: &str = "SANDBOX_START";

/// What a provider tells the daemon that it starts.
#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    /// In host mode, where the workspace is.
    pub unconfined_in: Option<PathBuf>,
    pub limits: Vec<Limit>,
    /// Writers are stopped when the file system has less free than this.
    pub free_floor_bytes: u64,
    /// Inherited descriptors. A process joins the workload's cgroups by writing 0 to each.
    pub joins: Vec<i32>,
    /// Inherited descriptors of the files that count how often a limit was reached.
    pub counters: Vec<(Resource, i32)>,
    /// If the workspace is a folder that the person also uses on the host.
    pub linked: Option<LinkedFolder>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinkedFolder {
    /// On the host, as is its owner's home.
    pub path: PathBuf,
    pub home: PathBuf,
    /// The name of the host's folder that holds the sandbox's home.
    pub workspace: String,
    /// What settings outside it make git execute. A relative path counts in every working tree.
    pub executed: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Replies with the protocol version.
    Hello,
    /// Replies with [`Status`].
    Status,
    /// Replies with [`Usage`](choir_api::Usage).
    Usage,
    /// Further variables for what is started from now on.
    SetEnvironment(Vec<(String, String)>),
    /// Adds a line to the errors of each command that is running.
    Notify(String),
    /// Replies with a [`Breach`] each time that a limit is reached.
    WatchLimits,
    /// Replies with `()` soon after each change in a folder that was lately browsed or read from.
    WatchFolders,
    /// Replies with `()` each time that writing falls quiet, if there is something to checkpoint.
    WatchWrites,
    /// Replies with the [`OpenPort`](choir_api::OpenPort)s each time that they change.
    WatchPorts,
    /// Replies with each change that would give the host's git something to execute, and takes
    /// whether it is allowed.
    WatchGitGuard,
    /// Replies with the [`GateCaller`] of one of the gate's streams.
    GateCaller {
        stream: u32,
        /// The names of jobs.
        permitted: Vec<String>,
    },
    /// Replies with `()`, and then carries the raw bytes of a connection to this port.
    Connect(u16),
    /// Replies with the last lines of what listened on this port, or else of whatever printed last.
    LastOutput(u16),
    /// Replies with [`ExecEvent`]s. Takes chunks of input if the spec says so. Closing the stream ends the command.
    Exec(ExecSpec),
    /// Ends every process that was started under this job name.
    EndJob(String),
    /// Asks these processes to end, and kills those that do not.
    EndProcesses(Vec<u32>),
    Background(BackgroundRequest),
    Terminal(TerminalRequest),
    Files(FileRequest),
    /// Replies with [`FileInfo`], takes a byte range, and then carries its raw bytes.
    Download(WsPath),
}

#[derive(Serialize, Deserialize)]
pub struct Status {
    /// Not counting the daemon.
    pub processes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct GateCaller {
    /// Whether it is provably of an open terminal, or of one of the jobs that were named.
    pub is_permitted: bool,
    pub by_agent: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Breach {
    pub resource: Resource,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct ExecSpec {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: WsPath,
    pub variables: Vec<(String, String)>,
    pub timeout_ms: u64,
    /// Sends both outputs as `Stdout`, in the order that they were written.
    pub merge_output: bool,
    pub takes_input: bool,
    /// Job names are paths, so that ending `run` also ends `run/2`.
    pub job: String,
    pub by_agent: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ExecEvent {
    Stdout(Bytes),
    Stderr(Bytes),
    Exit { code: i32, timed_out: bool },
}

#[derive(Serialize, Deserialize)]
pub enum TerminalRequest {
    Open(TerminalId, TerminalSize),
    /// Replies with the ids, oldest first.
    List,
    Close(TerminalId),
    /// Replies with the command lines of what runs in it, beside its shell.
    Programs(TerminalId),
    /// Replies with `()`, then trades [`TerminalInput`] for [`TerminalOutput`].
    Attach(TerminalId),
    /// Replies with the [`TerminalUse`] since this was last asked.
    TakeActivity,
    /// Replies with `()` each time that the terminals fall quiet after some use.
    WatchQuiet,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TerminalUse {
    Idle,
    /// A program that was left running may have written.
    Unattended,
    Typed,
}

#[derive(Serialize, Deserialize)]
pub enum TerminalInput {
    Keys(Bytes),
    Resize(TerminalSize),
    /// The keys that follow are this typist's, from this byte on. Those that the terminal has had
    /// already are dropped.
    Resume {
        typist: u64,
        offset: u64,
    },
    /// Asks for a [`TerminalOutput::Typed`].
    Ping,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TerminalOutput {
    Bytes(Bytes),
    /// How many of this typist's bytes the terminal has had.
    Typed(u64),
    Exit(i32),
}

#[derive(Serialize, Deserialize)]
pub enum FileRequest {
    /// Replies with a [`Listing`] of the names after `after`.
    List {
        path: WsPath,
        after: Bytes,
    },
    /// Replies with `()`, takes [`Upload`] messages, and replies with [`Written`].
    Write(WsPath),
    MakeFolder(WsPath),
    Remove(WsPath),
    Move {
        from: WsPath,
        to: WsPath,
    },
    /// Replies with [`Matches`].
    Search(Search),
    /// Takes a full path. Replies with the size, takes `()`, and replies with chunks and an empty one.
    ReadOutside(String),
    /// Takes a full path. Replies with the names, and with whether there are more.
    ListOutside(String),
    /// Takes chunks and an empty one, and replies with the path of a temporary file that holds them.
    KeepOutput,
    /// Replies with a [`FileEntry`].
    Stat {
        path: WsPath,
        follows_link: bool,
    },
    Copy {
        from: WsPath,
        to: WsPath,
    },
    /// Replies with where it really is, and where it leads if it is a link. Either can be missing.
    Resolve(WsPath),
    /// Takes [`TouchQuery`]s, and replies to each with [`Touch`](choir_api::Touch)es.
    WatchTouches,
    /// Replies with whether it covers everything; with batches of [`Scanned`], parents first, and
    /// an empty batch; and with whether it can be relied on.
    Scan {
        rescan: Rescan,
        /// A larger file is left out.
        file_bytes: u64,
    },
    /// Replies with batches of [`Fetched`], for each file in turn. A SQLite database is sent only
    /// if it `is_held`.
    Fetch {
        paths: Vec<WsPath>,
        is_held: bool,
    },
    /// Replies with the [`DatabaseState`], if this is a SQLite database. Holds a reader's locks on
    /// it until it takes `()`, and replies likewise again.
    HoldDatabase(WsPath),
    /// Replies with the [`Writer`](choir_api::Writer)s of these files, and of those in these folders.
    Writers(Vec<WsPath>),
    /// Takes [`Step`]s, and replies with whether every one found what it expected.
    Apply {
        /// Whether it only brings back what this workspace once held.
        is_own_past: bool,
    },
    /// Replies with [`Inspected`] messages for each query in turn.
    Inspect(Vec<PathQuery>),
    /// Replies with [`Packed`] messages.
    Pack(Part),
    /// Likewise, of what is at `from` alone, under the name `to`.
    PackPath {
        from: WsPath,
        to: WsPath,
    },
    /// Takes the chunks of a tar archive and then an empty one, and replies with `()`.
    Unpack(Part),
    Manage(ManageRequest),
    /// Watches the folder that this file is in.
    WatchAround(WsPath),
    /// Replies with the path of a new folder, takes `()`, and replies with the [`Evidence`] in it.
    GatherEvidence,
}

impl FileRequest {
    /// Whether it can put in the workspace what the workspace has never held.
    pub(crate) fn makes_changes(&self) -> bool {
        match self {
            Self::Apply { is_own_past } => !is_own_past,
            Self::Write(_)
            | Self::MakeFolder(_)
            | Self::Remove(_)
            | Self::Move { .. }
            | Self::Copy { .. }
            | Self::Unpack(_)
            | Self::Manage(_) => true,
            Self::List { .. }
            | Self::Search(_)
            | Self::ReadOutside(_)
            | Self::ListOutside(_)
            | Self::KeepOutput
            | Self::Stat { .. }
            | Self::Resolve(_)
            | Self::WatchTouches
            | Self::Scan { .. }
            | Self::Fetch { .. }
            | Self::HoldDatabase(_)
            | Self::Writers(_)
            | Self::Inspect(_)
            | Self::Pack(_)
            | Self::PackPath { .. }
            | Self::WatchAround(_)
            | Self::GatherEvidence => false,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Evidence {
    /// Of the picture whose caption follows.
    Chunk(Bytes),
    Caption(String),
    Done,
}

#[derive(Serialize, Deserialize)]
pub enum Inspected {
    /// Text, for the fact that follows.
    Chunk(Bytes),
    Fact(PathFact),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Files,
    Home,
}

#[derive(Serialize, Deserialize)]
pub enum Packed {
    /// Of a tar archive.
    Chunk(Bytes),
    LeftOut(String),
    Done,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub entries: Vec<FileEntry>,
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub stamp: Stamp,
}

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
}

impl Stamp {
    /// Without the quotes.
    pub fn etag(&self) -> String {
        format!("{:x}-{:x}-{:x}-{:x}", self.inode, self.size, self.modified_ns, self.changed_ns)
    }

    pub fn from_etag(etag: &str) -> Option<Self> {
        let mut parts = etag.trim_matches('"').split('-').map(|part| u64::from_str_radix(part, 16));
        let mut next = || parts.next()?.ok();
        Some(Self {
            inode: next()?,
            size: next()?,
            modified_ns: next()? as i64,
            changed_ns: next()? as i64,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Upload {
    Chunk(Bytes),
    /// Until this arrives the old file stays whole.
    Commit(Precondition),
    /// The same, but a file that exists is written into, so it keeps its inode and its hard links.
    Overwrite(Precondition),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Precondition {
    None,
    Absent,
    Present,
    EtagIn(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub stamp: Stamp,
    pub created: bool,
}

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FaultKind {
    NotFound,
    Escapes,
    /// A folder where a file is needed, or the other way round.
    WrongKind,
    Exists,
    Stale,
    Denied,
    NoSpace,
    Invalid,
    Limit,
    Io,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// Says which path a system error is about.
    pub(crate) fn at(self, path: &impl std::fmt::Display) -> Self {
        Self { message: format!("{path}: {}", self.message), ..self }
    }
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        let (kind, message) = match errno {
            Errno::NOENT => (FaultKind::NotFound, "No such file or folder. Check the path."),
            Errno::XDEV => (FaultKind::Escapes, "A link on this path leaves the workspace."),
            Errno::ISDIR => (FaultKind::WrongKind, "This is a folder, not a file."),
            Errno::NOTDIR => (FaultKind::WrongKind, "A part of this path is not a folder."),
            Errno::NXIO => (FaultKind::WrongKind, "This is a pipe, socket or device, not a file."),
            Errno::LOOP => (FaultKind::Invalid, "The links on this path go round in a loop."),
            Errno::EXIST | Errno::NOTEMPTY => {
                (FaultKind::Exists, "That name is taken. Choose another.")
            }
            Errno::ACCESS | Errno::PERM | Errno::ROFS => {
                (FaultKind::Denied, "Permission denied. Change the mode with chmod in a terminal.")
            }
            Errno::NOSPC | Errno::DQUOT => {
                (FaultKind::NoSpace, "The disk is full. Free some space and try again.")
            }
            Errno::FBIG => {
                (FaultKind::NoSpace, "The file is larger than the sandbox's disk limit.")
            }
            other => return Self::new(FaultKind::Io, other.to_string()),
        };
        Self::new(kind, message)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let other = || Self::new(FaultKind::Io, error.to_string());
        Errno::from_io_error(&error).map_or_else(other, Self::from)
    }
}

impl From<choir_api::PathError> for Fault {
    fn from(error: choir_api::PathError) -> Self {
        Self::new(FaultKind::Invalid, error.to_string())
    }
}
