//! The API's one kind of error.

use serde::{Deserialize, Serialize};

use crate::{Conflict, Writer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ErrorReply {
    pub error: ErrorDetail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ErrorDetail {
    /// Stable, for programs.
    #[cfg_attr(feature = "schema", schema(value_type = String))]
    pub code: ErrorCode,
    /// The cause and the next step, for people.
    pub message: String,
    /// The files that stopped an undo.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
    /// The processes that stopped an undo.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writers: Vec<Writer>,
    /// The verifiers that stopped a merge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<crate::ProbeResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    AlreadySettled,
    BadFeed,
    BadManifest,
    BadSignature,
    CeremonyExpired,
    CloneFailed,
    Conflict,
    CopyKept,
    CursorExpired,
    DesktopReplaced,
    Disabled,
    Exists,
    GitRefused,
    HostDown,
    InUse,
    IncompleteBody,
    InsufficientScope,
    Internal,
    InvalidCursor,
    InvalidJson,
    InvalidPath,
    InvalidRange,
    InvalidRequest,
    KeepsChanging,
    LastPasskey,
    LimitReached,
    LinkExpired,
    MergedTreeFails,
    MethodNotAllowed,
    ModelFailed,
    Moving,
    NoBot,
    NoModel,
    NoPreviewHosts,
    NoRecovery,
    NoSpace,
    NoWorker,
    NotANode,
    NotAWebsocket,
    NotAdmin,
    NotBuilt,
    NotFound,
    NotListening,
    NotLive,
    NotServing,
    OutsideWorkspace,
    PasskeyRefused,
    PasskeyRequired,
    PermissionDenied,
    Promoting,
    RateLimited,
    Refused,
    SandboxBusy,
    SandboxIo,
    SandboxLost,
    SandboxUnavailable,
    SandboxUnresponsive,
    ServiceFailed,
    Stale,
    StillRunning,
    Stopped,
    Thinned,
    TooLarge,
    TouchRequired,
    Unauthenticated,
    UnknownPasskey,
    UnmergedBranch,
    UnmergedCopies,
    Unproved,
    Verifying,
    WrongCode,
    WrongHost,
    WrongKind,
    WrongOffset,
    WrongOrigin,
    /// No server sends it: a client could not reach one.
    Unreachable,
    /// A newer server's, or a client's own.
    #[serde(other)]
    Unknown,
}

#[cfg(test)]
mod tests {
    use super::ErrorCode;

    #[test]
    fn a_newer_servers_code_is_read_as_unknown() {
        let read = |name: &str| serde_json::from_value::<ErrorCode>(name.into()).unwrap();
        assert_eq!([read("not_found"), read("not_yet")], [ErrorCode::NotFound, ErrorCode::Unknown]);
    }
}
