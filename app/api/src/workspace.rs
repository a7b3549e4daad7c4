//! Workspaces, and requests about their files, commands and terminals.

use serde::{Deserialize, Serialize};

use crate::{SnapshotId, TerminalId, WorkspaceId, WsPath};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    /// The host folder, if an admin linked one.
    pub linked_folder: Option<String>,
    /// The repository that it was cloned from.
    pub clone_url: Option<String>,
    /// The workspace that this is a throwaway copy of.
    pub copy_of: Option<WorkspaceId>,
    /// The isolation that was chosen for it. With none, the server's default applies.
    pub tier: Option<crate::Tier>,
    /// The machine that holds it, where there are several.
    pub host: Option<crate::Host>,
    pub created_at: i64,
}

/// Has no `Debug`, so that the token cannot reach a log by accident.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewWorkspace {
    pub name: String,
    /// An `https://` or `http://` git repository. An ssh address is taken as the same over HTTPS.
    pub clone_url: Option<String>,
    /// For a private repository. The gate adds it, and it never enters the sandbox.
    pub clone_token: Option<String>,
    /// Start from this snapshot instead.
    pub snapshot_id: Option<SnapshotId>,
    /// One of the `tiers` of `/isolation`.
    pub tier: Option<crate::Tier>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct WorkspaceName {
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewFolder {
    pub encoded_path: WsPath,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Move {
    pub from: WsPath,
    pub to: WsPath,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ExecReply {
    /// 128 plus the signal's number if a signal ended it; 127 if there is no such program.
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    /// Whether output past the limit was dropped.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Terminal {
    pub id: TerminalId,
}

/// A text frame from a terminal's viewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TerminalCommand {
    Resize {
        cols: u16,
        rows: u16,
    },
    /// How many bytes the viewer has drawn in all. A browser cannot stop reading a socket, so
    /// once a viewer has sent this, the server keeps only a little ahead of it.
    Drawn {
        bytes: u64,
    },
    /// The keys that follow are from this byte on of all that `typist`, a random number, has typed.
    /// After a cut a viewer sends again what was not acknowledged, and no key counts twice.
    Resume {
        typist: u64,
        offset: u64,
    },
    /// Asks for a `typed`.
    Ping,
}

/// A text frame to a terminal's viewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TerminalNotice {
    /// How many of this viewer's bytes have arrived.
    Typed {
        bytes: u64,
    },
    /// Every second, to a viewer that has sent `resume`. A browser cannot see a socket's own pings.
    Alive,
    /// To the same viewers: the shell has begun to edit a command line, so it will echo what is typed.
    Prompt,
    Exit {
        exit_code: i32,
    },
    Error {
        message: String,
    },
}
