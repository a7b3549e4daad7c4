//! A workspace's git repositories, as the person works with them.

use serde::{Deserialize, Serialize};

use crate::{Change, DiffLine, Resolution, WsPath};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitStatus {
    /// If it is false, the rest is empty.
    pub is_repository: bool,
    /// Absent while `HEAD` is detached.
    pub branch: Option<String>,
    /// Absent before the first commit.
    pub commit: Option<String>,
    /// Such as `origin/main`.
    pub upstream: Option<String>,
    /// The remote had deleted it at the last fetch.
    #[serde(default)]
    pub is_upstream_gone: bool,
    /// Commits, as of the last fetch.
    pub ahead: u64,
    pub behind: u64,
    pub operation: Option<GitOperation>,
    #[serde(default)]
    pub stashes: u64,
    /// Conflicts come first.
    pub changes: Vec<GitFile>,
    /// Changed files past the limit, which are not listed.
    pub more_changes: u64,
}

/// What has stopped halfway, as at a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GitOperation {
    Merge,
    Rebase,
    CherryPick,
    Revert,
    Am,
}

/// Its paths are from the top of the workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitFile {
    pub path: String,
    pub encoded_path: WsPath,
    pub moved_from: Option<WsPath>,
    pub staged: Option<Change>,
    pub unstaged: Option<Change>,
    pub is_untracked: bool,
    pub is_conflict: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitGlance {
    /// Absent if the sandbox is stopped, or git did not answer. Its `changes` are only counted.
    pub status: Option<GitStatus>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GitScope {
    /// From the last commit to the files.
    #[default]
    Uncommitted,
    Staged,
    Unstaged,
    /// From where the branch left the default branch, to the files.
    Branch,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitSelection {
    /// By default, every change.
    pub encoded_paths: Option<Vec<WsPath>>,
    /// With one path: only this hunk, as its diff gave it.
    pub hunk: Option<Vec<DiffLine>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewCommit {
    pub message: String,
    /// Files and folders, from the top of the workspace. Without them or `staged`, every change.
    pub paths: Option<Vec<String>>,
    /// Only what is staged.
    #[serde(default)]
    pub staged: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Committed {
    pub commit: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct CommitMessage {
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitBranch {
    pub name: String,
    /// Absent for one of this repository's own.
    pub remote: Option<String>,
    /// Only for `origin`'s default branch: how many of its commits the current one lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_commits: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct BranchChoice {
    pub name: String,
    /// Make it, at the current commit.
    #[serde(default)]
    pub create: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Pushed {
    pub remote: String,
    pub branch: String,
    /// The page that opens a pull request for it, if the forge named one.
    pub request_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitResolutions {
    /// `keep` is the side of `HEAD`, and `undo` is the side that comes in.
    pub resolutions: Vec<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct BranchName {
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitCommit {
    pub id: String,
    pub author: String,
    pub message: String,
    pub committed_at: i64,
    /// A stash's third has the files that were not tracked.
    pub parents: Vec<String>,
    /// Whether a remote has it, as of the last fetch.
    pub is_pushed: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitOrigin {
    /// An ssh address is taken as the same over HTTPS.
    pub url: Option<String>,
    /// It is never given back. Without one, any that was saved for this `url` stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Lines of a file that one commit wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct CommittedLines {
    /// From 1.
    pub line: usize,
    pub count: usize,
    /// All zeros if they are not committed.
    pub commit: String,
    pub author: String,
    pub subject: String,
    pub written_at: i64,
}

impl GitBranch {
    /// As git takes it.
    pub fn full_name(&self) -> String {
        self.remote.as_ref().map_or(self.name.clone(), |remote| format!("{remote}/{}", self.name))
    }
}

impl GitOperation {
    /// As git's command is named.
    pub fn name(self) -> String {
        crate::wire_name(&self)
    }
}

impl GitStatus {
    /// The branch, or else where `HEAD` is.
    pub fn place(&self) -> String {
        let commit = || self.commit.iter().flat_map(|id| id.chars().take(7)).collect::<String>();
        self.branch.clone().unwrap_or_else(|| format!("Detached at {}", commit()))
    }

    pub fn changed_files(&self) -> u64 {
        self.changes.len() as u64 + self.more_changes
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &GitFile> {
        self.changes.iter().filter(|file| file.is_conflict)
    }
}
