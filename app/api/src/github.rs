//! The person's own GitHub account, and a thread's pull request.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitHubConnection {
    /// Of the GitHub that this server uses.
    pub url: String,
    /// Absent while no account is connected.
    pub login: Option<String>,
}

/// Has no `Debug`, so that the token cannot reach a log by accident.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitHubToken {
    pub token: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitHubRepository {
    /// `owner/name`.
    pub name: String,
    pub clone_url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ThreadPull {
    /// `owner/name`, if the workspace was cloned from GitHub.
    pub repository: Option<String>,
    pub is_connected: bool,
    pub pull_request: Option<crate::PullRequest>,
    pub state: PullState,
    /// Of its newest commit.
    pub checks: Vec<PullCheck>,
    /// Those that the agent has not been given.
    pub comments: Vec<PullComment>,
    /// Why GitHub did not tell all of that.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum PullState {
    #[default]
    Unknown,
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PullCheck {
    pub name: String,
    /// Absent while it runs.
    pub passed: Option<bool>,
    pub summary: String,
    /// Its job in GitHub Actions, which has a log.
    pub job: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PullComment {
    pub id: String,
    pub author: String,
    /// Such as `src/a.js:12`.
    pub place: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Publication {
    /// Of the commit, and of the pull request and its branch if they are new.
    pub title: String,
    /// Which of its files to commit, whole. By default, those with `has_own_edits`.
    pub encoded_paths: Option<Vec<crate::WsPath>>,
}

/// A file that a thread changed, and that has changes which are not committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PullFile {
    pub path: String,
    pub encoded_path: crate::WsPath,
    /// Whether any of those changes are the thread's.
    pub has_own_edits: bool,
    /// The first few lines of the rest, each after its sign.
    pub other_edits: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PullFeedback {
    /// Anyone may comment, so only those that the person has read are given.
    #[serde(default)]
    pub comment_ids: Vec<String>,
}
