//! Files, as the person reads and writes them. Each write gets a checkpoint before and after.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use choir_api::{AuthorKind, WsPath};
use choir_daemon::channel::CHUNK_BYTES;
use choir_daemon::mux::PIECE_BYTES;
use choir_daemon::protocol::{
    self, Fault, FaultKind, FileInfo, FileRequest, Listing, Precondition, Request, Written,
};
use choir_sandbox::{Exchange, RawStream, Sandbox, SandboxError};
use choir_store::new_id;
use futures::Stream;

use crate::committing::Caption;
use crate::ledger::is_overfull;
use crate::{Result, Workspace};

const ATTACHMENTS_FOLDER: &str = ".choir/attachments";

/// An open file whose bytes have not been asked for yet.
pub struct Download {
    pub info: FileInfo,
    exchange: Exchange,
}

/// New content for a file. Until it is committed, the old file stays whole.
pub struct Upload {
    path: WsPath,
    exchange: Exchange,
}

impl Download {
    pub async fn open(sandbox: &Sandbox, path: &WsPath) -> Result<Self> {
        let mut exchange = sandbox.open(Request::Download(path.clone())).await?;
        Ok(Self { info: exchange.replies.next().await?, exchange })
    }

    pub async fn stream(mut self, range: Range<u64>) -> Result<impl Stream<Item = Result<Bytes>>> {
        self.exchange.requests.send(&range).await?;
        let next = |(mut content, mut buffer, left): (RawStream, BytesMut, u64)| async move {
            if left == 0 {
                return Ok(None);
            }
            // Short chunks share a buffer, so that whoever keeps them holds no more than they are.
            if buffer.capacity() == 0 {
                buffer.reserve(left.min(PIECE_BYTES as u64) as usize);
            }
            let length = content.read_into(&mut buffer).await?;
            if length == 0 {
                let message =
                    "The file could not be read to its end. It may have shrunk, so try again.";
                return Err(SandboxError::from(Fault::new(FaultKind::Stale, message)).into());
            }
            let left = left.checked_sub(length as u64);
            let left = left.ok_or(SandboxError::Protocol("more bytes than were asked for"))?;
            Ok(Some((buffer.split().freeze(), (content, buffer, left))))
        };
        let start = (self.exchange.into_raw(), BytesMut::new(), range.end - range.start);
        Ok(futures::stream::try_unfold(start, next))
    }
}

impl Upload {
    pub async fn open(sandbox: &Sandbox, path: &WsPath) -> Result<Self> {
        let mut exchange = sandbox.open(Request::Files(FileRequest::Write(path.clone()))).await?;
        exchange.replies.next::<()>().await?;
        Ok(Self { path: path.clone(), exchange })
    }

    pub async fn push(&mut self, mut content: Bytes) -> Result<()> {
        while !content.is_empty() {
            let chunk = content.split_to(content.len().min(CHUNK_BYTES));
            self.exchange.send(&protocol::Upload::Chunk(chunk)).await?;
        }
        Ok(())
    }

    /// For a run, whose turn is checkpointed as a whole. A person's save is [`Workspace::save`].
    pub async fn commit(mut self, precondition: Precondition) -> Result<Written> {
        self.exchange.send(&protocol::Upload::Commit(precondition)).await?;
        Ok(self.exchange.replies.next().await?)
    }
}

impl Workspace {
    pub async fn list(self: &Arc<Self>, path: &WsPath, after: &[u8]) -> Result<Listing> {
        let request =
            FileRequest::List { path: path.clone(), after: Bytes::copy_from_slice(after) };
        Ok(self.sandbox().await?.call(Request::Files(request)).await?)
    }

    pub async fn save(
        self: &Arc<Self>,
        upload: Upload,
        precondition: Precondition,
    ) -> Result<Written> {
        self.save_as(AuthorKind::User, upload, precondition).await
    }

