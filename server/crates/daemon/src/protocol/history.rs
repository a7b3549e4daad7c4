//! The messages of a checkpoint and of a restore.

use bytes::Bytes;
use choir_api::{SkipReason, WsPath};
use serde::{Deserialize, Serialize};

use super::Stamp;

pub type BlobId = [u8; 20];

/// When to scan everything although the watcher knows what has changed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rescan {
    Never,
    /// For a checkpoint that nobody waits for.
    IfDue,
    Always,
}

#[derive(Serialize, Deserialize)]
pub enum TouchQuery {
    /// A command is about to start. What was touched before it is dropped.
    Begin,
    Report,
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
    /// With no stamp, it must be read.
    File {
        mode: u32,
        stamp: Option<Stamp>,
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
    Skipped(SkipReason),
}

#[derive(Serialize, Deserialize)]
pub enum Fetched {
    Chunk(Bytes),
    /// The stamp is absent if the file could change again without changing it.
    Done {
        stamp: Option<Stamp>,
    },
    Gone,
    Skipped(SkipReason),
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
