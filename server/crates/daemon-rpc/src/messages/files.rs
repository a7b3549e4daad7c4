//! The messages about files.

use bytes::Bytes;
use choir_types::inspect::PathFact;
use choir_types::{FileEntry, SortBy, WsPath};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Evidence {
    /// Of the picture whose caption follows.
    Chunk(Bytes),
    Caption(String),
    Done,
}

#[derive(Serialize, Deserialize)]
pub enum Inspected {
    /// Text, for the fact that follows.
    Chunk(Bytes),
    Fact(PathFact),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Files,
    Home,
}

#[derive(Serialize, Deserialize)]
pub enum Packed {
    /// Of a tar archive.
    Chunk(Bytes),
    LeftOut(String),
    Done,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub entries: Vec<FileEntry>,
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub stamp: Stamp,
}

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
}

impl Stamp {
    /// Without the quotes.
    pub fn etag(&self) -> String {
        format!("{:x}-{:x}-{:x}-{:x}", self.inode, self.size, self.modified_ns, self.changed_ns)
    }

    pub fn from_etag(etag: &str) -> Option<Self> {
        let mut parts = etag.trim_matches('"').split('-').map(|part| u64::from_str_radix(part, 16));
        let mut next = || parts.next()?.ok();
        Some(Self {
            inode: next()?,
            size: next()?,
            modified_ns: next()? as i64,
            changed_ns: next()? as i64,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Upload {
    Chunk(Bytes),
    /// Until this arrives the old file stays whole.
    Commit(Precondition),
    /// The same, but a file that exists is written into, so it keeps its inode and its hard links.
    Overwrite(Precondition),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Precondition {
    None,
    Absent,
    Present,
    EtagIn(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub stamp: Stamp,
    pub created: bool,
}

/// What to put in an archive.
#[derive(Serialize, Deserialize)]
pub enum PackSource {
    Part(Part),
    /// What is at `from` alone, under the name `to`.
    Path {
        from: WsPath,
        to: WsPath,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Browse {
    pub path: WsPath,
    pub sort: SortBy,
    pub descending: bool,
    pub offset: usize,
    pub limit: usize,
}

/// What a mirror did to its files.
#[derive(Serialize, Deserialize)]
pub struct Mirrored {
    /// What it wrote or removed, without what is beneath those. `None` if that is too much to list.
    pub changed: Option<Vec<WsPath>>,
    /// Whether the source has gone unchanged since the daemon started.
    pub was_quiet: bool,
    /// After this, a new file is newer than any of them, even to a tool that counts whole seconds.
    pub settles_in: std::time::Duration,
}
