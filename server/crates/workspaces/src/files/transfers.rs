//! A file's bytes on their way out of a sandbox, or into one.

use std::ops::Range;

use bytes::{Bytes, BytesMut};
use choir_api::{WsPath, limits};
use choir_daemon_rpc::mux::PIECE_BYTES;
use choir_daemon_rpc::{
    self, CHUNK_BYTES, Exchange, Fault, FaultKind, FileInfo, Precondition, RawStream, Sandbox,
    SandboxError, Written, calls,
};
use futures::StreamExt;
use futures::stream::BoxStream;

use super::passed_file::PassedFile;
use crate::checkpointer::is_lost;
use crate::{Result, WorkspaceError};

/// An open file whose bytes have not been asked for yet.
pub struct Download {
    pub info: FileInfo,
    exchange: Exchange<calls::Download>,
}

/// New content for a file. Until it is committed, the old file stays whole.
pub struct Upload {
    pub(super) path: WsPath,
    /// `None` once its sandbox has gone.
    exchange: Option<Exchange<calls::Write>>,
    /// All so far of a small one, which can then be sent again to the next sandbox.
    kept: Option<(Vec<Bytes>, usize)>,
}

impl Download {
    pub async fn open(sandbox: &Sandbox, path: &WsPath) -> Result<Self> {
        let (info, exchange) = sandbox.open(calls::Download(path.clone())).await?;
        Ok(Self { info, exchange })
    }

    pub async fn stream(mut self, range: Range<u64>) -> Result<BoxStream<'static, Result<Bytes>>> {
        self.exchange.requests.send(&range).await?;
        let content = self.exchange.into_raw();
        if let Some(descriptor) = content.passed_file(&range).await? {
            return Ok(PassedFile::check(descriptor, range, content).await?.into_stream().boxed());
        }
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
                return Err(ended_early());
            }
            let left = left.checked_sub(length as u64);
            let left = left.ok_or(SandboxError::Protocol("more bytes than were asked for"))?;
            Ok(Some((buffer.split().freeze(), (content, buffer, left))))
        };
        let start = (content, BytesMut::new(), range.end - range.start);
        Ok(futures::stream::try_unfold(start, next).boxed())
    }
}

pub(super) fn ended_early() -> WorkspaceError {
    let message = "The file could not be read to its end. It may have shrunk, so try again.";
    SandboxError::from(Fault::new(FaultKind::Stale, message)).into()
}

impl Upload {
    pub async fn open(sandbox: &Sandbox, path: &WsPath) -> Result<Self> {
        let exchange = match sandbox.open(calls::Write(path.clone())).await {
            Err(SandboxError::Lost) => None,
            opened => Some(opened?.1),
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
            let chunk =
                choir_daemon_rpc::Upload::Chunk(content.split_to(content.len().min(CHUNK_BYTES)));
            match self.send(&chunk).await {
                Err(SandboxError::Lost) if self.kept.is_some() => self.exchange = None,
                sent => sent?,
            }
        }
        Ok(())
    }

    /// For a run, whose turn is checkpointed as a whole. A person's save is [`Files::save`](super::Files::save).
    pub async fn commit(mut self, precondition: Precondition) -> Result<Written> {
        self.send(&choir_daemon_rpc::Upload::Commit(precondition)).await?;
        Ok(self.exchange.ok_or(SandboxError::Lost)?.replies.next().await?)
    }

    /// `sandbox` runs, and may be the successor of the one that this began in.
    pub(super) async fn commit_in(
        mut self,
        sandbox: &Sandbox,
        precondition: Precondition,
    ) -> Result<Written> {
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

    async fn send(&mut self, message: &choir_daemon_rpc::Upload) -> choir_daemon_rpc::Result<()> {
        self.exchange.as_mut().ok_or(SandboxError::Lost)?.send(message).await
    }
}
