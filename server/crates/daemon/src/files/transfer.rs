//! Copying and moving. Links are copied as links, and nothing is replaced.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use choir_daemon_rpc::{Fault, FaultKind};
use choir_types::{Transfer, WsPath, limits};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::Root;
use super::change::{self, real_parent, remove_tree};
use super::root::open_child_folder;
use crate::limits::LimitMonitor;

/// All or none.
pub fn transfer(root: &Root, monitor: &LimitMonitor, request: &Transfer) -> Result<(), Fault> {
    let (into, mut done) = (root.resolve(&request.into)?, Vec::new());
    let mut room = request.copy.then(|| monitor.disk.room());
    let Err(fault) = request.paths.iter().try_for_each(|from| {
        let to = match &mut room {
            Some(room) => copy_into(root, from, &into, room)?,
            None if real_parent(root, from)? == into => return Ok(()),
            None => {
                let to = into.join(from.name())?;
                change::rename(root, from, &to).map(|()| to)?
            }
        };
        done.push((from, to));
        Ok::<_, Fault>(())
    }) else {
        return Ok(());
    };
    let stays = |(from, to): &(&WsPath, WsPath)| match request.copy {
        true => change::remove(root, to).is_err(),
        false => change::rename(root, to, from).is_err(),
    };
    let left: Vec<&WsPath> =
        done.iter().rev().filter(|one| stays(one)).map(|(from, _)| *from).collect();
    let deed = if request.copy { "copied" } else { "moved" };
    Err(if request.paths.len() > 1 { after_some(fault, &left, deed) } else { fault })
}

/// Says which of several paths had been dealt with when it failed.
fn after_some(fault: Fault, done: &[&WsPath], deed: &str) -> Fault {
    const NAMED: usize = 20;
    let mut names: Vec<String> = done.iter().take(NAMED).map(ToString::to_string).collect();
    names.extend((done.len() > NAMED).then(|| format!("and {} more", done.len() - NAMED)));
    let message = match done {
        [] => format!("{fault} Nothing was {deed}."),
        _ => format!("{fault} Only these were {deed}: {}.", names.join(", ")),
    };
    Fault::new(fault.kind, message)
}

/// Until one fails.
pub fn for_each<T>(
    paths: &[WsPath],
    deed: &str,
    act: impl Fn(&WsPath) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let one = |(place, path): (usize, &WsPath)| match act(path) {
        Err(fault) if place > 0 => Err(after_some(fault, &Vec::from_iter(&paths[..place]), deed)),
        outcome => outcome,
    };
    paths.iter().enumerate().map(one).collect()
}

fn copy_into(
    root: &Root,
    from: &WsPath,
    into: &WsPath,
    (room, complaint): &mut (u64, String),
) -> Result<WsPath, Fault> {
    let (source, to) = (place_of(root, from)?, free_name(root, into, from.name(), "copy")?);
    let target = root.mounted(&to);
    if target.starts_with(&source) {
        return Err(Fault::new(FaultKind::Invalid, "A folder cannot be copied into itself."));
    }
    copy_whole(&source, &target, room).map(|()| to).map_err(|error| match error.kind() {
        io::ErrorKind::QuotaExceeded => {
            Fault::new(FaultKind::NoSpace, format!("The copy does not fit. {complaint}"))
        }
        _ => Fault::from(error).at(from),
    })
}

pub fn copy(root: &Root, monitor: &LimitMonitor, from: &WsPath, to: &WsPath) -> Result<(), Fault> {
    let (source, target) =
        (place_of(root, from)?, root.mounted(&real_parent(root, to)?.join(to.name())?));
    // Measuring the disk for each small file would make a folder's copy crawl.
    let mut room = if source.symlink_metadata()?.len() > change::ALWAYS_ADMITTED_BYTES as u64 {
        monitor.disk.room().0
    } else {
        u64::MAX
    };
    copy_whole(&source, &target, &mut room).map_err(|error| {
        if error.kind() == io::ErrorKind::QuotaExceeded {
            Errno::DQUOT.into()
        } else {
            error.into()
        }
    })
}

/// The full path of the thing itself, link or not.
pub fn place_of(root: &Root, path: &WsPath) -> Result<PathBuf, Fault> {
    let place = root.mounted(&real_parent(root, path)?.join(path.name())?);
    place.symlink_metadata().map_err(|error| Fault::from(error).at(path))?;
    Ok(place)
}

/// `a.txt`, or else `a copy.txt`, `a copy 2.txt` and so on.
pub fn free_name(root: &Root, folder: &WsPath, name: &[u8], word: &str) -> Result<WsPath, Fault> {
    for number in 0..10_000 {
        let mark = match number {
            0 => String::new(),
            1 => format!(" {word}"),
            _ => format!(" {word} {number}"),
        };
        let path = folder.join_marked(name, &mark)?;
        if root.mounted(&path).symlink_metadata().is_err() {
            return Ok(path);
        }
    }
    Err(Errno::EXIST.into())
}

/// On disk when it returns. If it fails, no part of the copy is left.
pub fn copy_whole(source: &Path, target: &Path, room: &mut u64) -> io::Result<()> {
    let parent = File::open(target.parent().unwrap_or(target))?;
    match copy_tree(source, target, room, 0) {
        Ok(()) if source.is_file() && !source.is_symlink() => {
            File::open(target)?.sync_all().and(parent.sync_all())
        }
        Ok(()) => Ok(rustix::fs::syncfs(parent)?),
        Err(error) => {
            if error.kind() != io::ErrorKind::AlreadyExists {
                let _ = remove_place(target);
            }
            Err(error)
        }
    }
}

pub fn remove_place(place: &Path) -> Result<(), Fault> {
    let (parent, name) = place.parent().zip(place.file_name()).ok_or(Errno::INVAL)?;
    remove_tree(
        &open_child_folder(rustix::fs::CWD, parent.as_os_str().as_encoded_bytes())?,
        name.as_encoded_bytes(),
        0,
    )
}

fn copy_tree(source: &Path, target: &Path, room: &mut u64, depth: usize) -> io::Result<()> {
    let found = source.symlink_metadata()?;
    if found.is_symlink() {
        return symlink(fs::read_link(source)?, target);
    } else if found.is_dir() && depth > limits::PATH_DEPTH {
        return Err(Errno::NAMETOOLONG.into());
    } else if found.is_dir() {
        fs::create_dir(target)?;
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy_tree(&source.join(&name), &target.join(name), room, depth + 1)?;
        }
    } else if found.is_file() {
        *room = room.checked_sub(found.len()).ok_or(io::ErrorKind::QuotaExceeded)?;
        let mut original = File::options()
            .read(true)
            .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32)
            .open(source)?;
        let mut copy = File::create_new(target)?;
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(found.modified()?)?;
    } else {
        // A pipe or a socket holds nothing, so a pipe keeps its place.
        rustix::fs::mkfifoat(rustix::fs::CWD, target, rustix::fs::Mode::RUSR)?;
    }
    fs::set_permissions(target, found.permissions())
}
