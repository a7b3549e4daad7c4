//! The one HTTP error. Domains word their own messages; here each gets a status and a code.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use choir_api::{ErrorCode, ErrorDetail, ErrorReply, PathError};
use choir_approvals::ApprovalError;
use choir_auth::AuthError;
use choir_cluster::ClusterError;
use choir_daemon_rpc::{FaultKind, SandboxError};
use choir_environments::EnvironmentError;
use choir_feeds::FeedError;
use choir_frontends::FrontendError;
use choir_git::GitError;
use choir_history::HistoryError;
use choir_models::ModelError;
use choir_previews::PreviewError;
use choir_push::PushError;
use choir_runs::RunError;
use choir_store::StoreError;
use choir_tasks::TaskError;
use choir_workspaces::WorkspaceError;

pub type ApiResult<T> = Result<T, ApiError>;

const MESSAGE_CHARS: usize = 5000;

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    detail: Box<ErrorDetail>,
    /// In seconds.
    retry_after: Option<u64>,
}

impl ApiError {
    pub fn detail(&self) -> &ErrorDetail {
        &self.detail
    }

    pub fn new(status: StatusCode, code: ErrorCode, message: impl ToString) -> Self {
        // It may quote a request, or a daemon.
        let message = message.to_string().chars().take(MESSAGE_CHARS).collect();
        Self {
            status,
            retry_after: None,

            detail: Box::new(ErrorDetail {
                code,
                message,
                conflicts: Vec::new(),
                writers: Vec::new(),
                probes: Vec::new(),
            }),
        }
    }

    pub fn bad_request(code: ErrorCode, message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }

    pub fn too_large(message: &str) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, ErrorCode::TooLarge, message)
    }

    pub fn internal(error: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorCode::Internal, error)
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail.message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        if self.status.is_server_error() && self.detail.code != ErrorCode::HostDown {
            tracing::error!(
                code = choir_api::wire_name(&self.detail.code),
                "{:?}",
                self.detail.message
            );
        }
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let wait = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);

        (self.status, challenge, wait, Json(ErrorReply { error: *self.detail })).into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full => {
                Self::new(StatusCode::INSUFFICIENT_STORAGE, ErrorCode::NoSpace, error)
            }
            _ => Self::internal(error),
        }
    }
}

