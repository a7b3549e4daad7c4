//! What the Files app does. Each change, however many files it has, is one entry in history.

use bytes::Bytes;
use choir_api::{
    Folder, Hits, Placing, Tags, Transfer, Trashed, UploadState, WsPath, limits, plural,
};
use choir_base::new_id;
use choir_daemon_rpc::calls::{self, Call, Never};
use choir_daemon_rpc::{Browse, CHUNK_BYTES, Exchange, Packed, Stamp};
use futures::Stream;

use super::Files;
use crate::checkpointer::Caption;
use crate::{Result, WorkspaceError};

/// Keeps a request, and a reply that names its paths, inside one frame.
const PATHS_BYTES: usize = 900_000;

/// More bytes for an upload.
pub struct Appending {
    pub state: UploadState,
    exchange: Exchange<calls::AppendUpload>,
}

fn by_user(label: &str) -> Caption {
    Caption::new(choir_api::AuthorKind::User, label)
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

impl Files {
    pub async fn browse(&self, browse: Browse) -> Result<Folder> {
        self.look(calls::Browse(browse)).await
    }

    pub async fn find(&self, text: String, path: WsPath, in_contents: bool) -> Result<Hits> {
        if text.len() > limits::PATH_BYTES || text.contains('\n') {
            return Err(WorkspaceError::BadRequest(
                "A search is one line of at most 4,000 bytes.".into(),
            ));
        } else if text.trim().is_empty() {
            return Ok(Hits::default());
        }
        self.look(calls::Find { text, path, in_contents }).await
    }

    /// Where the file that was at `from`, with that ETag, has been moved to.
    pub async fn find_moved(&self, from: WsPath, etag: &str) -> Result<Option<WsPath>> {
        let unfit = || WorkspaceError::BadRequest("`etag` must be the file's last ETag.".into());
        self.look(calls::FindMoved { from, stamp: Stamp::from_etag(etag).ok_or_else(unfit)? }).await
    }

    pub async fn tags(&self, path: WsPath) -> Result<Tags> {
        self.look(calls::GetTags(path)).await
    }

    pub async fn transfer(&self, transfer: Transfer) -> Result<()> {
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
        let paths = transfer.paths.iter().chain([&transfer.into]).cloned().collect();
        self.manage(by_user(&label), paths, calls::Transfer(transfer)).await
    }

    pub async fn delete(&self, paths: Vec<WsPath>) -> Result<()> {
        let caption = by_user(&format!("Deleted {}", named(paths.iter())?));
        self.manage(
            Caption { may_lower_file_count: true, ..caption },
            paths.clone(),
            calls::Delete(paths),
        )
        .await
    }

    pub async fn trash(&self, paths: Vec<WsPath>) -> Result<Vec<String>> {
        let caption = by_user(&format!("Moved {} to the trash", named(paths.iter())?));
        self.manage(
            Caption { may_lower_file_count: true, ..caption },
            paths.clone(),
            calls::Trash(paths),
        )
        .await
    }

    pub async fn trashed(&self) -> Result<Vec<Trashed>> {
        self.look(calls::ListTrash).await
    }

    pub async fn untrash(&self, ids: Vec<String>) -> Result<()> {
        let caption = by_user(&format!("Took {} from the trash", plural(ids.len(), "item")));
        self.manage(caption, vec![WsPath::root()], calls::Untrash(ids)).await
    }

    pub async fn purge(&self, ids: Option<Vec<String>>) -> Result<()> {
        self.look(calls::Purge(ids)).await
    }

    /// A path that is missing is an error here, before any byte is sent.
    pub async fn zip(
        &self,
        paths: Vec<WsPath>,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        let mut replies = self.supervisor.lease().await?.stream(calls::Zip(paths)).await?.replies;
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

    pub async fn begin_upload(&self, length: u64) -> Result<UploadState> {
        self.look(calls::BeginUpload { id: new_id(), length }).await
    }

    pub async fn upload_state(&self, id: String) -> Result<UploadState> {
        self.look(calls::GetUpload(id)).await
    }

    pub async fn drop_upload(&self, id: String) -> Result<UploadState> {
        self.look(calls::DropUpload(id)).await
    }

    pub async fn append_upload(&self, id: String) -> Result<Appending> {
        let (state, exchange) =
            self.supervisor.lease().await?.open(calls::AppendUpload(id)).await?;
        Ok(Appending { state, exchange })
    }

    /// Returns the paths that were taken, whose uploads still wait.
    pub async fn place(&self, placing: Placing) -> Result<Vec<WsPath>> {
        let label =
            format!("Uploaded {}", named(placing.items.iter().map(|item| &item.encoded_path))?);
        let paths = placing.items.iter().map(|item| item.encoded_path.clone()).collect();
        self.manage(by_user(&label), paths, calls::Place(placing)).await
    }

    async fn look<C: Call<Output = Never>>(&self, call: C) -> Result<C::Reply> {
        Ok(self.supervisor.lease().await?.call(call).await?)
    }

    /// What was done before a failure is the person's too, so it is recorded either way.
    async fn manage<C: Call<Output = Never>>(
        &self,
        caption: Caption,
        paths: Vec<WsPath>,
        call: C,
    ) -> Result<C::Reply> {
        Ok(self
            .attributed(caption, paths, async |sandbox| Ok(sandbox.call_slow(call).await))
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
