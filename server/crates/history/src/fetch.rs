//! Files' bytes, from the daemon into the store.

use std::collections::VecDeque;

use choir_api::{SkipReason, WsPath};
use choir_daemon_rpc::chunks::{ChunkList, MIN_CHUNK_BYTES, UNCUT_BYTES, WINDOW_BYTES};
use choir_daemon_rpc::{BlobId, Fetched, READS, Sandbox, SandboxError, Stamp, calls};
use git2::{ObjectType, Oid};

use crate::content::Content;
use crate::objects::Objects;
use crate::{Limits, Result, wait};

/// Keeps a request inside one frame.
const REQUEST_PATH_BYTES: usize = 256 * 1024;
/// A smaller file is saved for as long as the disk takes it.
const ALWAYS_SAVED_BYTES: u64 = 64 * 1024 * 1024;

pub enum Outcome {
    Saved(Content, Option<Stamp>),
    Database,
    Gone,
    Skipped(SkipReason),
}

pub struct Fetcher<'a> {
    pub objects: &'a mut Objects,
    pub sandbox: &'a Sandbox,
    pub limits: Limits,
}

/// The file that is arriving.
#[derive(Default)]
struct Arriving {
    bytes: Vec<u8>,
    list: ChunkList,
    chunks: u64,
    restarts: usize,
    wanted: VecDeque<(Oid, usize)>,
}

/// In runs that each fit in one request.
pub fn in_requests(mut paths: &[WsPath]) -> impl Iterator<Item = &[WsPath]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fits = |path: &&WsPath| {
            bytes += 3 * path.as_bytes().len() + 2;
            bytes < REQUEST_PATH_BYTES
        };
        let run;
        (run, paths) = paths.split_at(paths.iter().take_while(fits).count());
        (!run.is_empty()).then_some(run)
    })
}

impl Fetcher<'_> {
    /// An outcome for each of `paths`. `sizes` are what they were lately.
    pub fn fetch(
        &mut self,
        paths: &[WsPath],
        sizes: &[u64],
        is_held: bool,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::with_capacity(paths.len());
        for run in in_requests(paths) {
            let (end, mut file) = (outcomes.len() + run.len(), Arriving::default());
            let request = calls::Fetch { paths: run.into(), is_held };
            let mut exchange = wait(self.sandbox.stream(request))?;
            while outcomes.len() < end {
                for piece in wait(exchange.replies.next())? {
                    if outcomes.len() == end || file.is_excessive(self.limits) {
                        return Err(SandboxError::Protocol("more than was asked for").into());
                    }
                    let outcome = match piece {
                        Fetched::Piece(bytes) => {
                            file.bytes.extend_from_slice(&bytes);
                            continue;
                        }
                        Fetched::Offer(chunks) => {
                            let size = sizes.get(outcomes.len()).copied().unwrap_or(0);
                            let wanted = self.choose(&mut file, &chunks, size)?;
                            wait(exchange.requests.send(&wanted))?;
                            continue;
                        }
                        Fetched::Chunk(bytes) => {
                            let added =
                                (self.objects.add(ObjectType::Blob, bytes.to_vec())?, bytes.len());
                            if file.wanted.pop_front() != Some(added) {
                                return Err(
                                    SandboxError::Protocol("a chunk that was not offered").into()
                                );
                            }
                            continue;
                        }
                        Fetched::Again => {
                            file = Arriving { restarts: file.restarts + 1, ..Arriving::default() };
                            continue;
                        }
                        Fetched::Done { stamp } => {
                            Outcome::Saved(self.finish(std::mem::take(&mut file))?, stamp)
                        }
                        Fetched::Database => Outcome::Database,
                        Fetched::Gone => Outcome::Gone,
                        Fetched::Skipped(reason) => Outcome::Skipped(reason),
                    };
                    file = Arriving::default();
                    outcomes.push(outcome);
                }
            }
        }
        Ok(outcomes)
    }

    /// Which of `chunks` to ask for. `None` if the disk has no room for the file.
    fn choose(
        &mut self,
        file: &mut Arriving,
        chunks: &[(BlobId, u32)],
        size: u64,
    ) -> Result<Option<Vec<bool>>> {
        if !file.wanted.is_empty() || chunks.len() > WINDOW_BYTES / MIN_CHUNK_BYTES + 1 {
            return Err(SandboxError::Protocol("more chunks than one offer holds").into());
        }
        let (is_start, mut wanted) = (file.chunks == 0, Vec::new());
        for (id, length) in chunks {
            let (oid, length) = (Oid::from_bytes(id)?, *length as usize);
            let is_wanted = !self.objects.has(oid)? && !file.wanted.contains(&(oid, length));
            file.wanted.extend(is_wanted.then_some((oid, length)));
            file.list.push(id, length);
            file.chunks += 1;
            wanted.push(is_wanted);
        }
        if size > ALWAYS_SAVED_BYTES && wanted.contains(&true) {
            // A file whose start is all new is likely new throughout.
            let needed = if is_start && !wanted.contains(&false) { size } else { 0 };
            if choir_base::free_bytes(self.objects.folder())?
                < self.limits.free_floor_bytes + needed
            {
                return Ok(None);
            }
        }
        Ok(Some(wanted))
    }

    fn finish(&mut self, file: Arriving) -> Result<Content> {
        if !file.wanted.is_empty() {
            Err(SandboxError::Protocol("a file with chunks missing").into())
        } else if file.list.file_bytes > UNCUT_BYTES {
            Content::of_list(self.objects, file.list)
        } else if file.chunks == 0 {
            Content::add(self.objects, file.bytes)
        } else {
            // It shrank while it was read, and a small file is always one blob.
            let cut = Content::of_list(self.objects, file.list)?;
            let bytes = cut.read(self.objects, UNCUT_BYTES as usize)?;
            Content::add(self.objects, bytes.unwrap_or_default())
        }
    }
}

impl Arriving {
    fn is_excessive(&self, limits: Limits) -> bool {
        self.bytes.len() as u64 > UNCUT_BYTES
            || self.restarts >= READS
            || self.list.file_bytes > limits.file_bytes
            || self.chunks > self.list.file_bytes / MIN_CHUNK_BYTES as u64 + 1
    }
}
