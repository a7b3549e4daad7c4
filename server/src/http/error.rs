//! The one HTTP error. Domains word their own messages; here each gets a status and a code.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use choir_api::{ErrorDetail, ErrorReply, PathError};
use choir_approvals::ApprovalError;
use choir_auth::AuthError;
use choir_cluster::ClusterError;
use choir_connect::ConnectError;
use choir_daemon::protocol::FaultKind;
use choir_frontends::FrontendError;
use choir_history::HistoryError;
use choir_models::ModelError;
use choir_previews::PreviewError;
use choir_pulls::PullError;
use choir_runs::RunError;
use choir_sandbox::SandboxError;
use choir_store::StoreError;
use choir_workspaces::WorkspaceError;

pub type ApiResult<T> = Result<T, ApiError>;

const MESSAGE_CHARS: usize = 5000;

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    detail: Box<ErrorDetail>,
    /// In seconds.
    retry_after: Option<u64>,
    elsewhere: Option<Box<choir_api::Host>>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        // It may quote a request, or a daemon.
        let message = message.to_string().chars().take(MESSAGE_CHARS).collect();
        Self {
            status,
            retry_after: None,
            elsewhere: None,
            detail: Box::new(ErrorDetail {
                code: code.into(),
                message,
                conflicts: Vec::new(),
                writers: Vec::new(),
            }),
        }
    }

    pub fn bad_request(code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub fn too_large(message: &str) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn internal(error: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error)
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail.message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        if self.status.is_server_error() && self.elsewhere.is_none() {
            tracing::error!(code = self.detail.code, "{:?}", self.detail.message);
        }
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let wait = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        let elsewhere =
            self.elsewhere.map(|host| axum::Extension(super::forwarding::Elsewhere(*host)));
        (self.status, challenge, wait, elsewhere, Json(ErrorReply { error: *self.detail }))
            .into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full => Self::new(StatusCode::INSUFFICIENT_STORAGE, "no_space", error),
            _ => Self::internal(error),
        }
    }
}