    pub(crate) async fn save_as(
        self: &Arc<Self>,
        author: AuthorKind,
        upload: Upload,
        precondition: Precondition,
    ) -> Result<Written> {
        let caption = Caption::new(author, &format!("Saved {}", upload.path));
        let is_cure = upload.path.as_bytes() == b".choirignore";
        self.attributed(Caption { is_cure, ..caption }, vec![upload.path.clone()], async |_| {
            upload.commit(precondition).await
        })
        .await
    }

    /// New files, as one checkpoint.
    pub async fn fill(self: &Arc<Self>, label: &str, files: Vec<(&str, String)>) -> Result<()> {
        self.as_person(label, vec![WsPath::root()], async move |sandbox| {
            for (path, text) in files {
                let mut upload = Upload::open(&sandbox, &WsPath::parse_mounted(path)?).await?;
                upload.push(text.into()).await?;
                upload.commit(Precondition::Absent).await?;
            }
            Ok(())
        })
        .await
    }

    /// A new place for a file that goes with a prompt. git passes over the whole folder.
    pub async fn attachment_path(self: &Arc<Self>, name: &[u8]) -> Result<WsPath> {
        let folder = WsPath::parse(ATTACHMENTS_FOLDER)?;
        let path = folder.join(&new_id::<String>().as_bytes()[..8])?.join(name)?;
        let (sandbox, ignore) = (self.sandbox().await?, folder.join(b".gitignore")?);
        if Download::open(&sandbox, &ignore).await.is_err() {
            let mut upload = Upload::open(&sandbox, &ignore).await?;
            upload.push("*\n".into()).await?;
            self.save(upload, Precondition::None).await?;
        }
        Ok(path)
    }

    /// For a while, changes to the file stir the owner's desktops.
    pub async fn watch_around(self: &Arc<Self>, path: &WsPath) -> Result<()> {
        Ok(self
            .sandbox()
            .await?
            .call(Request::Files(FileRequest::WatchAround(path.clone())))
            .await?)
    }

    pub async fn make_folder(self: &Arc<Self>, path: &WsPath) -> Result<()> {
        self.change(
            &format!("Made the folder {path}"),
            &[path],
            FileRequest::MakeFolder(path.clone()),
        )
        .await
    }

    pub async fn remove(self: &Arc<Self>, path: &WsPath) -> Result<()> {
        self.change(&format!("Deleted {path}"), &[path], FileRequest::Remove(path.clone())).await
    }

    pub async fn rename(self: &Arc<Self>, from: &WsPath, to: &WsPath) -> Result<()> {
        let request = FileRequest::Move { from: from.clone(), to: to.clone() };
        self.change(&format!("Moved {from} to {to}"), &[from, to], request).await
    }

    async fn change(
        self: &Arc<Self>,
        label: &str,
        paths: &[&WsPath],
        request: FileRequest,
    ) -> Result<()> {
        let caption = Caption {
            is_cure: matches!(request, FileRequest::Remove(_)),
            ..Caption::new(AuthorKind::User, label)
        };
        self.attributed(caption, paths.iter().copied().cloned().collect(), async |sandbox| {
            Ok(sandbox.call(Request::Files(request)).await?)
        })
        .await
    }

    pub(crate) async fn as_person<T>(
        self: &Arc<Self>,
        label: &str,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        self.attributed(Caption::new(AuthorKind::User, label), paths, write).await
    }

    /// `write` changes only what is at or beneath `paths`.
    pub(crate) async fn attributed<T>(
        self: &Arc<Self>,
        caption: Caption,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let sandbox = self.sandbox().await?;
        let mut recorder = self.recorder(&sandbox).await;
        let is_cure = caption.is_cure;
        let excuse =
            |outcome: Result<()>| if is_cure && is_overfull(&outcome) { Ok(()) } else { outcome };
        excuse(recorder.record_others().await)?;
        let written = write(sandbox).await?;
        excuse(recorder.record_own(caption, paths).await)?;
        Ok(written)
    }
}
