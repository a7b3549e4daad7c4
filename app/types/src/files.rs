//! Browsing, moving, trashing, finding and uploading files.

use serde::{Deserialize, Serialize};

use crate::WsPath;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Dir,
    Symlink,
    /// A pipe, socket or device.
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FileEntry {
    /// As text. Bytes that are not UTF-8 show as U+FFFD.
    pub name: String,
    /// The exact path, ready for a URL.
    pub encoded_path: WsPath,
    pub kind: FileKind,
    pub size: u64,
    pub modified_at: i64,
    /// A folder, or a link to one in the workspace.
    pub opens_as_folder: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SortBy {
    /// In any case, with numbers in their order.
    #[default]
    Name,
    Size,
    Modified,
}

/// A part of a sorted folder. Folders come first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Folder {
    pub items: Vec<FileEntry>,
    pub total: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Paths {
    pub paths: Vec<WsPath>,
}

/// All or none. Nothing is replaced: a copy takes a free name, and a move fails if one is taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Transfer {
    pub paths: Vec<WsPath>,
    pub into: WsPath,
    #[serde(default)]
    pub copy: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Trashed {
    pub id: String,
    /// Where it was.
    pub encoded_path: WsPath,
    pub is_folder: bool,
    pub trashed_at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct TrashedIds {
    pub ids: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Hit {
    pub encoded_path: WsPath,
    pub is_folder: bool,
    /// For a search of contents.
    pub line: Option<u64>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Hits {
    pub items: Vec<Hit>,
    /// Whether the search stopped at its limit.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct UploadState {
    pub id: String,
    pub offset: u64,
    pub length: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Placed {
    /// The id of a finished upload. With none, a folder is made.
    pub upload: Option<String>,
    pub encoded_path: WsPath,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Placing {
    pub items: Vec<Placed>,
    #[serde(default)]
    pub replace: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Tags {
    pub title: Option<String>,
    pub artist: Option<String>,
    pub album: Option<String>,
}
