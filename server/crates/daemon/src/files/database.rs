//! Holding a SQLite database still enough that it and its log can be read as one.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use choir_daemon_rpc::{BlockingChannel, DatabaseState, Fault, SQLITE_MAGIC, calls};
use choir_types::WsPath;

use super::root::{Root, stamp};
use crate::unchecked;

const SMALLEST_PAGE_BYTES: u64 = 512;
const LOG_HEADER_BYTES: u64 = 32;
/// Bytes of the `-shm` file that SQLite's readers lock. The first keeps the log from being copied
/// into the database, and the last keeps it from starting again. Neither holds up a writer.
const READ_LOCKS: [i64; 2] = [123, 127];

pub fn is_database(file: &File, size: u64) -> bool {
    let mut start = [0; SQLITE_MAGIC.len()];
    size >= SMALLEST_PAGE_BYTES
        && file.read_exact_at(&mut start, 0).is_ok()
        && start == *SQLITE_MAGIC
}

pub fn hold(
    root: &Root,
    path: &WsPath,
    channel: &mut BlockingChannel<calls::HoldDatabase>,
) -> Result<(), Fault> {
    let beside = |ending: &[u8]| {
        Some(root.file(&WsPath::parse([path.as_bytes(), ending].concat()).ok()?).ok()?.0)
    };
    let state = || {
        let (file, stat) = root.file(path).ok()?;
        let mut log_header = Vec::new();
        if let Some(log) = beside(b"-wal") {
            log.take(LOG_HEADER_BYTES).read_to_end(&mut log_header).ok()?;
        }
        is_database(&file, stat.st_size as u64)
            .then(|| DatabaseState { stamp: stamp(&stat), log_header })
    };
    let locked = beside(b"-shm");
    // Without them the host may have to read it again, which the two states tell it.
    locked
        .iter()
        .for_each(|file| READ_LOCKS.iter().for_each(|at| unchecked::share_byte(file, *at)));
    channel.reply(&state())?;
    channel.recv()?;
    channel.send(&state())
}
