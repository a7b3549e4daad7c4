//! A workspace's environment, and what a person brings to every one: variables, secrets and dotfiles.

use serde::{Deserialize, Serialize};

use crate::{Declaration, RunId, ServiceStatus, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum EnvironmentStatus {
    None,
    /// What is declared is not what is in use.
    Pending,
    Building,
    Ready,
    /// What is declared failed to build. The earlier environment is still in use.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Environment {
    pub status: EnvironmentStatus,
    pub declared: Option<Declaration>,
    /// Of `declared`.
    pub digest: String,
    pub applied: Option<Declaration>,
    /// A mistake in the file, why the build failed, or why it must be built again.
    pub problem: Option<String>,
    /// Whether there is something to apply, with no mistake in it.
    pub can_apply: bool,
    /// Whether applying it ends the sandbox's terminals and programs.
    pub restarts_sandbox: bool,
    /// Those that applying it is likely to need, and the allowlist lacks.
    pub wanted_presets: Vec<String>,
    /// Of the last build.
    pub run_id: Option<RunId>,
    pub root: Option<BuiltEnvironment>,
    pub services: Vec<ServiceStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ApplyEnvironment {
    /// That of the declaration which was reviewed. If it has changed since, the answer is a 409.
    pub digest: Option<String>,
    /// Pull the image and install the packages anew.
    #[serde(default)]
    pub rebuild: bool,
}

/// A root file system, which all of its user's workspaces with that image and those packages share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct BuiltEnvironment {
    pub id: String,
    pub image: Option<String>,
    pub image_digest: Option<String>,
    pub packages: Vec<String>,
    pub bytes: u64,
    pub created_at: i64,
    /// By a workspace or a snapshot.
    pub in_use: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ServiceLog {
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Variable {
    pub name: String,
    /// With none, it is for all of the user's workspaces.
    pub workspace_id: Option<WorkspaceId>,
    /// Absent for a secret.
    pub value: Option<String>,
    /// Those that a secret is sent to.
    pub hosts: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewVariable {
    pub value: String,
}

/// Has no `Debug`, so that it cannot reach a log by accident.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewSecret {
    pub value: String,
    /// Written as in an allowlist.
    pub hosts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SecretUse {
    pub name: String,
    pub host: String,
}

/// What follows a person into every workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct PersonalSetup {
    pub git_name: String,
    pub git_email: String,
    /// Such as `Europe/Paris`.
    pub time_zone: String,
    /// For every agent.
    pub instructions: String,
    /// A skill is a folder in `.agents/skills`.
    pub dotfiles: Vec<Dotfile>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Dotfile {
    /// Beneath the home folder.
    pub path: String,
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct AgentSignIn {
    /// `claude` or `codex`.
    pub agent: String,
    /// Those that get it. With none, Choir holds no sign-in to that agent.
    pub workspaces: Vec<WorkspaceId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ShareSignIn {
    pub agent: String,
    pub shared: bool,
}
