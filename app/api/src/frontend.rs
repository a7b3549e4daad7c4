//! Declared web apps, their releases, and the customised desktop.

use serde::{Deserialize, Serialize};

use crate::{
    Appearance, Check, CheckpointId, Isolation, ModelSettings, ReleaseId, User, Workspace,
    WorkspaceId,
};

/// The name of the frontend that a desktop's workspace declares.
pub const DESKTOP_FRONTEND: &str = "desktop";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FrontendRole {
    /// It follows the working files.
    Dev,
    /// The promoted release, in a sandbox of its own.
    Live,
}

impl FrontendRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dev => "dev",
            Self::Live => "live",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Serving {
    /// The next request starts it.
    #[default]
    Stopped,
    Starting,
    Running,
    Failed {
        reason: String,
        output: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Frontend {
    pub name: String,
    /// False for one that has releases, but has gone from `choir.toml`.
    pub declared: bool,
    pub is_desktop: bool,
    pub pinned: bool,
    pub dev: Serving,
    pub live: Serving,
    /// Newest first.
    pub releases: Vec<Release>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ReleaseStatus {
    Building,
    Verifying,
    /// For the person's approval.
    Waiting,
    Live,
    /// A later one went live. A roll-back can return to it.
    Replaced,
    /// Too old for a roll-back to return to.
    Retired,
    /// It never went live.
    Refused,
    RolledBack,
}

impl ReleaseStatus {
    pub fn is_candidate(self) -> bool {
        matches!(self, Self::Building | Self::Verifying | Self::Waiting)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Building => "Building",
            Self::Verifying => "Verifying",
            Self::Waiting => "Waiting for you",
            Self::Live => "Live",
            Self::Replaced => "Replaced",
            Self::Retired => "Retired",
            Self::Refused => "Refused",
            Self::RolledBack => "Rolled back",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Release {
    pub id: ReleaseId,
    pub workspace_id: WorkspaceId,
    pub frontend: String,
    /// From 1, for each frontend.
    pub number: u32,
    pub checkpoint_id: CheckpointId,
    /// The checkpoint's.
    pub label: String,
    pub status: ReleaseStatus,
    /// Whether it was promoted without verification.
    pub forced: bool,
    /// Why it was refused, or rolled back with nobody asking.
    pub reason: Option<String>,
    /// What it last printed then.
    pub output: String,
    pub checks: Vec<Check>,
    /// The build of Choir that promoted it.
    pub build: String,
    pub created_at: i64,
    pub changed_at: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Promotion {
    /// Go live without verification. It is still rolled back if it fails.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RollBack {
    /// With this, nothing happens unless it is still the live one.
    pub release_id: Option<ReleaseId>,
    /// What a browser saw when it failed to boot.
    pub boot_failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FrontendVisit {
    pub role: FrontendRole,
    /// By default, `/`.
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FrontendLink {
    /// It works once, within five minutes.
    pub url: String,
    /// The release that is live.
    pub release_id: Option<ReleaseId>,
}

/// A frontend in the launcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Pin {
    pub workspace_id: WorkspaceId,
    pub frontend: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct CustomDesktop {
    /// Where its files are.
    pub workspace_id: WorkspaceId,
    /// The workspaces that it can use when it is live. Its own is always one.
    pub granted: Vec<WorkspaceId>,
    /// With none, the built-in desktop is in use.
    pub live: Option<Release>,
    /// The release that was last rolled back with nobody asking, if none has gone live since.
    pub setback: Option<Release>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct DesktopGrants {
    pub granted: Vec<WorkspaceId>,
}

/// All that a desktop needs for its first paint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Session {
    pub user: User,
    /// Follow the events from here.
    pub cursor: i64,
    pub workspaces: Vec<Workspace>,
    pub model: ModelSettings,
    pub isolation: Isolation,
    pub appearance: Appearance,
    pub custom: Option<CustomDesktop>,
    /// Where the built-in desktop is.
    pub origin: String,
}
