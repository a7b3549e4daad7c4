//! Sending the raw bytes of the files that a checkpoint does not hold yet.

use std::io::Read;
use std::time::SystemTime;

use bytes::Bytes;
use choir_api::{SkipReason, WsPath, limits};
use rustix::fs;
use rustix::io::Errno;

use super::root::{Root, stamp};
use super::tracker::Tracker;
use crate::channel::{BlockingChannel, CHUNK_BYTES};
use crate::protocol::{Fault, Fetched, Stamp};

/// How often to read a file that is being written, before taking it as it is.
const READS: usize = 3;
const SECOND_NS: i64 = 1_000_000_000;

pub fn serve(
    root: &Root,
    tracker: &Tracker,
    paths: &[WsPath],
    channel: &mut BlockingChannel,
) -> Result<(), Fault> {
    // Small files travel together.
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    let mut send = |piece: Fetched, is_last: bool| {
        batch_bytes +=
            if let Fetched::Chunk(chunk) = &piece { chunk.len() } else { size_of::<Fetched>() };
        batch.push(piece);
        if is_last || batch_bytes >= CHUNK_BYTES {
            batch_bytes = 0;
            channel.reply(&std::mem::take(&mut batch))?;
        }
        Ok::<(), Fault>(())
    };
    for (place, path) in paths.iter().enumerate() {
        let outcome = match read_whole(root, path) {
            Ok((content, stamp)) => {
                let mut content = Bytes::from(content);
                while !content.is_empty() {
                    send(Fetched::Chunk(content.split_to(content.len().min(CHUNK_BYTES))), false)?;
                }
                Fetched::Done { stamp: stamp.filter(|_| !tracker.is_mapped(path)) }
            }
            Err(Errno::NOENT) => Fetched::Gone,
            Err(Errno::FBIG) => Fetched::Skipped(SkipReason::TooLarge),
            Err(_) => Fetched::Skipped(SkipReason::Unreadable),
        };
        send(outcome, place + 1 == paths.len())?;
    }
    Ok(())
}

/// The content, and a stamp if that can stand for it later.
pub fn read_whole(root: &Root, path: &WsPath) -> Result<(Vec<u8>, Option<Stamp>), Errno> {
    let mut content = Vec::new();
    for _ in 0..READS {
        let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        let (file, stat) = root.file(path)?;
        let before = stamp(&stat);
        content = Vec::with_capacity(before.size.min(limits::HISTORY_FILE_BYTES) as usize + 1);
        (&file)
            .take(limits::HISTORY_FILE_BYTES + 1)
            .read_to_end(&mut content)
            .or(Err(Errno::IO))?;
        if content.len() as u64 > limits::HISTORY_FILE_BYTES {
            return Err(Errno::FBIG);
        }
        if stamp(&fs::fstat(&file)?) == before {
            return Ok((content, is_settled(before, began).then_some(before)));
        }
    }
    Ok((content, None))
}

/// File times move in ticks, and a second write in the same tick leaves the stamp unchanged.
fn is_settled(stamp: Stamp, now_ns: i64) -> bool {
    let whole_seconds_only = stamp.changed_ns % SECOND_NS == 0;
    let tick = if whole_seconds_only { 2 * SECOND_NS } else { SECOND_NS / 50 };
    now_ns.saturating_sub(stamp.changed_ns) > tick
}
