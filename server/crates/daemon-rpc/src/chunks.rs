//! How content gets its id. A large file is cut into content-defined chunks, so that a change costs
//! only the chunks that it touches, and its id is that of its list of chunks.
//!
//! The sizes are part of the stored format: with others, the same file would get another id.

use std::io::{self, Read};

use fastcdc::v2020::FastCDC;
use sha1::{Digest, Sha1};

use crate::BlobId;

/// A file up to this size is one blob.
pub const UNCUT_BYTES: u64 = 1024 * 1024;
pub const MAX_CHUNK_BYTES: usize = 512 * 1024;
pub const MIN_CHUNK_BYTES: usize = 32 * 1024;
const USUAL_CHUNK_BYTES: usize = 128 * 1024;
const ROW_START: &[u8] = b"100644 ";
const OFFSET_DIGITS: usize = 12;
const ROW_BYTES: usize = ROW_START.len() + OFFSET_DIGITS + 1 + size_of::<BlobId>();
pub const WINDOW_BYTES: usize = 4 * 1024 * 1024;

/// A git tree whose entries are a file's chunks, each named for the offset at which it ends.
#[derive(Default)]
pub struct ChunkList {
    pub rows: Vec<u8>,
    pub file_bytes: u64,
}

impl ChunkList {
    pub fn push(&mut self, id: &BlobId, length: usize) {
        self.file_bytes += length as u64;
        let name = format!("{:0OFFSET_DIGITS$x}\0", self.file_bytes);
        self.rows.extend([ROW_START, name.as_bytes(), id].concat());
    }

    /// Each chunk, with the offset at which it ends.
    pub fn parse(rows: &[u8]) -> Option<Vec<(BlobId, u64)>> {
        let row = |row: &[u8]| {
            let (name, id) = row.strip_prefix(ROW_START)?.split_at_checked(OFFSET_DIGITS)?;
            let end = u64::from_str_radix(str::from_utf8(name).ok()?, 16).ok()?;
            Some((id.get(1..)?.try_into().ok()?, end))
        };
        rows.chunks(ROW_BYTES).map(row).collect()
    }
}

/// Git's id for an object.
pub fn object_id(kind: &str, content: &[u8]) -> BlobId {
    Sha1::new()
        .chain_update(format!("{kind} {}\0", content.len()))
        .chain_update(content)
        .finalize()
        .into()
}

pub fn blob_id(content: &[u8]) -> BlobId {
    object_id("blob", content)
}

/// A short hash that is never zero, and the same in every release.
pub fn fingerprint(facts: &[u8]) -> u64 {
    blob_id(facts)[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)).max(1)
}

/// Gives `take` the chunks of `source`, a few megabytes at a time.
pub fn cut<E: From<io::Error>>(
    mut source: impl Read,
    mut take: impl FnMut(&[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    let mut window = Vec::with_capacity(WINDOW_BYTES);
    loop {
        let room = (WINDOW_BYTES - window.len()) as u64;
        let is_last = (source.by_ref().take(room).read_to_end(&mut window)? as u64) < room;
        // A chunk that starts near the window's end might end elsewhere, given what follows.
        let chunks: Vec<&[u8]> =
            FastCDC::new(&window, MIN_CHUNK_BYTES, USUAL_CHUNK_BYTES, MAX_CHUNK_BYTES)
                .take_while(|chunk| is_last || chunk.offset + MAX_CHUNK_BYTES <= window.len())
                .map(|chunk| &window[chunk.offset..][..chunk.length])
                .collect();
        take(&chunks)?;
        if is_last {
            return Ok(());
        }
        window.drain(..chunks.iter().map(|chunk| chunk.len()).sum::<usize>());
    }
}

/// The id that history gives to `size` bytes from `source`.
pub fn content_id(source: impl Read, size: u64) -> io::Result<BlobId> {
    let (mut source, mut blob, mut list) = (source.take(size), Vec::new(), ChunkList::default());
    if size <= UNCUT_BYTES {
        return source.read_to_end(&mut blob).map(|_| blob_id(&blob));
    }
    cut(source, |chunks| {
        chunks.iter().for_each(|chunk| list.push(&blob_id(chunk), chunk.len()));
        io::Result::Ok(())
    })?;
    Ok(object_id("tree", &list.rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(blocks: u32) -> Vec<u8> {
        (0..blocks).flat_map(|block| blob_id(&block.to_be_bytes())).collect()
    }

    fn lengths(content: &[u8]) -> Vec<usize> {
        let mut all = Vec::new();
        cut(content, |chunks| {
            all.extend(chunks.iter().map(|chunk| chunk.len()));
            io::Result::Ok(())
        })
        .unwrap();
        all
    }

    #[test]
    fn the_cuts_do_not_depend_on_the_windows_and_never_change() {
        let content = noise(500_000);
        let whole = FastCDC::new(&content, MIN_CHUNK_BYTES, USUAL_CHUNK_BYTES, MAX_CHUNK_BYTES);
        assert_eq!(lengths(&content), whole.map(|chunk| chunk.length).collect::<Vec<_>>());
        assert_eq!(lengths(&content)[..4], [301_611, 163_963, 180_238, 88_406]);
        assert_eq!(lengths(&content[..WINDOW_BYTES]).iter().sum::<usize>(), WINDOW_BYTES);
    }
}
