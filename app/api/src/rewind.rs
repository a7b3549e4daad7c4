//! Restore and undo.

use serde::{Deserialize, Serialize};

use crate::{CheckpointId, FileChange, Skipped, WsPath};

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
}

/// What a restore or an undo did, or would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Rewound {
    /// The checkpoint of what was replaced. Restore it to take this back.
    pub before: CheckpointId,
    pub files: Vec<FileChange>,
    /// Left as they are, because no checkpoint holds what is there now.
    pub kept: Vec<Skipped>,
    /// Whether the change being undone may include the person's own work.
    pub mixed: bool,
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
    Text(String),
}
