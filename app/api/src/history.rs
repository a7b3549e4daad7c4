//! Checkpoints, and who wrote what.

use serde::{Deserialize, Serialize};

use crate::{CheckpointId, RunId, SkipReason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AuthorKind {
    /// A save, upload, delete or command of the person's own.
    User,
    Agent,
    /// A shell that the person typed into.
    Terminal,
    /// A program on the person's own machine, through WebDAV.
    Drive,
    /// A restore or an undo.
    Restore,
    /// A run wrote while the person's own commands could have too.
    Mixed,
    /// Nothing known was active: a background process, or the host in a linked folder.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Author {
    pub kind: AuthorKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Checkpoint {
    pub id: CheckpointId,
    pub label: String,
    /// Whether a person chose the label.
    pub named: bool,
    pub author: Author,
    pub run_id: Option<RunId>,
    /// Of an agent's run.
    pub turn: Option<u32>,
    pub files_changed: u64,
    #[serde(default)]
    pub git: Vec<GitChange>,
    pub created_at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewCheckpoint {
    pub label: Option<String>,
}

/// Something that happened to a git repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct GitChange {
    /// Its folder. Empty for the workspace's own.
    pub repository: String,
    /// Such as "main moved back 2 commits".
    pub summary: String,
}

impl std::fmt::Display for GitChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.repository.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.repository, self.summary)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Moment {
    pub checkpoint_id: CheckpointId,
    /// Just before that checkpoint's change.
    pub before: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct HistoryUsage {
    pub bytes: u64,
    pub budget_bytes: u64,
    pub checkpoints: u64,
    pub named: u64,
    pub thinned: u64,
    /// What is not protected now.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Skipped {
    pub path: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Fork {
    /// By default, that of the workspace that it comes from.
    pub name: Option<String>,
}

/// Who wrote each line of a file, as of the newest checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Blame {
    /// With line feeds alone. Empty if history does not hold it as text.
    pub text: String,
    /// For each line, a place in `origins`. Absent where history no longer tells.
    pub lines: Vec<Option<usize>>,
    pub origins: Vec<LineOrigin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct LineOrigin {
    pub checkpoint: Checkpoint,
    /// Of the thread that the checkpoint's run is in.
    pub thread_title: Option<String>,
}