impl From<ClusterError> for ApiError {
    fn from(error: ClusterError) -> Self {
        let (status, code) = match error {
            ClusterError::Unreachable(_) => (StatusCode::SERVICE_UNAVAILABLE, "host_down"),
            ClusterError::NoRoom => (StatusCode::SERVICE_UNAVAILABLE, "no_worker"),
            ClusterError::Refused(_) => (StatusCode::FORBIDDEN, "refused"),
            ClusterError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<PathError> for ApiError {
    fn from(error: PathError) -> Self {
        Self::bad_request(
            if error == PathError::Escapes { "outside_workspace" } else { "invalid_path" },
            error,
        )
    }
}

impl From<AuthError> for ApiError {
    fn from(error: AuthError) -> Self {
        let (status, code) = match error {
            AuthError::TooOften(seconds) => {
                return Self {
                    retry_after: Some(seconds),
                    ..Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", error)
                };
            }
            AuthError::NeedsTouch => (StatusCode::FORBIDDEN, "touch_required"),
            AuthError::NotAdmin => (StatusCode::FORBIDDEN, "not_admin"),
            AuthError::Disabled => (StatusCode::FORBIDDEN, "disabled"),
            AuthError::WrongCode => (StatusCode::FORBIDDEN, "wrong_code"),
            AuthError::DeadRecovery => (StatusCode::FORBIDDEN, "no_recovery"),
            AuthError::Unproved => (StatusCode::FORBIDDEN, "unproved"),
            AuthError::Service(_) => (StatusCode::BAD_GATEWAY, "service_failed"),
            AuthError::DeadLink => (StatusCode::FORBIDDEN, "link_expired"),
            AuthError::DeadCeremony => (StatusCode::UNAUTHORIZED, "ceremony_expired"),
            AuthError::UnknownPasskey => (StatusCode::UNAUTHORIZED, "unknown_passkey"),
            AuthError::Refused(_) => (StatusCode::UNAUTHORIZED, "passkey_refused"),
            AuthError::DuplicatePasskey | AuthError::NameTaken(_) => {
                (StatusCode::CONFLICT, "exists")
            }
            AuthError::LastPasskey => (StatusCode::CONFLICT, "last_passkey"),
            AuthError::NotFound | AuthError::NoSuchUser(_) => (StatusCode::NOT_FOUND, "not_found"),
            AuthError::BadScope | AuthError::BadRequest(_) | AuthError::BadName(_) => {
                (StatusCode::BAD_REQUEST, "invalid_request")
            }
            AuthError::BadOrigin { .. } => return Self::internal(error),
            AuthError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<PullError> for ApiError {
    fn from(error: PullError) -> Self {
        match error {
            PullError::Run(error) => error.into(),
            PullError::NotFound => Self::new(StatusCode::NOT_FOUND, "not_found", error),
            PullError::NoBot => Self::new(StatusCode::CONFLICT, "no_bot", error),
            PullError::Refused(_) => Self::bad_request("invalid_request", error),
            PullError::Service(_) => Self::new(StatusCode::BAD_GATEWAY, "service_failed", error),
        }
    }
}

impl From<ConnectError> for ApiError {
    fn from(error: ConnectError) -> Self {
        let (status, code) = match error {
            ConnectError::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            ConnectError::BadRequest(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
            ConnectError::BadFeed(_) => (StatusCode::UNPROCESSABLE_ENTITY, "bad_feed"),
            ConnectError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<ApprovalError> for ApiError {
    fn from(error: ApprovalError) -> Self {
        let (status, code) = match error {
            ApprovalError::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            ApprovalError::Settled => (StatusCode::CONFLICT, "already_settled"),
            ApprovalError::NotForActions => (StatusCode::BAD_REQUEST, "invalid_request"),
            ApprovalError::NeedsPasskey => (StatusCode::FORBIDDEN, "passkey_required"),
            ApprovalError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<SandboxError> for ApiError {
    fn from(error: SandboxError) -> Self {
        let (status, code) = match &error {
            SandboxError::Start(_) => (StatusCode::SERVICE_UNAVAILABLE, "sandbox_unavailable"),
            SandboxError::Service(_) => (StatusCode::BAD_GATEWAY, "service_failed"),
            SandboxError::Busy => (StatusCode::SERVICE_UNAVAILABLE, "sandbox_busy"),
            SandboxError::Lost | SandboxError::Protocol(_) => {
                (StatusCode::BAD_GATEWAY, "sandbox_lost")
            }
            SandboxError::Unresponsive(_) => (StatusCode::GATEWAY_TIMEOUT, "sandbox_unresponsive"),
            SandboxError::Fault(fault) => match fault.kind {
                FaultKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
                FaultKind::Escapes => (StatusCode::FORBIDDEN, "outside_workspace"),
                FaultKind::Denied => (StatusCode::FORBIDDEN, "permission_denied"),
                FaultKind::WrongKind => (StatusCode::CONFLICT, "wrong_kind"),
                FaultKind::Exists => (StatusCode::CONFLICT, "exists"),
                FaultKind::Limit => (StatusCode::CONFLICT, "limit_reached"),
                FaultKind::Stale => (StatusCode::PRECONDITION_FAILED, "stale"),
                FaultKind::Invalid => (StatusCode::BAD_REQUEST, "invalid_request"),
                FaultKind::NoSpace => (StatusCode::INSUFFICIENT_STORAGE, "no_space"),
                FaultKind::Io => (StatusCode::BAD_GATEWAY, "sandbox_io"),
            },
        };
        Self::new(status, code, error)
    }
}

impl From<WorkspaceError> for ApiError {
    fn from(error: WorkspaceError) -> Self {
        let (status, code) = match error {
            WorkspaceError::Sandbox(error) => return error.into(),
            WorkspaceError::BadPath(error) => return error.into(),
            WorkspaceError::Cluster(error) => return error.into(),
            WorkspaceError::Elsewhere(_) => (StatusCode::SERVICE_UNAVAILABLE, "host_down"),
            WorkspaceError::Moving => (StatusCode::SERVICE_UNAVAILABLE, "moving"),
            WorkspaceError::NotMoved(_) => return Self::internal(error),
            WorkspaceError::Store(error) => return error.into(),
            WorkspaceError::History(HistoryError::Full) => {
                (StatusCode::INSUFFICIENT_STORAGE, "no_space")
            }
            WorkspaceError::History(HistoryError::TooManyFiles(_)) => {
                (StatusCode::CONFLICT, "limit_reached")
            }
            WorkspaceError::History(HistoryError::Unencodable { .. }) => {
                (StatusCode::BAD_REQUEST, "invalid_request")
            }
            WorkspaceError::History(_) => return Self::internal(error),
            WorkspaceError::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            WorkspaceError::TooMany(..)
            | WorkspaceError::TooManyStages(_)
            | WorkspaceError::TooManyRunning(_) => (StatusCode::CONFLICT, "limit_reached"),
            WorkspaceError::CloneFailed(_) => (StatusCode::UNPROCESSABLE_ENTITY, "clone_failed"),
            WorkspaceError::Snapshot(..) => (StatusCode::INSUFFICIENT_STORAGE, "no_space"),
            WorkspaceError::Overlaps(_) => (StatusCode::CONFLICT, "exists"),
            WorkspaceError::Conflicts(_) => (StatusCode::CONFLICT, "conflict"),
            WorkspaceError::InUse(_) => (StatusCode::CONFLICT, "in_use"),
            WorkspaceError::Unmerged(_) => (StatusCode::CONFLICT, "unmerged_copies"),
            WorkspaceError::Stopped => (StatusCode::CONFLICT, "stopped"),
            WorkspaceError::CopyKept(_) => (StatusCode::CONFLICT, "copy_kept"),
            WorkspaceError::Thinned => (StatusCode::GONE, "thinned"),
            WorkspaceError::KeepsChanging => (StatusCode::CONFLICT, "keeps_changing"),
            WorkspaceError::BadCommand(_)
            | WorkspaceError::BadRequest(_)
            | WorkspaceError::BadName(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
        };
        let mut reply = Self::new(status, code, &error);
        match error {
            WorkspaceError::Conflicts(conflicts) => reply.detail.conflicts = conflicts,
            WorkspaceError::InUse(writers) => reply.detail.writers = writers,
            WorkspaceError::Elsewhere(host) => reply.elsewhere = Some(host.into()),
            _ => {}
        }
        reply
    }
}

impl From<PreviewError> for ApiError {
    fn from(error: PreviewError) -> Self {
        match error {
            PreviewError::Frontend(error) => error.into(),
            PreviewError::NoHosts | PreviewError::NoDesktopHosts => {
                Self::new(StatusCode::CONFLICT, "no_preview_hosts", error)
            }
            PreviewError::BadPort | PreviewError::BadPath => {
                Self::bad_request("invalid_request", error)
            }
        }
    }
}

impl From<FrontendError> for ApiError {
    fn from(error: FrontendError) -> Self {
        let (status, code) = match error {
            FrontendError::Workspace(error) => return error.into(),
            FrontendError::Store(error) => return error.into(),
            FrontendError::NotFound | FrontendError::NoDesktop => {
                (StatusCode::NOT_FOUND, "not_found")
            }
            FrontendError::Promoting => (StatusCode::CONFLICT, "promoting"),
            FrontendError::NotLive => (StatusCode::CONFLICT, "not_live"),
            FrontendError::NeedsPerson => (StatusCode::FORBIDDEN, "insufficient_scope"),
            FrontendError::Mistake(_) => (StatusCode::UNPROCESSABLE_ENTITY, "bad_manifest"),
            FrontendError::Trouble(_) => (StatusCode::BAD_GATEWAY, "not_serving"),
        };
        Self::new(status, code, error)
    }
}

impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::NotConfigured | ModelError::Unsealable => {
                Self::new(StatusCode::CONFLICT, "no_model", error)
            }
            ModelError::NotFound => Self::new(StatusCode::NOT_FOUND, "not_found", error),
            ModelError::Call(_) | ModelError::Unfit(..) => {
                Self::new(StatusCode::BAD_GATEWAY, "model_failed", error)
            }
            ModelError::Store(error) => error.into(),
            ModelError::BadSetting(_) => Self::bad_request("invalid_request", error),
        }
    }
}

impl From<RunError> for ApiError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Workspace(error) => error.into(),
            RunError::Model(error) => error.into(),
            RunError::Store(error) => error.into(),
            RunError::NotFound | RunError::NoThread => {
                Self::new(StatusCode::NOT_FOUND, "not_found", error)
            }
            RunError::BadRequest(_) => Self::bad_request("invalid_request", error),
            RunError::TooMany(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "limit_reached", error)
            }
            RunError::NotListening => Self::new(StatusCode::CONFLICT, "not_listening", error),
            RunError::StillRunning | RunError::CopyBusy => {
                Self::new(StatusCode::CONFLICT, "still_running", error)
            }
            _ => Self::internal(error),
        }
    }
}
