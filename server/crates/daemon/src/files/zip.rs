//! Files and folders as a zip archive, streamed. A link is stored as a link.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;

use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Fault, Packed, calls};
use choir_types::WsPath;
use time::{OffsetDateTime, PrimitiveDateTime};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::Root;
use super::archive::Outgoing;
use super::transfer::place_of;

const LARGE_BYTES: u64 = 2 << 30;

pub fn serve(
    root: &Root,
    paths: &[WsPath],
    channel: &mut BlockingChannel<calls::Zip>,
) -> Result<(), Fault> {
    let mut left = Vec::new();
    for path in paths {
        left.push(if path.is_root() {
            (root.path().into(), "workspace".into())
        } else {
            (place_of(root, path)?, path.display_name())
        });
    }
    let mut archive =
        ZipWriter::new_stream(BufWriter::with_capacity(CHUNK_BYTES, Outgoing(channel)));
    while let Some((place, name)) = left.pop() {
        let Ok(found) = place.symlink_metadata() else { continue };
        let at = OffsetDateTime::from_unix_timestamp(found.mtime())
            .ok()
            .and_then(|at| PrimitiveDateTime::new(at.date(), at.time()).try_into().ok());
        let options = SimpleFileOptions::default()
            .unix_permissions(found.mode())
            .last_modified_time(at.unwrap_or_default());
        if found.is_dir() {
            archive.add_directory(&name, options).map_err(io::Error::other)?;
            for entry in fs::read_dir(&place)?.flatten() {
                // A zip's names are text, so odd bytes are spelled out, which keeps names apart.
                let own = entry.file_name().into_string().unwrap_or_else(|odd| {
                    odd.as_encoded_bytes().escape_ascii().to_string().replace("\\x", "%")
                });
                left.push((entry.path(), format!("{name}/{own}")));
            }
        } else if found.is_symlink() {
            archive
                .add_symlink(&name, fs::read_link(&place)?.to_string_lossy(), options)
                .map_err(io::Error::other)?;
        } else if found.is_file() {
            let options = options
                .compression_method(CompressionMethod::Deflated)
                .compression_level(Some(1))
                .large_file(found.len() > LARGE_BYTES);
            archive.start_file(&name, options).map_err(io::Error::other)?;
            io::copy(&mut File::open(&place)?.take(found.len()), &mut archive)?;
        }
    }
    archive.finish().map_err(io::Error::other)?.flush()?;
    channel.send(&Packed::Done)
}
