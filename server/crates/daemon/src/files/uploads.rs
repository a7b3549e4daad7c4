//! Uploads that can be resumed. They wait in the home folder, where no checkpoint sees them,
//! until they are placed. An id ends in the upload's length, so nothing else needs keeping.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use choir_daemon_rpc::{BlockingChannel, Fault, FaultKind, Precondition, calls};
use choir_types::{Placing, UploadState, WsPath};

use super::change::{self, ALWAYS_ADMITTED_BYTES};
use super::staged::Staged;
use super::{Root, write_behind};
use crate::limits::LimitMonitor;

pub const FOLDER: &str = ".cache/choir-uploads";
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

fn place_of(root: &Root, id: &str) -> PathBuf {
    root.home.join(FOLDER).join(
        id.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', ""),
    )
}

pub fn begin(
    root: &Root,
    monitor: &LimitMonitor,
    id: &str,
    length: u64,
) -> Result<UploadState, Fault> {
    let folder = root.home.join(FOLDER);
    fs::create_dir_all(&folder)?;
    let is_stale = |entry: &fs::DirEntry| {
        entry
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|at| at.elapsed().unwrap_or_default() > KEPT_FOR)
    };
    for stale in fs::read_dir(&folder)?.flatten().filter(is_stale) {
        let _ = fs::remove_file(stale.path());
    }
    if length > ALWAYS_ADMITTED_BYTES as u64
        && let (room, complaint) = monitor.disk.room()
        && length > room
    {
        return Err(Fault::new(FaultKind::NoSpace, format!("It does not fit. {complaint}")));
    }
    let id = format!("{id}-{length}");
    File::create_new(place_of(root, &id))?;
    state(root, &id)
}

pub fn state(root: &Root, id: &str) -> Result<UploadState, Fault> {
    let found = || {
        Some(UploadState {
            id: id.into(),
            length: id.rsplit_once('-')?.1.parse().ok()?,
            offset: place_of(root, id).metadata().ok()?.len(),
        })
    };
    found().ok_or(Fault::new(
        FaultKind::NotFound,
        "There is no such upload. It may have expired; start it again.",
    ))
}

/// A cut connection that has not been noticed yet writes the same bytes to the same places as
/// the one that resumes it, so the two need no lock.
pub fn append(
    root: &Root,
    id: &str,
    channel: &mut BlockingChannel<calls::AppendUpload>,
) -> Result<(), Fault> {
    let mut upload = state(root, id)?;
    let file = File::options().write(true).open(place_of(root, id))?;
    channel.reply(&upload)?;
    loop {
        let chunk: Bytes = channel.recv()?;
        if chunk.is_empty() {
            file.sync_all()?;
            return channel.send(&upload);
        } else if upload.offset + chunk.len() as u64 > upload.length {
            return Err(Fault::new(FaultKind::Invalid, "That is more than the upload's length."));
        }
        write_behind::write_at(&file, &chunk, upload.offset)?;
        upload.offset += chunk.len() as u64;
    }
}

pub fn discard(root: &Root, id: &str) -> Result<UploadState, Fault> {
    let upload = state(root, id)?;
    fs::remove_file(place_of(root, id))?;
    Ok(upload)
}

pub fn place(root: &Root, placing: &Placing) -> Result<Vec<WsPath>, Fault> {
    let mut taken = Vec::new();
    for item in &placing.items {
        let path = &item.encoded_path;
        let placed = match &item.upload {
            Some(id) => place_one(root, id, path, placing.replace),
            None => root.resolve(path).and_then(|real| Ok(root.make_folders(&real).map(drop)?)),
        };
        match placed {
            Err(fault) if fault.kind == FaultKind::Stale => taken.push(path.clone()),
            outcome => outcome.map_err(|fault| fault.at(path))?,
        }
    }
    Ok(taken)
}

fn place_one(root: &Root, id: &str, path: &WsPath, replace: bool) -> Result<(), Fault> {
    let UploadState { offset, length, .. } = state(root, id)?;
    if offset != length {
        return Err(Fault::new(
            FaultKind::Invalid,
            format!("Only {offset} of its {length} bytes have arrived. Send the rest."),
        ));
    }
    let staged = Staged::new(root)?;
    write_behind::copy(&File::open(place_of(root, id))?, &staged.file)?;
    change::commit(
        root,
        &staged,
        path,
        &if replace { Precondition::None } else { Precondition::Absent },
    )?;
    discard(root, id).map(drop)
}
