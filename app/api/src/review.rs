//! What a person does to a diff as they review it.

use serde::{Deserialize, Serialize};

use crate::{DiffLine, Moment, WsPath};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct LineComment {
    pub path: String,
    /// From 1.
    pub line: usize,
    pub text: String,
    /// The line as the person saw it. By default it is read from the file.
    pub quote: Option<String>,
    /// Whether the change removed that line. `line` is then its number before, and `quote` is needed.
    #[serde(default)]
    pub is_removed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct HunkUndo {
    pub encoded_path: WsPath,
    /// As a diff gave it.
    pub hunk: Vec<DiffLine>,
    /// That diff's `old`.
    pub old: Moment,
}
