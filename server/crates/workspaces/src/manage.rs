//! What the Files app does. Each change, however many files it has, is one entry in history.

use std::sync::Arc;

use bytes::Bytes;
use choir_api::{
    Folder, Hits, Placing, Tags, Transfer, Trashed, UploadState, WsPath, limits, plural,
};
use choir_daemon::channel::CHUNK_BYTES;
use choir_daemon::protocol::{Browse, FileRequest, ManageRequest, Packed, Request, Stamp};
use choir_sandbox::{Exchange, Sandbox};
use choir_store::new_id;
use futures::Stream;
use serde::de::DeserializeOwned;

use crate::committing::Caption;
use crate::{Result, Workspace, WorkspaceError};

/// Keeps a request, and a reply that names its paths, inside one frame.
const PATHS_BYTES: usize = 900_000;

/// More bytes for an upload.
pub struct Appending {
    pub state: UploadState,
    exchange: Exchange,
}

async fn open(sandbox: &Sandbox, request: ManageRequest) -> Result<Exchange> {
    Ok(sandbox.open(Request::Files(FileRequest::Manage(request))).await?)
}

/// "a.txt", or "3 items".
fn named<'a>(paths: impl ExactSizeIterator<Item = &'a WsPath> + Clone) -> Result<String> {
    if paths.clone().map(|path| path.encoded().len() + 50).sum::<usize>() > PATHS_BYTES {
        return Err(WorkspaceError::BadRequest(
            "That is too many paths for one request. Do it in parts.".into(),
        ));
    }
    Ok(paths
        .clone()
        .next()
        .filter(|_| paths.len() == 1)
        .map_or(plural(paths.len(), "item"), WsPath::to_string))
}

impl Workspace {
    pub async fn browse(self: &Arc<Self>, browse: Browse) -> Result<Folder> {
        self.look(ManageRequest::Browse(browse)).await
    }

    pub async fn find(
        self: &Arc<Self>,
        text: String,
        path: WsPath,
        in_contents: bool,
    ) -> Result<Hits> {
        if text.len() > limits::PATH_BYTES || text.contains('\n') {
            return Err(WorkspaceError::BadRequest(
                "A search is one line of at most 4,000 bytes.".into(),
            ));
        } else if text.trim().is_empty() {
            return Ok(Hits::default());
        }
        self.look(ManageRequest::Find { text, path, in_contents }).await
    }

    /// Where the file that was at `from`, with that ETag, has been moved to.
    pub async fn find_moved(self: &Arc<Self>, from: WsPath, etag: &str) -> Result<Option<WsPath>> {
        let unfit = || WorkspaceError::BadRequest("`etag` must be the file's last ETag.".into());
        self.look(ManageRequest::FindMoved(from, Stamp::from_etag(etag).ok_or_else(unfit)?)).await
    }

    pub async fn tags(self: &Arc<Self>, path: WsPath) -> Result<Tags> {
        self.look(ManageRequest::Tags(path)).await
    }

    pub async fn transfer(self: &Arc<Self>, transfer: Transfer) -> Result<()> {
        let into = if transfer.into.is_root() {
            "the top folder".into()
        } else {
            transfer.into.to_string()
        };
        let label = format!(
            "{} {} to {into}",
            if transfer.copy { "Copied" } else { "Moved" },
            named(transfer.paths.iter())?
        );
        self.manage(&label, ManageRequest::Transfer(transfer)).await
    }

    pub async fn delete(self: &Arc<Self>, paths: Vec<WsPath>) -> Result<()> {
        self.manage(&format!("Deleted {}", named(paths.iter())?), ManageRequest::Delete(paths))
            .await
    }

    pub async fn trash(self: &Arc<Self>, paths: Vec<WsPath>) -> Result<Vec<String>> {
        self.manage(
            &format!("Moved {} to the trash", named(paths.iter())?),
            ManageRequest::Trash(paths),
        )
        .await
    }

