//! What was done to a file, and why history may not hold one.

use serde::{Deserialize, Serialize};

use crate::WsPath;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FileChange {
    pub path: String,
    pub encoded_path: WsPath,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Cache,
    Ignored,
    TooLarge,
    TooDeep,
    Unreadable,
    Special,
    Busy,
    NoRoom,
    /// Any run may have changed it.
    Unwatched,
}

impl SkipReason {
    /// A cache can be made again, and a pipe holds nothing.
    pub fn may_hold_work(self) -> bool {
        !matches!(self, Self::Cache | Self::Special)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Cache => "a cache that can be rebuilt",
            Self::Ignored => "listed in .choirignore",
            Self::TooLarge => "over the size limit",
            Self::TooDeep => "nested past the path limit",
            Self::Unreadable => "not readable",
            Self::Special => "a pipe, socket or device",
            Self::Busy => "rewritten too often to be kept",
            Self::Unwatched => "listed in .choirignore, and too large to be watched",
            Self::NoRoom => "too large for the free disk space",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TouchKind {
    Read,
    Written,
    Made,
    Removed,
    /// Too many files beneath this folder were read to list them.
    Swept,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Touch {
    pub encoded_path: WsPath,
    pub kind: TouchKind,
    /// First and last, from 1. Empty if they are not known.
    pub lines: Vec<(u32, u32)>,
}

impl Touch {
    pub fn new(encoded_path: WsPath, kind: TouchKind) -> Self {
        Self { encoded_path, kind, lines: Vec::new() }
    }
}
