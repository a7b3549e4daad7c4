//! Checkpoints and diffs.

use serde::{Deserialize, Serialize};

use crate::{CheckpointId, FileChange, RunId, SkipReason};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Diff {
    pub files: Vec<FileDiff>,
    #[serde(default)]
    pub git: Vec<GitChange>,
    /// Changed files past the limit, which are not listed.
    pub more_files: u64,
    /// What history does not hold at this point.
    pub skipped: Vec<Skipped>,
    /// Where the files of each side can be read.
    pub old: Option<Moment>,
    pub new: Option<Moment>,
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
pub struct FileDiff {
    #[serde(flatten)]
    pub file: FileChange,
    /// What lines cannot show: a new mode, a link's target, binary content.
    pub note: Option<String>,
    pub hunks: Vec<Vec<DiffLine>>,
    /// In a thread's diff: the places among `hunks` of those that were undone or rewritten since.
    #[serde(default)]
    pub gone: Vec<usize>,
}

/// A line with both numbers is context. One with only `new` was added; only `old`, removed.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct DiffLine {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: String,
}

impl DiffLine {
    const SHOWN_CHARS: usize = 1000;

    /// A file's line as `text` has it.
    pub fn shown(line: &str) -> String {
        let line = line.trim_end_matches(['\r', '\n']);
        match line.char_indices().nth(Self::SHOWN_CHARS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.into(),
        }
    }

    pub fn is_context(&self) -> bool {
        self.old.is_some() && self.new.is_some()
    }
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
