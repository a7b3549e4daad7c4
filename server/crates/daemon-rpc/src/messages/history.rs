//! The messages of a checkpoint and of a restore.

use bytes::Bytes;
use choir_types::{SkipReason, WsPath};
use serde::{Deserialize, Serialize};

use super::Stamp;

pub type BlobId = [u8; 20];

/// How often a file that is being written is read, before it is taken as it is.
pub const READS: usize = 3;
pub const SQLITE_MAGIC: &[u8; 16] = b"SQLite format 3\0";

/// When to scan everything although the watcher knows what has changed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rescan {
    Never,
    /// For a checkpoint that nobody waits for.
    IfDue,
    /// Only the ignored folders, which are not watched.
    Ignored,
    Always,
}

#[derive(Serialize, Deserialize)]
pub enum TouchQuery {
    /// A command is about to start. What was touched before it is dropped.
    Begin,
    Report,
}

#[derive(Serialize, Deserialize)]
pub enum ScanEvent {
    /// Parents come first.
    Batch(Vec<Scanned>),
    Done {
        /// Whether it covered everything.
        is_whole: bool,
        /// Whether it can be relied on.
        is_sure: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Scanned {
    /// 0 for what is directly in the workspace.
    pub depth: u16,
    pub name: Bytes,
    pub found: Found,
}

#[derive(Serialize, Deserialize)]
pub enum Found {
    File {
        mode: u32,
        stamp: Stamp,
        /// If so, it must be read whatever its stamp.
        is_marked: bool,
        /// Whether it has other hard links. Each scan tells of all such files.
        is_linked: bool,
    },
    Link {
        target: Bytes,
    },
    /// Unless it `is_whole`, only what may have changed in it follows.
    Folder {
        mode: u32,
        is_whole: bool,
    },
    Gone,
    Skipped(Unheld),
}

/// What is known of something that history does not hold. Zero stands for unknown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unheld {
    pub reason: SkipReason,
    /// Stays the same when it is moved.
    pub identity: u64,
    /// Changes with its size and time, or with those of what is in it. A cache has none.
    pub version: u64,
}

impl Unheld {
    pub fn new(reason: SkipReason) -> Self {
        Self { reason, identity: 0, version: 0 }
    }

    pub fn of_file(reason: SkipReason, stamp: Stamp) -> Self {
        let facts = [stamp.size.to_be_bytes(), stamp.modified_ns.to_be_bytes()];
        Self { version: crate::chunks::fingerprint(facts.as_flattened()), ..Self::new(reason) }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Fetched {
    /// Of a file that is not cut into chunks.
    Piece(Bytes),
    /// The next chunks of a large file, each with its length. It ends a batch. The host answers with
    /// whether it wants each, or with `None` to pass over the file.
    Offer(Vec<(BlobId, u32)>),
    /// One that was wanted.
    Chunk(Bytes),
    /// The file changed meanwhile, and is sent anew.
    Again,
    /// The stamp is absent if the file could change again without changing it.
    Done {
        stamp: Option<Stamp>,
    },
    Database,
    Gone,
    Skipped(SkipReason),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DatabaseState {
    pub stamp: Stamp,
    /// Empty if it has no write-ahead log. It changes when the log starts again.
    pub log_header: Vec<u8>,
}

/// One step of a restore. It replaces or removes only the content named by `expect`, which a
/// checkpoint holds.
#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Content for the `PutFile` that follows.
    Chunk(Bytes),
    PutFile {
        path: WsPath,
        mode: u32,
        expect: Option<BlobId>,
        /// Dates it before every other file.
        is_backdated: bool,
    },
    /// Another name for the file at `to`.
    PutHardLink {
        path: WsPath,
        to: WsPath,
        expect: Option<BlobId>,
    },
    /// Only if nothing is at `to`.
    Move {
        from: WsPath,
        to: WsPath,
    },
    PutLink {
        path: WsPath,
        target: Bytes,
        expect: Option<BlobId>,
    },
    Remove {
        path: WsPath,
        expect: BlobId,
    },
    MakeFolder(WsPath),
    /// Only if it is empty.
    RemoveFolder(WsPath),
    SetMode {
        path: WsPath,
        mode: u32,
    },
    Finish,
}
