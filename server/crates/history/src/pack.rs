//! Framing objects as a git pack with its index.
//!
//! libgit2's own packer always searches for deltas, and its indexer unpacks and hashes everything
//! again. Both are slow.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use git2::{ObjectType, Oid};
use sha1::{Digest, Sha1};

/// A version 2 index has a header and 256 running counts, then ids, checksums and offsets.
pub const INDEX_IDS_AT: usize = 8 + 256 * 4;
/// So much of a large object is tried, to see whether compressing it is worth the time.
const SAMPLE_BYTES: usize = 4096;

pub struct Pack {
    pub name: String,
    pub index: Vec<u8>,
}

impl Pack {
    /// They must come to less than 2 GiB, past which an index needs another table.
    pub fn write(
        objects: &HashMap<Oid, (ObjectType, Vec<u8>)>,
        out: &mut impl Write,
    ) -> io::Result<Self> {
        let header = [*b"PACK", 2u32.to_be_bytes(), (objects.len() as u32).to_be_bytes()].concat();
        out.write_all(&header)?;
        let (mut sum, mut written) = (Sha1::new_with_prefix(&header), header.len());
        let [mut fast, mut stored] = [Compression::fast(), Compression::none()]
            .map(|level| ZlibEncoder::new(Vec::new(), level));
        let mut rows = Vec::new();
        for (id, (kind, content)) in objects {
            let offset = i32::try_from(written).map_err(io::Error::other)?;
            let mut data = Vec::new();
            let mut byte = (kind.raw() as u8) << 4 | (content.len() & 0xf) as u8;
            let mut size_left = content.len() >> 4;
            while size_left > 0 {
                data.push(byte | 0x80);
                (byte, size_left) = ((size_left & 0x7f) as u8, size_left >> 7);
            }
            data.push(byte);
            let is_dense = content.len() > 8 * SAMPLE_BYTES
                && deflate(&mut fast, &content[content.len() / 2..][..SAMPLE_BYTES])?.len()
                    >= SAMPLE_BYTES;
            data.extend(deflate(if is_dense { &mut stored } else { &mut fast }, content)?);
            let mut crc = Crc::new();
            crc.update(&data);
            sum.update(&data);
            out.write_all(&data)?;
            written += data.len();
            rows.push((*id, crc.sum(), offset));
        }
        let sum = sum.finalize();
        out.write_all(&sum)?;
        out.flush()?;

        rows.sort_unstable();
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        let up_to = |first: u8| rows.partition_point(|(id, ..)| id.as_bytes()[0] <= first) as u32;
        index.extend((0..=u8::MAX).flat_map(|first| up_to(first).to_be_bytes()));
        index.extend(rows.iter().flat_map(|(id, ..)| id.as_bytes()));
        index.extend(rows.iter().flat_map(|(_, crc, _)| crc.to_be_bytes()));
        index.extend(rows.iter().flat_map(|(.., offset)| offset.to_be_bytes()));
        index.extend(sum);
        index.extend(Sha1::digest(&index));
        Ok(Self { name: hex::encode(sum), index })
    }
}

fn deflate(encoder: &mut ZlibEncoder<Vec<u8>>, content: &[u8]) -> io::Result<Vec<u8>> {
    encoder.write_all(content)?;
    encoder.reset(Vec::new())
}
