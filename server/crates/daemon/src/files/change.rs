//! Saving, making, moving and removing. Each is on disk before it is acknowledged.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::time::SystemTime;

use choir_daemon_rpc::{BlockingChannel, Fault, FaultKind, Precondition, Upload, Written, calls};
use choir_types::{WsPath, limits};
use rustix::fs::{self, AtFlags, FallocateFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::root::{
    Root, Writable, kind, look, names_in, open_child_folder, permissions, require_file, stamp,
};
use super::staged::{self, Staged};
use super::write_behind;

/// So much can be saved even over the disk limit, so that no edit in Writer is lost.
pub const ALWAYS_ADMITTED_BYTES: usize = limits::WRITER_FILE_BYTES;

pub fn write(
    root: &Root,
    monitor: &crate::limits::LimitMonitor,
    path: &WsPath,
    channel: &mut BlockingChannel<calls::Write>,
) -> Result<(), Fault> {
    root.resolve(path)?.parent().ok_or(Errno::ISDIR)?;
    let staged = Staged::new(root)?;
    channel.reply(&())?;
    let (mut received, mut room) = (0, None);
    let written = loop {
        match channel.recv()? {
            Upload::Chunk(chunk) => {
                received += chunk.len();
                if received > ALWAYS_ADMITTED_BYTES {
                    let (room, complaint) = room.get_or_insert_with(|| monitor.disk.room());
                    if received as u64 > *room {
                        return Err(Fault::new(
                            FaultKind::NoSpace,
                            format!("It does not fit. {complaint}"),
                        ));
                    }
                }
                write_behind::write_at(&staged.file, &chunk, (received - chunk.len()) as u64)?;
            }
            Upload::Commit(precondition) => break commit(root, &staged, path, &precondition)?,
            Upload::Overwrite(precondition) => {
                break match check(root, path, &precondition)? {
                    (real, Some(_)) => overwrite(root, &staged, &real)?,
                    (_, None) => commit(root, &staged, path, &precondition)?,
                };
            }
        }
    };
    channel.send(&written)
}

pub fn commit(
    root: &Root,
    staged: &Staged,
    path: &WsPath,
    precondition: &Precondition,
) -> Result<Written, Fault> {
    // The kernel's own stamp is coarse, and two saves must never share an ETag.
    staged.file.set_modified(SystemTime::now())?;
    staged.file.sync_all()?;

    let (real, old) = check(root, path, precondition)?;
    let folder = root.make_folders(&real.parent().ok_or(Errno::ISDIR)?)?;
    staged.place(&folder, real.name(), old.as_ref().map_or(0o644, permissions), old.is_some())?;
    fs::fsync(&folder)?;
    Ok(Written { stamp: stamp(&fs::fstat(&staged.file)?), created: old.is_none() })
}

/// Where the file really is, and what is there now.
fn check(
    root: &Root,
    path: &WsPath,
    precondition: &Precondition,
) -> Result<(WsPath, Option<Stat>), Fault> {
    let real = root.resolve(path)?;
    let parent = real.parent().ok_or(Errno::ISDIR)?;
    let old = match root.folder(&parent) {
        Err(Errno::NOENT) => None,
        folder => look(folder?, real.name())?,
    };
    old.as_ref().map(require_file).transpose()?;
    let (holds, complaint) = match (precondition, &old) {
        (Precondition::None, _) => (true, ""),
        (Precondition::Absent, _) => (old.is_none(), "That name is taken. Choose another."),
        (_, None) => (false, "The file was removed after it was read."),
        (Precondition::Present, _) => (true, ""),
        (Precondition::EtagIn(etags), Some(old)) => (
            etags.contains(&stamp(old).etag()),
            "The file changed after it was read. Read it again, then save.",
        ),
    };
    if !holds {
        return Err(Fault::new(FaultKind::Stale, complaint));
    }
    Ok((real, old))
}

fn overwrite(root: &Root, staged: &Staged, real: &WsPath) -> Result<Written, Fault> {
    let (old, stat) = root.file(real)?;
    let mode = Mode::from_raw_mode(permissions(&stat));
    // A save replaces a read-only file too. Writing also clears the set-id bits.
    let is_lent = !mode.contains(Mode::WUSR) || mode.intersects(Mode::SUID | Mode::SGID);
    if is_lent {
        fs::fchmod(&old, mode | Mode::WUSR)?;
    }
    let written = root.open_exact(real, OFlags::WRONLY).map_err(Fault::from).and_then(|fd| {
        let (mut file, mut new) = (File::from(fd), &staged.file);
        let length = new.metadata()?.len();
        // Room comes first, so that a full disk leaves the old content whole.
        match fs::fallocate(&file, FallocateFlags::KEEP_SIZE, 0, length.max(1)) {
            Ok(()) | Err(Errno::OPNOTSUPP) => {}
            Err(errno) => return Err(errno.into()),
        }
        new.rewind()?;
        io::copy(&mut new, &mut file)?;
        file.set_len(length)?;
        // As in `commit`. Only a file's owner may do it.
        let _ = file.set_modified(SystemTime::now());
        Ok(file.sync_all()?)
    });
    if is_lent {
        fs::fchmod(&old, mode)?;
    }
    written.and(Ok(Written { stamp: stamp(&fs::fstat(&old)?), created: false }))
}

pub fn make_folder(root: &Root, path: &WsPath) -> Result<(), Fault> {
    let parent = root.make_folders(&real_parent(root, path)?)?;
    fs::mkdirat(&parent, path.name(), Mode::from_raw_mode(0o777))?;
    Ok(fs::fsync(&parent)?)
}

/// A link is removed, never what it points to.
pub fn remove(root: &Root, path: &WsPath) -> Result<(), Fault> {
    let parent = root.folder(&real_parent(root, path)?)?;
    remove_tree(&parent, path.name(), 0)?;
    Ok(fs::fsync(&parent)?)
}

pub fn rename(root: &Root, from: &WsPath, to: &WsPath) -> Result<(), Fault> {
    let source = || -> Result<OwnedFd, Fault> {
        let parent = root.folder(&real_parent(root, from)?)?;
        look(&parent, from.name())?.ok_or(Errno::NOENT)?;
        Ok(parent)
    };
    let source = source().map_err(|fault| fault.at(from))?;
    let place = || -> Result<(), Fault> {
        let target = root.make_folders(&real_parent(root, to)?)?;
        match staged::rename((&source, from.name()), (&target, to.name()), false) {
            Err(Errno::INVAL) => {
                Err(Fault::new(FaultKind::Invalid, "A folder cannot be moved into itself."))
            }
            moved => Ok(moved.and(fs::fsync(&source)).and(fs::fsync(&target))?),
        }
    };
    place().map_err(|fault| fault.at(to))
}

pub fn real_parent(root: &Root, path: &WsPath) -> Result<WsPath, Fault> {
    let whole = || Fault::new(FaultKind::Invalid, "Name a file or folder inside the workspace.");
    root.resolve(&path.parent().ok_or_else(whole)?)
}

pub fn remove_tree(parent: &OwnedFd, name: &[u8], depth: usize) -> Result<(), Fault> {
    if kind(&look(parent, name)?.ok_or(Errno::NOENT)?) != FileType::Directory {
        return Ok(fs::unlinkat(parent, name, AtFlags::empty())?);
    }
    if depth > limits::PATH_DEPTH {
        return Err(Fault::new(FaultKind::Limit, "Nested too deep. Use `rm -r` in a terminal."));
    }
    let folder = Writable::new(open_child_folder(parent, name)?)?;
    for child in names_in(folder.fd.as_fd())? {
        remove_tree(&folder.fd, &child, depth + 1)?;
    }
    Ok(fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}
