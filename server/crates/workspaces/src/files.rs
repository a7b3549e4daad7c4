//! Files, as the person reads and writes them. Each write gets a checkpoint before and after.

use std::ops::Range;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use choir_api::{AuthorKind, WsPath, limits};
use choir_daemon::channel::CHUNK_BYTES;
use choir_daemon::mux::PIECE_BYTES;
use choir_daemon::protocol::{
    self, Fault, FaultKind, FileInfo, FileRequest, Listing, Precondition, Request, Written,
};
use choir_sandbox::{Exchange, RawStream, Sandbox, SandboxError};
use futures::Stream;

use crate::committing::Caption;
use crate::ledger::{is_lost, is_overfull};
use crate::{Result, Workspace, WorkspaceError};

/// An open file whose bytes have not been asked for yet.
pub struct Download {
    pub info: FileInfo,
    exchange: Exchange,
}

/// New content for a file. Until it is committed, the old file stays whole.
pub struct Upload {
    path: WsPath,
    /// `None` once its sandbox has gone.
    exchange: Option<Exchange>,
    /// All so far of a small one, which can then be sent again to the next sandbox.
    kept: Option<(Vec<Bytes>, usize)>,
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
        let open = async {
            let mut exchange =
                sandbox.open(Request::Files(FileRequest::Write(path.clone()))).await?;
            exchange.replies.next::<()>().await.map(|()| exchange)
        };
        let exchange = match open.await {
            Err(SandboxError::Lost) => None,
            opened => Some(opened?),
        };
        Ok(Self { path: path.clone(), exchange, kept: Some(Default::default()) })
    }

    pub async fn push(&mut self, mut content: Bytes) -> Result<()> {
        self.kept.take_if(|(chunks, bytes)| {
            chunks.push(content.clone());
            *bytes += content.len();
            *bytes > limits::WRITER_FILE_BYTES
        });
        while !content.is_empty() {
            let chunk = protocol::Upload::Chunk(content.split_to(content.len().min(CHUNK_BYTES)));
            match self.send(&chunk).await {
                Err(SandboxError::Lost) if self.kept.is_some() => self.exchange = None,
                sent => sent?,
            }
        }
        Ok(())
    }

    /// For a run, whose turn is checkpointed as a whole. A person's save is [`Workspace::save`].
    pub async fn commit(mut self, precondition: Precondition) -> Result<Written> {
        self.send(&protocol::Upload::Commit(precondition)).await?;
        Ok(self.exchange.ok_or(SandboxError::Lost)?.replies.next().await?)
    }

    /// `sandbox` runs, and may be the successor of the one that this began in.
    async fn commit_in(mut self, sandbox: &Sandbox, precondition: Precondition) -> Result<Written> {
        let (path, kept) = (self.path.clone(), self.kept.take());
        match (self.commit(precondition.clone()).await, kept) {
            (outcome, Some((chunks, _))) if is_lost(&outcome) => {
                let mut again = Self::open(sandbox, &path).await?;
                for chunk in chunks {
                    again.push(chunk).await?;
                }
                again.commit(precondition).await
            }
            (outcome, _) => outcome,
        }
    }

    async fn send(&mut self, message: &protocol::Upload) -> choir_sandbox::Result<()> {
        self.exchange.as_mut().ok_or(SandboxError::Lost)?.send(message).await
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
        self.attributed(
            Caption { is_cure, ..caption },
            vec![upload.path.clone()],
            async |sandbox| upload.commit_in(&sandbox, precondition).await,
        )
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

    /// For slow work, such as a clone, which Stop and Destroy cut short.
    pub(crate) async fn as_person<T>(
        self: &Arc<Self>,
        label: &str,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let stopped = self.interrupts.slow_work();
        self.attributed(Caption::new(AuthorKind::User, label), paths, async move |sandbox| {
            stopped.run_until_cancelled(write(sandbox)).await.ok_or(WorkspaceError::Stopped)?
        })
        .await
    }

    /// `write` changes only what is at or beneath `paths`.
    pub(crate) async fn attributed<T>(
        self: &Arc<Self>,
        caption: Caption,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let mut recorder = self.live_recorder().await?;
        let is_cure = caption.is_cure;
        let excuse =
            |outcome: Result<()>| if is_cure && is_overfull(&outcome) { Ok(()) } else { outcome };
        excuse(recorder.record_others().await)?;
        let written = write(recorder.sandbox.clone()).await?;
        excuse(recorder.record_own(caption, paths).await)?;
        Ok(written)
    }
}
