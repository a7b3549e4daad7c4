//! Listing folders.

use std::os::fd::{AsFd, OwnedFd};

use choir_daemon_rpc::{Fault, Listing};
use choir_types::{FileEntry, FileKind, WsPath, limits};
use rustix::fs::FileType;

use super::root::{Root, kind, look, names_in, stamp};

/// Keeps a page of long paths inside one frame, even with every byte percent-encoded.
pub const PAGE_PATH_BYTES: usize = 128 * 1024;

pub fn list(root: &Root, path: &WsPath, after: &[u8]) -> Result<Listing, Fault> {
    let folder = root.folder(&root.resolve(path)?)?;
    let (mut entries, mut path_bytes) = (Vec::new(), 0);
    for name in names_in(folder.as_fd())?.iter().filter(|name| &name[..] > after) {
        if entries.len() == limits::FOLDER_PAGE_ITEMS || path_bytes > PAGE_PATH_BYTES {
            return Ok(Listing { entries, more: true });
        }
        let path = path.join(name)?;
        path_bytes += path.as_bytes().len();
        entries.extend(entry_of(root, &folder, path)?);
    }
    Ok(Listing { entries, more: false })
}

pub fn stat(root: &Root, path: &WsPath, follows_link: bool) -> Result<FileEntry, Fault> {
    let real = if follows_link || path.is_root() {
        root.resolve(path)?
    } else {
        super::change::real_parent(root, path)?.join(path.name())?
    };
    let found = entry_of(root, &root.folder(&real.parent().unwrap_or_default())?, real)?;
    found
        .filter(|entry| !follows_link || entry.kind != FileKind::Other)
        .ok_or(rustix::io::Errno::NOENT.into())
}

/// `None` if it has gone.
pub fn entry_of(root: &Root, folder: &OwnedFd, path: WsPath) -> Result<Option<FileEntry>, Fault> {
    let Some(stat) = look(folder, if path.is_root() { b"." } else { path.name() })? else {
        return Ok(None);
    };
    let (kind, opens_as_folder) = match kind(&stat) {
        FileType::RegularFile => (FileKind::File, false),
        FileType::Directory => (FileKind::Dir, true),
        FileType::Symlink => (FileKind::Symlink, root.mounted_folder(&path).is_ok()),
        _ => (FileKind::Other, false),
    };
    let size = if kind == FileKind::Dir { 0 } else { stat.st_size as u64 };
    Ok(Some(FileEntry {
        name: path.display_name(),
        encoded_path: path,
        kind,
        size,
        modified_at: stamp(&stat).modified_ns / 1_000_000,
        opens_as_folder,
    }))
}
