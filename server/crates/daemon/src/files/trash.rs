//! The trash. It is in the home folder, so that neither git nor a linked folder's owner sees it.
//!
//! Each entry is a folder named by its time, with the `item` and a note of its `origin`.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use choir_daemon_rpc::{Fault, FaultKind};
use choir_types::{Trashed, WsPath};

use super::transfer::{copy_whole, free_name, place_of, remove_place};
use super::{Root, change};

pub const FOLDER: &str = ".local/share/choir-trash";
/// Keeps a listing inside one frame.
const LISTED_PATH_BYTES: usize = 256 * 1024;

fn entry(root: &Root, id: &str) -> Result<PathBuf, Fault> {
    let place =
        id.parse::<u128>().ok().map(|number| root.home.join(FOLDER).join(number.to_string()));
    place
        .filter(|place| place.exists())
        .ok_or(Fault::new(FaultKind::NotFound, "That is no longer in the trash."))
}

fn read(root: &Root, id: &str) -> Option<Trashed> {
    let place = entry(root, id).ok()?;
    Some(Trashed {
        id: id.into(),
        encoded_path: WsPath::parse(
            fs::read_link(place.join("origin")).ok()?.as_os_str().as_encoded_bytes(),
        )
        .ok()?,
        is_folder: place.join("item").symlink_metadata().ok()?.is_dir(),
        trashed_at: (id.parse::<u128>().ok()? / 1_000_000) as i64,
    })
}

pub fn put(root: &Root, paths: &[WsPath]) -> Result<Vec<String>, Fault> {
    let put_one = |path: &WsPath| {
        let (source, id) = (
            place_of(root, path)?,
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string(),
        );
        let place = root.home.join(FOLDER).join(&id);
        // The two are separate mounts, so this is a copy, which is on disk before the original goes.
        let copied = fs::create_dir_all(&place)
            .and_then(|()| {
                std::os::unix::fs::symlink(
                    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.as_bytes()),
                    place.join("origin"),
                )
            })
            .and_then(|()| copy_whole(&source, &place.join("item"), &mut { u64::MAX }));
        if let Err(error) = copied {
            let _ = remove_place(&place);
            let fault = Fault::from(error).at(path);
            return Err(Fault::new(
                fault.kind,
                format!(
                    "{fault} It was not moved to the trash; you can delete it for good instead."
                ),
            ));
        }
        change::remove(root, path).map_err(|fault| fault.at(path))?;
        Ok(id)
    };
    super::transfer::for_each(paths, "moved to the trash", put_one)
}

pub fn list(root: &Root) -> Vec<Trashed> {
    let entries = fs::read_dir(root.home.join(FOLDER)).into_iter().flatten().flatten();
    let mut all: Vec<Trashed> =
        entries.filter_map(|entry| read(root, entry.file_name().to_str()?)).collect();
    all.sort_by(|one, other| other.id.cmp(&one.id));
    let mut bytes = 0;
    all.retain(|one| {
        bytes += one.encoded_path.as_bytes().len() + one.id.len();
        bytes < LISTED_PATH_BYTES
    });
    all
}

/// Where its old name is taken, it gets another.
pub fn restore(root: &Root, ids: &[String]) -> Result<(), Fault> {
    // Newest first, so that a folder is back before what was taken out of it earlier.
    for id in std::collections::BTreeSet::from_iter(ids).into_iter().rev() {
        let place = entry(root, id)?;
        let path = read(root, id)
            .ok_or(Fault::new(FaultKind::Invalid, "That entry of the trash is damaged."))?
            .encoded_path;
        let parent = change::real_parent(root, &path)?;
        root.make_folders(&parent).map_err(|errno| Fault::from(errno).at(&parent))?;
        copy_whole(
            &place.join("item"),
            &root.mounted(&free_name(root, &parent, path.name(), "restored")?),
            &mut { u64::MAX },
        )?;
        remove_place(&place)?;
    }
    Ok(())
}

pub fn purge(root: &Root, ids: Option<Vec<String>>) -> Result<(), Fault> {
    match ids {
        Some(ids) => ids.iter().try_for_each(|id| remove_place(&entry(root, id)?)),
        None if root.home.join(FOLDER).exists() => remove_place(&root.home.join(FOLDER)),
        None => Ok(()),
    }
}
