//! The workspace or its home folder as a tar archive, for a snapshot or a copy.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bytes::{Buf, Bytes};
use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Fault, PackSource, Packed, Part, calls};
use choir_types::WsPath;

use super::{Root, portable};

pub struct Outgoing<'a, C>(pub &'a mut BlockingChannel<C>);

struct Incoming<'a> {
    channel: &'a mut BlockingChannel<calls::Unpack>,
    /// `None` after the last chunk.
    unread: Option<Bytes>,
}

fn folder_of(root: &Root, part: Part) -> &Path {
    if part == Part::Home { &root.home } else { root.path() }
}

pub fn pack(
    root: &Root,
    source: PackSource,
    channel: &mut BlockingChannel<calls::Pack>,
) -> Result<(), Fault> {
    match source {
        PackSource::Part(part) => {
            pack_as(folder_of(root, part).into(), PathBuf::new(), part, channel)
        }
        PackSource::Path { from, to } => pack_as(
            root.mounted(&from),
            OsStr::from_bytes(to.as_bytes()).into(),
            Part::Files,
            channel,
        ),
    }
}

fn pack_as(
    top: PathBuf,
    name: PathBuf,
    part: Part,
    channel: &mut BlockingChannel<calls::Pack>,
) -> Result<(), Fault> {
    let mut archive = tar::Builder::new(BufWriter::with_capacity(CHUNK_BYTES, Outgoing(channel)));
    let (mut left, mut left_out) = (vec![(top, name)], Vec::new());
    while let Some((path, relative)) = left.pop() {
        let is_top = relative.as_os_str().is_empty();
        let Ok(found) = (if is_top { path.metadata() } else { path.symlink_metadata() }) else {
            continue;
        };
        let mut header = tar::Header::new_gnu();
        header.set_metadata(&found);
        if part == Part::Home
            && [super::trash::FOLDER, super::uploads::FOLDER]
                .iter()
                .any(|passing| relative == Path::new(passing))
        {
            continue;
        } else if part == Part::Home && !portable::is_portable(&relative, found.is_dir()) {
            if let Some(rest) = portable::portable_part(&relative, &path) {
                header.set_entry_type(tar::EntryType::Regular);
                header.set_mode(0o644);
                header.set_size(rest.len() as u64);
                archive.append_data(&mut header, &relative, &rest[..])?;
            } else {
                left_out.push(relative);
            }
        } else if found.is_dir() {
            if !is_top {
                archive.append_data(&mut header, &relative, io::empty())?;
            }
            match fs::read_dir(path) {
                Ok(entries) => left.extend(
                    entries.flatten().map(|one| (one.path(), relative.join(one.file_name()))),
                ),
                Err(_) => left_out.push(relative),
            }
        } else if let Ok(target) = fs::read_link(&path) {
            archive.append_link(&mut header, &relative, target)?;
        } else if let Some(Ok(file)) = found.is_file().then(|| File::open(&path)) {
            // Exactly the size in the header, even if the file is being written.
            archive.append_data(
                &mut header,
                &relative,
                file.chain(io::repeat(0)).take(found.len()),
            )?;
        } else if found.is_file() {
            left_out.push(relative);
        }
    }
    archive.into_inner()?.flush()?;
    for path in left_out {
        channel.send(&Packed::LeftOut(format!(
            "{}{}",
            if part == Part::Home { "~/" } else { "" },
            path.display()
        )))?;
    }
    channel.send(&Packed::Done)
}

pub fn unpack(
    root: &Root,
    part: Part,
    channel: &mut BlockingChannel<calls::Unpack>,
) -> Result<(), Fault> {
    let mut archive = tar::Archive::new(Incoming { channel, unread: Some(Bytes::new()) });
    archive.set_preserve_permissions(true);
    archive.unpack(folder_of(root, part))?;
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    rustix::fs::syncfs(root.folder(&WsPath::root())?)?;
    channel.send(&())
}

impl<C: calls::Call<Output = Packed>> Write for Outgoing<'_, C> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0.send(&Packed::Chunk(Bytes::copy_from_slice(chunk))).map_err(io::Error::other)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Incoming<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.as_ref().is_some_and(Bytes::is_empty) {
            self.unread = Some(self.channel.recv().map_err(io::Error::other)?)
                .filter(|chunk| !chunk.is_empty());
        }
        self.unread.as_mut().map_or(Ok(0), |unread| unread.reader().read(buffer))
    }
}
