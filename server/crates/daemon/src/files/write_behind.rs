//! Writing a large file that will be synced. The disk works while more arrives, not all at the end.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use crate::unchecked::start_writeback;

const STEP_BYTES: u64 = 8 * 1024 * 1024;

pub fn write_at(file: &File, chunk: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(chunk, offset)?;
    let step = offset / STEP_BYTES;
    if (offset + chunk.len() as u64) / STEP_BYTES > step {
        start_writeback(file, step * STEP_BYTES, STEP_BYTES);
    }
    Ok(())
}

/// Into an empty file.
pub fn copy(from: &File, mut to: &File) -> io::Result<()> {
    let mut offset = 0;
    while io::copy(&mut from.take(STEP_BYTES), &mut to)? == STEP_BYTES {
        start_writeback(to, offset, STEP_BYTES);
        offset += STEP_BYTES;
    }
    Ok(())
}
