//! The requests of a file manager.

use choir_api::{Placing, SortBy, Transfer, WsPath};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum ManageRequest {
    /// Replies with a [`Folder`](choir_api::Folder).
    Browse(Browse),
    /// Replies with [`Hits`](choir_api::Hits).
    Find {
        text: String,
        path: WsPath,
        in_contents: bool,
    },
    /// Replies with where the file that was here is now, if that can be found.
    FindMoved(WsPath, super::Stamp),
    Transfer(Transfer),
    Delete(Vec<WsPath>),
    /// Replies with their ids in the trash.
    Trash(Vec<WsPath>),
    /// Replies with the newest [`Trashed`](choir_api::Trashed).
    ListTrash,
    Untrash(Vec<String>),
    /// With no ids, all of it.
    Purge(Option<Vec<String>>),
    /// Replies with [`Packed`](super::Packed) messages.
    Zip(Vec<WsPath>),
    /// Replies with [`Tags`](choir_api::Tags).
    Tags(WsPath),
    /// Each replies with an [`UploadState`](choir_api::UploadState).
    BeginUpload {
        id: String,
        length: u64,
    },
    UploadState(String),
    /// It then takes chunks and an empty one, and replies with another.
    AppendUpload(String),
    DropUpload(String),
    /// Replies with the paths that were taken, and so left alone.
    Place(Placing),
}

#[derive(Serialize, Deserialize)]
pub struct Browse {
    pub path: WsPath,
    pub sort: SortBy,
    pub descending: bool,
    pub offset: usize,
    pub limit: usize,
}
