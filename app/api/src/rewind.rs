//! Restore and undo.

use serde::{Deserialize, Serialize};

use crate::{CheckpointId, FileChange, GitChange, Skipped, Writer, WsPath};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct RewindRequest {
    /// Report what would change, and write nothing.
    pub dry_run: bool,
    /// Change only these files and folders.
    pub paths: Option<Vec<WsPath>>,
    /// Of a run, undo only this turn.
    pub turn: Option<u32>,
    pub resolutions: Vec<Resolution>,
    /// Whether branches, tags, `HEAD`, stashes, the index, config and hooks go back too. By default
    /// they do in an undo, and in a restore only if nothing but restores and undos came since.
    pub git: Option<bool>,
    /// The `pid`s of those writers that may be stopped.
    pub stop: Vec<u32>,
    /// Of a merge: do not run the verifiers on the merged files.
    pub force: bool,
}

/// What a restore or an undo did, or would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Rewound {
    /// The checkpoint of what was replaced. Restore it to take this back.
    pub before: CheckpointId,
    pub files: Vec<FileChange>,
    #[serde(default)]
    pub git: Vec<GitChange>,
    /// What was not done to repositories, though it would take that to go back exactly.
    #[serde(default)]
    pub git_kept: Vec<GitChange>,
    /// Left as they are, because history does not hold them.
    pub kept: Vec<Skipped>,
    /// Of a merge: what comes though history does not hold it, and so stays if that is undone.
    #[serde(default)]
    pub carried: Vec<FileChange>,
    /// In a dry run, the processes that must be stopped first.
    #[serde(default)]
    pub writers: Vec<Writer>,
    /// Whether the change being undone may include the person's own work.
    pub mixed: bool,
    /// Of a merge: the files that were read in the copy, and have since changed in the original.
    #[serde(default)]
    pub stale_reads: Vec<String>,
    /// Of a merge: why the verifiers could not vouch for the merged files.
    #[serde(default)]
    pub unverified: Option<String>,
}

impl Rewound {
    pub fn changes_nothing(&self) -> bool {
        self.files.is_empty() && self.git.is_empty() && self.carried.is_empty()
    }

    /// What it could not put back, caches aside.
    pub fn unreversed(&self) -> impl Iterator<Item = &Skipped> {
        self.kept.iter().filter(|one| one.reason.may_hold_work())
    }
}

/// What a copy holds that its original does not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct UnmergedCopy {
    pub workspace: crate::Workspace,
    pub files: Vec<FileChange>,
    /// Changed files past the limit, which are not listed.
    pub more_files: u64,
    pub git: Vec<GitChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Conflict {
    pub path: String,
    pub encoded_path: WsPath,
    pub reason: String,
    /// Names what is there now. A resolution that gives another is passed over.
    pub version: String,
    /// For text of a modest size: the file as each choice would leave it.
    pub kept_text: Option<String>,
    pub undone_text: Option<String>,
    /// Where the choice `both` would put the other version. Absent if there is no such choice.
    #[serde(default)]
    pub other_path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Resolution {
    pub encoded_path: WsPath,
    pub version: String,
    pub choice: Settlement,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    /// Where they clash, the later change stays.
    Keep,
    Undo,
    /// The file stays as it is, and the other version is put beside it.
    Both,
    Text(String),
}
