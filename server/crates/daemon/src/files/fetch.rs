//! Sending what a checkpoint does not hold yet: small files whole, and of large ones the chunks
//! that the host asks for.

use std::fs::File;
use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use choir_daemon_rpc::chunks::{self, UNCUT_BYTES};
use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Fault, Fetched, READS, Stamp, calls};
use choir_types::{SkipReason, WsPath};
use rustix::fs;
use rustix::io::Errno;

use super::database::is_database;
use super::root::{Root, stamp};
use super::tracker::Tracker;

const SECOND_NS: i64 = 1_000_000_000;
pub const TICK_NS: i64 = SECOND_NS / 50;

/// Small files travel together.
struct Batch<'a> {
    channel: &'a mut BlockingChannel<calls::Fetch>,
    pieces: Vec<Fetched>,
    bytes: usize,
}

/// Why a file was not sent to its end.
enum Interruption {
    Unreadable,
    Declined,
    Channel(Fault),
}

impl From<io::Error> for Interruption {
    fn from(_: io::Error) -> Self {
        Self::Unreadable
    }
}

impl From<Fault> for Interruption {
    fn from(fault: Fault) -> Self {
        Self::Channel(fault)
    }
}

pub fn serve(
    root: &Root,
    tracker: &Tracker,
    paths: &[WsPath],
    is_held: bool,
    channel: &mut BlockingChannel<calls::Fetch>,
) -> Result<(), Fault> {
    let mut batch = Batch { channel, pieces: Vec::new(), bytes: 0 };
    for path in paths {
        let outcome = match batch.file(root, tracker, path, is_held) {
            Ok(outcome) => outcome,
            Err(Interruption::Unreadable) => Fetched::Skipped(SkipReason::Unreadable),
            Err(Interruption::Declined) => Fetched::Skipped(SkipReason::NoRoom),
            Err(Interruption::Channel(fault)) => return Err(fault),
        };
        batch.push(outcome)?;
    }
    batch.send()
}

impl Batch<'_> {
    fn file(
        &mut self,
        root: &Root,
        tracker: &Tracker,
        path: &WsPath,
        is_held: bool,
    ) -> Result<Fetched, Interruption> {
        for reads_left in (0..READS).rev() {
            let (file, before) = match root.file(path) {
                Err(Errno::NOENT) => return Ok(Fetched::Gone),
                Err(_) => return Err(Interruption::Unreadable),
                Ok((file, stat)) => (file, stamp(&stat)),
            };
            if before.size > tracker.file_bytes() {
                return Ok(Fetched::Skipped(SkipReason::TooLarge));
            } else if !is_held && is_database(&file, before.size) {
                return Ok(Fetched::Database);
            }
            if before.size > UNCUT_BYTES && !is_settled(before) {
                // Cheaper than reading it all again at the next scan.
                std::thread::sleep(Duration::from_nanos(TICK_NS as u64));
            }
            let was_settled = is_settled(before);
            self.content(&file, before.size)?;
            let after = stamp(&fs::fstat(&file).map_err(io::Error::from)?);
            // What was read of a growing log is that log as it once was.
            let has_grown = after.size > before.size && before.size > UNCUT_BYTES;
            if after == before && was_settled && !tracker.is_mapped(path) {
                return Ok(Fetched::Done { stamp: Some(before) });
            } else if after == before || has_grown || is_held || reads_left == 0 {
                break;
            }
            self.push(Fetched::Again)?;
        }
        Ok(Fetched::Done { stamp: None })
    }

    fn content(&mut self, file: &File, size: u64) -> Result<(), Interruption> {
        if size > UNCUT_BYTES {
            return chunks::cut(file.take(size), |chunks| self.offer(chunks));
        }
        let mut content = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut content)?;
        let mut content = Bytes::from(content);
        while !content.is_empty() {
            self.push(Fetched::Piece(content.split_to(content.len().min(CHUNK_BYTES))))?;
        }
        Ok(())
    }

    fn offer(&mut self, chunks: &[&[u8]]) -> Result<(), Interruption> {
        let rows = chunks.iter().map(|chunk| (chunks::blob_id(chunk), chunk.len() as u32));
        self.pieces.push(Fetched::Offer(rows.collect()));
        self.send()?;
        let wanted = self.channel.recv()?.ok_or(Interruption::Declined)?;
        for (chunk, _) in chunks.iter().zip(wanted).filter(|(_, is_wanted)| *is_wanted) {
            self.push(Fetched::Chunk(Bytes::copy_from_slice(chunk)))?;
        }
        Ok(())
    }

    fn push(&mut self, piece: Fetched) -> Result<(), Fault> {
        self.bytes += match &piece {
            Fetched::Piece(bytes) | Fetched::Chunk(bytes) => bytes.len(),
            _ => size_of::<Fetched>(),
        };
        self.pieces.push(piece);
        if self.bytes >= CHUNK_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<(), Fault> {
        self.bytes = 0;
        let pieces = std::mem::take(&mut self.pieces);
        if pieces.is_empty() { Ok(()) } else { self.channel.send(&pieces) }
    }
}

fn is_settled(stamp: Stamp) -> bool {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64 > settles_at_ns(stamp)
}

/// File times move in ticks, and a second write in the same tick leaves the stamp unchanged.
pub fn settles_at_ns(stamp: Stamp) -> i64 {
    let whole_seconds_only = stamp.changed_ns % SECOND_NS == 0;
    stamp.changed_ns.saturating_add(if whole_seconds_only { 2 * SECOND_NS } else { TICK_NS })
}