impl From<ClusterError> for ApiError {
    fn from(error: ClusterError) -> Self {
        let (status, code) = match error {
            ClusterError::Unreachable(_) => (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::HostDown),
            ClusterError::NoRoom => (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::NoWorker),
            ClusterError::Refused(_) => (StatusCode::FORBIDDEN, ErrorCode::Refused),
            ClusterError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<PathError> for ApiError {
    fn from(error: PathError) -> Self {
        Self::bad_request(
            if error == PathError::Escapes {
                ErrorCode::OutsideWorkspace
            } else {
                ErrorCode::InvalidPath
            },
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
                    ..Self::new(StatusCode::TOO_MANY_REQUESTS, ErrorCode::RateLimited, error)
                };
            }
            AuthError::NeedsTouch => (StatusCode::FORBIDDEN, ErrorCode::TouchRequired),
            AuthError::NotAdmin => (StatusCode::FORBIDDEN, ErrorCode::NotAdmin),
            AuthError::Disabled => (StatusCode::FORBIDDEN, ErrorCode::Disabled),
            AuthError::WrongCode => (StatusCode::FORBIDDEN, ErrorCode::WrongCode),
            AuthError::DeadRecovery => (StatusCode::FORBIDDEN, ErrorCode::NoRecovery),
            AuthError::Unproved => (StatusCode::FORBIDDEN, ErrorCode::Unproved),
            AuthError::Service(_) => (StatusCode::BAD_GATEWAY, ErrorCode::ServiceFailed),
            AuthError::DeadLink => (StatusCode::FORBIDDEN, ErrorCode::LinkExpired),
            AuthError::DeadCeremony => (StatusCode::UNAUTHORIZED, ErrorCode::CeremonyExpired),
            AuthError::UnknownPasskey => (StatusCode::UNAUTHORIZED, ErrorCode::UnknownPasskey),
            AuthError::Refused(_) => (StatusCode::UNAUTHORIZED, ErrorCode::PasskeyRefused),
            AuthError::DuplicatePasskey | AuthError::NameTaken(_) => {
                (StatusCode::CONFLICT, ErrorCode::Exists)
            }
            AuthError::LastPasskey => (StatusCode::CONFLICT, ErrorCode::LastPasskey),
            AuthError::NotFound | AuthError::NoSuchUser(_) => {
                (StatusCode::NOT_FOUND, ErrorCode::NotFound)
            }
            AuthError::BadScope | AuthError::BadRequest(_) | AuthError::BadName(_) => {
                (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest)
            }
            AuthError::BadOrigin { .. } => return Self::internal(error),
            AuthError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<TaskError> for ApiError {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::Run(error) => error.into(),
            TaskError::Git(error) => error.into(),
            TaskError::Personal(error) => error.into(),
            TaskError::NotFound => Self::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, error),
            TaskError::NoBot => Self::new(StatusCode::CONFLICT, ErrorCode::NoBot, error),
            TaskError::Refused(_) => Self::bad_request(ErrorCode::InvalidRequest, error),
            TaskError::Service(_) => {
                Self::new(StatusCode::BAD_GATEWAY, ErrorCode::ServiceFailed, error)
            }
        }
    }
}

impl From<FeedError> for ApiError {
    fn from(error: FeedError) -> Self {
        let (status, code) = match error {
            FeedError::NotFound(_) => (StatusCode::NOT_FOUND, ErrorCode::NotFound),
            FeedError::BadRequest(_) => (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest),
            FeedError::BadFeed(_) => (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::BadFeed),
            FeedError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<PushError> for ApiError {
    fn from(error: PushError) -> Self {
        match error {
            PushError::BadRequest(_) => Self::bad_request(ErrorCode::InvalidRequest, error),
            PushError::Store(error) => error.into(),
        }
    }
}

impl From<ApprovalError> for ApiError {
    fn from(error: ApprovalError) -> Self {
        let (status, code) = match error {
            ApprovalError::NotFound => (StatusCode::NOT_FOUND, ErrorCode::NotFound),
            ApprovalError::Settled => (StatusCode::CONFLICT, ErrorCode::AlreadySettled),
            ApprovalError::NotForActions => (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest),
            ApprovalError::NeedsPasskey => (StatusCode::FORBIDDEN, ErrorCode::PasskeyRequired),
            ApprovalError::Store(error) => return error.into(),
        };
        Self::new(status, code, error)
    }
}

impl From<SandboxError> for ApiError {
    fn from(error: SandboxError) -> Self {
        let (status, code) = match &error {
            SandboxError::Start(_) => {
                (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::SandboxUnavailable)
            }
            SandboxError::Service(_) => (StatusCode::BAD_GATEWAY, ErrorCode::ServiceFailed),
            SandboxError::Busy => (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::SandboxBusy),
            SandboxError::Lost | SandboxError::Protocol(_) => {
                (StatusCode::BAD_GATEWAY, ErrorCode::SandboxLost)
            }
            SandboxError::Unresponsive(_) => {
                (StatusCode::GATEWAY_TIMEOUT, ErrorCode::SandboxUnresponsive)
            }
            SandboxError::Fault(fault) => match fault.kind {
                FaultKind::NotFound => (StatusCode::NOT_FOUND, ErrorCode::NotFound),
                FaultKind::Escapes => (StatusCode::FORBIDDEN, ErrorCode::OutsideWorkspace),
                FaultKind::Denied => (StatusCode::FORBIDDEN, ErrorCode::PermissionDenied),
                FaultKind::WrongKind => (StatusCode::CONFLICT, ErrorCode::WrongKind),
                FaultKind::Exists => (StatusCode::CONFLICT, ErrorCode::Exists),
                FaultKind::Limit => (StatusCode::CONFLICT, ErrorCode::LimitReached),
                FaultKind::Stale => (StatusCode::PRECONDITION_FAILED, ErrorCode::Stale),
                FaultKind::Invalid => (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest),
                FaultKind::NoSpace => (StatusCode::INSUFFICIENT_STORAGE, ErrorCode::NoSpace),
                FaultKind::Io => (StatusCode::BAD_GATEWAY, ErrorCode::SandboxIo),
            },
        };
        Self::new(status, code, error)
    }
}

impl From<EnvironmentError> for ApiError {
    fn from(error: EnvironmentError) -> Self {
        match error {
            EnvironmentError::Store(error) => error.into(),
            EnvironmentError::NotFound => {
                Self::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, error)
            }
            EnvironmentError::Invalid(_) => {
                Self::new(StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest, error)
            }
        }
    }
}

impl From<WorkspaceError> for ApiError {
    fn from(error: WorkspaceError) -> Self {
        let (status, code) = match error {
            WorkspaceError::Sandbox(error) => return error.into(),
            WorkspaceError::BadPath(error) => return error.into(),
            WorkspaceError::Cluster(error) => return error.into(),
            WorkspaceError::Elsewhere(_) => (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::HostDown),
            WorkspaceError::Moving => (StatusCode::SERVICE_UNAVAILABLE, ErrorCode::Moving),
            WorkspaceError::NotMoved(_) => return Self::internal(error),
            WorkspaceError::Store(error) => return error.into(),
            WorkspaceError::History(HistoryError::Full) => {
                (StatusCode::INSUFFICIENT_STORAGE, ErrorCode::NoSpace)
            }
            WorkspaceError::History(HistoryError::TooManyFiles(_)) => {
                (StatusCode::CONFLICT, ErrorCode::LimitReached)
            }
            WorkspaceError::History(HistoryError::Unencodable { .. }) => {
                (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest)
            }
            WorkspaceError::History(_) => return Self::internal(error),
            WorkspaceError::NotFound(_) => (StatusCode::NOT_FOUND, ErrorCode::NotFound),
            WorkspaceError::TooMany(..)
            | WorkspaceError::TooManyStages(_)
            | WorkspaceError::TooManyRunning(_) => (StatusCode::CONFLICT, ErrorCode::LimitReached),
            WorkspaceError::CloneFailed(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::CloneFailed)
            }
            WorkspaceError::Snapshot(..) => (StatusCode::INSUFFICIENT_STORAGE, ErrorCode::NoSpace),
            WorkspaceError::Environment(error) => return error.into(),
            WorkspaceError::BadManifest(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::BadManifest)
            }
            WorkspaceError::DeclarationChanged | WorkspaceError::HunkChanged => {
                (StatusCode::CONFLICT, ErrorCode::Stale)
            }
            WorkspaceError::NotBuiltHere | WorkspaceError::BuildFailed(_) => {
                (StatusCode::CONFLICT, ErrorCode::NotBuilt)
            }
            WorkspaceError::Overlaps(_) => (StatusCode::CONFLICT, ErrorCode::Exists),
            WorkspaceError::Conflicts(_) => (StatusCode::CONFLICT, ErrorCode::Conflict),
            WorkspaceError::InUse(_) => (StatusCode::CONFLICT, ErrorCode::InUse),
            WorkspaceError::Unmerged(_) => (StatusCode::CONFLICT, ErrorCode::UnmergedCopies),
            WorkspaceError::Stopped => (StatusCode::CONFLICT, ErrorCode::Stopped),
            WorkspaceError::CopyKept(_) => (StatusCode::CONFLICT, ErrorCode::CopyKept),
            WorkspaceError::Thinned => (StatusCode::GONE, ErrorCode::Thinned),
            WorkspaceError::KeepsChanging | WorkspaceError::TooBusyToCopy => {
                (StatusCode::CONFLICT, ErrorCode::KeepsChanging)
            }
            WorkspaceError::BadCommand(_)
            | WorkspaceError::BadRequest(_)
            | WorkspaceError::BadName(_) => (StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest),
        };
        let mut reply = Self::new(status, code, &error);
        match error {
            WorkspaceError::Conflicts(conflicts) => reply.detail.conflicts = conflicts,
            WorkspaceError::InUse(writers) => reply.detail.writers = writers,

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
                Self::new(StatusCode::CONFLICT, ErrorCode::NoPreviewHosts, error)
            }
            PreviewError::BadPort | PreviewError::BadPath => {
                Self::bad_request(ErrorCode::InvalidRequest, error)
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
                (StatusCode::NOT_FOUND, ErrorCode::NotFound)
            }
            FrontendError::Promoting => (StatusCode::CONFLICT, ErrorCode::Promoting),
            FrontendError::NotLive => (StatusCode::CONFLICT, ErrorCode::NotLive),
            FrontendError::NeedsPerson => (StatusCode::FORBIDDEN, ErrorCode::InsufficientScope),
            FrontendError::Manifest(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, ErrorCode::BadManifest)
            }
            FrontendError::NotServing(_) => (StatusCode::BAD_GATEWAY, ErrorCode::NotServing),
        };
        Self::new(status, code, error)
    }
}

