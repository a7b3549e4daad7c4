//! A checkpoint's tree of names, and what a run did to it.

use serde::{Deserialize, Serialize};

use crate::WsPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Outline {
    /// Each folder comes before what is in it.
    pub entries: Vec<OutlineEntry>,
    /// Whether it stopped at its limit.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct OutlineEntry {
    /// 0 for what is directly in the folder that was asked for.
    pub depth: u16,
    pub name: WsPath,
    pub kind: NodeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    File,
    Link,
    Folder,
    /// A cache, or a repository's own data.
    Folded,
    /// History does not hold it.
    Skipped,
    /// It was there in the checkpoint given as `from`.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RecentChange {
    pub encoded_path: WsPath,
    pub changed_at: i64,
}
