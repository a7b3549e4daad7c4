//! Reading a file that the daemon has opened and passed up. The host resolves no path.

use std::collections::VecDeque;
use std::fs::File;
use std::io::IoSliceMut;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use bytes::{Bytes, BytesMut};
use choir_base::joined;
use choir_daemon_rpc::RawStream;
use futures::Stream;
use rustix::io::{ReadWriteFlags, preadv2};
use tokio::task::spawn_blocking;

use super::transfers::ended_early;
use crate::Result;

/// Small enough to be still in the processor's cache when it is sent.
const PIECE_BYTES: u64 = 256 * 1024;
/// More than the HTTP server holds at once.
const KEPT_PIECES: usize = 3;

pub struct PassedFile {
    file: File,
    left: Range<u64>,
    /// Oldest first. Each is used again once its reader has dropped it.
    pieces: VecDeque<Bytes>,
    /// It counts as a use of the sandbox.
    call: RawStream,
}

impl PassedFile {
    pub async fn check(descriptor: OwnedFd, range: Range<u64>, call: RawStream) -> Result<Self> {
        let check = move || choir_daemon_rpc::descriptors::regular_file(descriptor, range.end);
        let file = joined(spawn_blocking(check).await).ok_or_else(ended_early)?;
        Ok(Self { file, left: range, pieces: VecDeque::new(), call })
    }

    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes>> {
        futures::stream::try_unfold(self, Self::next)
    }

    async fn next(mut self) -> Result<Option<(Bytes, Self)>> {
        if self.left.is_empty() {
            return Ok(None);
        }
        self.call.require_sandbox()?;
        let (mut buffer, offset) = (self.buffer(), self.left.start);
        let cached = preadv2(
            &self.file,
            &mut [IoSliceMut::new(&mut buffer)],
            offset,
            ReadWriteFlags::NOWAIT,
        );
        let length;
        (length, buffer, self) = match cached {
            Ok(length @ 1..) => (length, buffer, self),
            _ => {
                let read =
                    move || (self.file.read_at(&mut buffer, offset).unwrap_or(0), buffer, self);
                joined(spawn_blocking(read).await)
            }
        };
        if length == 0 {
            return Err(ended_early());
        }
        buffer.truncate(length);
        self.left.start += length as u64;
        let piece = buffer.freeze();
        self.pieces.push_back(piece.clone());
        Ok(Some((piece, self)))
    }

    fn buffer(&mut self) -> BytesMut {
        let oldest = (self.pieces.len() == KEPT_PIECES).then(|| self.pieces.pop_front()).flatten();
        let mut buffer = oldest.and_then(|piece| piece.try_into_mut().ok()).unwrap_or_default();
        buffer.resize((self.left.end - self.left.start).min(PIECE_BYTES) as usize, 0);
        buffer
    }
}
