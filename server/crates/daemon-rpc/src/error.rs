//! How a call fails: by the daemon's own word, or on the way.

use std::io;
use std::time::Duration;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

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
    pub fn start(cause: impl ToString) -> Self {
        Self::Start(cause.to_string())
    }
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
    pub fn at(self, path: &impl std::fmt::Display) -> Self {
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

impl From<choir_types::PathError> for Fault {
    fn from(error: choir_types::PathError) -> Self {
        Self::new(FaultKind::Invalid, error.to_string())
    }
}