impl From<GitError> for ApiError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::Workspace(error) => error.into(),
            GitError::Model(error) => error.into(),
            GitError::BadRequest(_) => Self::bad_request(ErrorCode::InvalidRequest, error),
            GitError::Refused(_) => Self::new(StatusCode::CONFLICT, ErrorCode::GitRefused, error),
            GitError::Unmerged(_) => {
                Self::new(StatusCode::CONFLICT, ErrorCode::UnmergedBranch, error)
            }
            GitError::Stale => Self::new(StatusCode::CONFLICT, ErrorCode::Stale, error),
        }
    }
}

impl From<ModelError> for ApiError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::NotConfigured | ModelError::Unsealable => {
                Self::new(StatusCode::CONFLICT, ErrorCode::NoModel, error)
            }
            ModelError::NotFound => Self::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, error),
            ModelError::Call(_) | ModelError::Unfit(..) => {
                Self::new(StatusCode::BAD_GATEWAY, ErrorCode::ModelFailed, error)
            }
            ModelError::Store(error) => error.into(),
            ModelError::BadSetting(_) => Self::bad_request(ErrorCode::InvalidRequest, error),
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
                Self::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, error)
            }
            RunError::BadRequest(_) => Self::bad_request(ErrorCode::InvalidRequest, error),
            RunError::TooMany(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, ErrorCode::LimitReached, error)
            }
            RunError::MergeBreaks(ref probes) => {
                let mut reply = Self::new(StatusCode::CONFLICT, ErrorCode::MergedTreeFails, &error);
                reply.detail.probes.clone_from(probes);
                reply
            }
            RunError::NotListening => {
                Self::new(StatusCode::CONFLICT, ErrorCode::NotListening, error)
            }
            RunError::StillRunning | RunError::CopyBusy => {
                Self::new(StatusCode::CONFLICT, ErrorCode::StillRunning, error)
            }
            _ => Self::internal(error),
        }
    }
}