    pub async fn trashed(self: &Arc<Self>) -> Result<Vec<Trashed>> {
        self.look(ManageRequest::ListTrash).await
    }

    pub async fn untrash(self: &Arc<Self>, ids: Vec<String>) -> Result<()> {
        self.manage(
            &format!("Took {} from the trash", plural(ids.len(), "item")),
            ManageRequest::Untrash(ids),
        )
        .await
    }

    pub async fn purge(self: &Arc<Self>, ids: Option<Vec<String>>) -> Result<()> {
        self.look(ManageRequest::Purge(ids)).await
    }

    /// A path that is missing is an error here, before any byte is sent.
    pub async fn zip(
        self: &Arc<Self>,
        paths: Vec<WsPath>,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        let mut replies = open(&*self.sandbox().await?, ManageRequest::Zip(paths)).await?.replies;
        let first: Packed = replies.next().await?;
        Ok(futures::stream::try_unfold((Some(first), replies), |(first, mut replies)| async move {
            let packed = if let Some(first) = first { first } else { replies.next().await? };
            Ok(if let Packed::Chunk(chunk) = packed {
                Some((chunk, (None, replies)))
            } else {
                None
            })
        }))
    }

    pub async fn begin_upload(self: &Arc<Self>, length: u64) -> Result<UploadState> {
        self.look(ManageRequest::BeginUpload { id: new_id(), length }).await
    }

    pub async fn upload_state(self: &Arc<Self>, id: String) -> Result<UploadState> {
        self.look(ManageRequest::UploadState(id)).await
    }

    pub async fn drop_upload(self: &Arc<Self>, id: String) -> Result<UploadState> {
        self.look(ManageRequest::DropUpload(id)).await
    }

    pub async fn append_upload(self: &Arc<Self>, id: String) -> Result<Appending> {
        let mut exchange = open(&*self.sandbox().await?, ManageRequest::AppendUpload(id)).await?;
        Ok(Appending { state: exchange.replies.next().await?, exchange })
    }

    /// Returns the paths that were taken, whose uploads still wait.
    pub async fn place(self: &Arc<Self>, placing: Placing) -> Result<Vec<WsPath>> {
        let label =
            format!("Uploaded {}", named(placing.items.iter().map(|item| &item.encoded_path))?);
        self.manage(&label, ManageRequest::Place(placing)).await
    }

    async fn look<T: DeserializeOwned>(self: &Arc<Self>, request: ManageRequest) -> Result<T> {
        Ok(open(&*self.sandbox().await?, request).await?.replies.next().await?)
    }

    /// What was done before a failure is the person's too, so it is recorded either way.
    async fn manage<T: DeserializeOwned>(
        self: &Arc<Self>,
        label: &str,
        request: ManageRequest,
    ) -> Result<T> {
        let paths = match &request {
            ManageRequest::Delete(paths) | ManageRequest::Trash(paths) => paths.clone(),
            ManageRequest::Transfer(Transfer { paths, into, .. }) => {
                paths.iter().chain([into]).cloned().collect()
            }
            ManageRequest::Place(placing) => {
                placing.items.iter().map(|item| item.encoded_path.clone()).collect()
            }
            _ => vec![WsPath::root()],
        };
        let is_cure = matches!(request, ManageRequest::Delete(_) | ManageRequest::Trash(_));
        Ok(self
            .attributed(
                Caption { is_cure, ..Caption::new(choir_api::AuthorKind::User, label) },
                paths,
                async |sandbox| Ok(open(&sandbox, request).await?.replies.wait().await),
            )
            .await??)
    }
}

impl Appending {
    pub async fn push(&mut self, mut content: Bytes) -> Result<()> {
        while !content.is_empty() {
            self.exchange.send(&content.split_to(content.len().min(CHUNK_BYTES))).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<UploadState> {
        self.exchange.send(&Bytes::new()).await?;
        Ok(self.exchange.replies.next().await?)
    }
}
