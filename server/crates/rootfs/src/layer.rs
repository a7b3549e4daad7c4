//! Unpacks a tar archive over the root, as a layer of an OCI image is.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, anyhow, ensure};
use choir_types::{headline, limits};
use tar::EntryType;

use crate::root::Root;

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..opq";
/// A sandbox has its own.
const NOT_OURS: [&str; 4] = ["proc", "dev", "sys", "run/choir"];

pub fn unpack(root: &mut Root, archive: impl Read) -> Result<()> {
    // A whiteout hides only what earlier layers hold.
    let mut own = HashSet::<PathBuf>::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = relative(&entry.path()?)?;
        root.count(entry.size())?;
        let Some(name) = path.file_name() else { continue };
        let kind = entry.header().entry_type();
        if NOT_OURS.iter().any(|folder| path.starts_with(folder)) || path == Path::new("run") {
            continue;
        }
        let outcome = match name.to_str().and_then(|name| name.strip_prefix(WHITEOUT)) {
            Some(OPAQUE) => hide_within(root, &path.with_file_name(""), &own),
            Some("" | "." | "..") => Ok(()),
            Some(hidden) => hide(root, &path.with_file_name(hidden), &own),
            None => {
                own.extend(path.ancestors().map(Path::to_owned));
                let target = entry.link_name()?.unwrap_or_default().into_owned();
                let target = if kind == EntryType::Link { relative(&target)? } else { target };
                add(root, &path, &target, &mut entry)
            }
        };
        match outcome {
            Err(error) if error.kind() != io::ErrorKind::CrossesDevices => {
                return Err(anyhow!(
                    "/{} cannot be unpacked: {error}.",
                    headline(&path.to_string_lossy())
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

fn relative(path: &Path) -> Result<PathBuf> {
    let shown = || headline(&path.to_string_lossy());
    ensure!(
        path.components().all(|part| part != Component::ParentDir),
        "It names {}, which leads out of its root.",
        shown()
    );
    ensure!(
        path.as_os_str().len() <= limits::PATH_BYTES
            && path.components().count() <= limits::PATH_DEPTH,
        "It names {}, which is too long or too deep.",
        shown()
    );
    Ok(path.components().filter(|part| matches!(part, Component::Normal(_))).collect())
}

fn add(
    root: &Root,
    path: &Path,
    target: &Path,
    entry: &mut tar::Entry<impl Read>,
) -> io::Result<()> {
    // No file is set-user-id, and none is closed to the one user that there is.
    let (mode, changed) = (entry.header().mode()? & 0o777, entry.header().mtime().unwrap_or(0));
    match entry.header().entry_type() {
        EntryType::Directory => {
            let place = root.place(path)?;
            if !place.is_folder() {
                place.remove()?;
                fs::create_dir(&*place)?;
            }
            fs::set_permissions(&*place, Permissions::from_mode(mode | 0o700))
        }
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            let mut file = File::create_new(&*root.cleared(path)?)?;
            io::copy(entry, &mut file)?;
            file.set_permissions(Permissions::from_mode(mode | 0o600))?;
            // Python's compiled files are valid only for their sources' times.
            file.set_modified(UNIX_EPOCH + Duration::from_secs(changed.min(u32::MAX.into())))
        }
        EntryType::Symlink => symlink(target, &*root.cleared(path)?),
        EntryType::Link if target != path => {
            fs::hard_link(&*root.find(target)?, &*root.cleared(path)?)
        }
        // Devices and pipes.
        _ => Ok(()),
    }
}

fn hide(root: &Root, path: &Path, own: &HashSet<PathBuf>) -> io::Result<()> {
    match root.find(path) {
        _ if NOT_OURS.iter().any(|folder| path == Path::new(folder)) => Ok(()),
        Ok(place) if !own.contains(path) && path != Path::new("run") => place.remove(),
        Ok(place) if place.is_folder() => hide_within(root, path, own),
        _ => Ok(()),
    }
}

fn hide_within(root: &Root, folder: &Path, own: &HashSet<PathBuf>) -> io::Result<()> {
    root.names_in(folder).iter().try_for_each(|path| hide(root, path, own))
}

#[cfg(test)]
mod tests {
    use EntryType::{Char, Directory, Link, Regular, Symlink};

    use super::*;

    /// Each entry has its kind, its name, and its content or target. Names are written unchecked.
    fn layer(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, name, rest) in entries {
            let (mut header, content) =
                (tar::Header::new_old(), if *kind == Regular { *rest } else { "" });
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            if *kind != Regular {
                header.as_old_mut().linkname[..rest.len()].copy_from_slice(rest.as_bytes());
            }
            header.set_entry_type(*kind);
            header.set_mode(0o4555);
            header.set_size(content.len() as u64);
            header.set_cksum();
            archive.append(&header, content.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn root_in(folder: &Path) -> Root {
        fs::create_dir(folder.join("root")).unwrap();
        Root::open(&folder.join("root"), 100).unwrap()
    }

    #[test]
    fn a_later_layer_replaces_and_hides_only_what_earlier_ones_hold() {
        let folder = tempfile::tempdir().unwrap();
        let mut root = root_in(folder.path());
        let first = [
            (Regular, "./usr/lib/old", "1"),
            (Symlink, "lib", "/usr/lib"),
            (Regular, "opt/deep/old", "1"),
            (Regular, "gone/file", "1"),
            (Link, "twin", "./usr/lib/old"),
        ];
        let second = [
            (Regular, "lib/old", "2"),
            (Regular, "opt/deep/new", "2"),
            (Regular, "opt/.wh..wh..opq", ""),
            (Regular, ".wh.gone", ""),
            (Char, "null", ""),
        ];
        unpack(&mut root, &layer(&first)[..]).unwrap();
        unpack(&mut root, &layer(&second)[..]).unwrap();
        assert_eq!(
            ["usr/lib/old", "twin", "opt/deep/new"].map(|path| root.read(path)),
            ["2", "1", "2"]
        );
        assert_eq!(["opt/deep/old", "gone", "null"].map(|path| root.has(path)), [false; 3]);
        assert_eq!(root.path.join("twin").metadata().unwrap().permissions().mode() & 0o7777, 0o755);
    }

    #[test]
    fn no_name_or_link_reaches_outside_the_root() {
        let folder = tempfile::tempdir().unwrap();
        let (mut root, outside) = (root_in(folder.path()), folder.path().join("outside"));
        fs::write(&outside, "kept").unwrap();
        let (above, full) = (folder.path().to_str().unwrap(), outside.to_str().unwrap());
        for entries in [
            &[(Regular, "../outside", "x")][..],
            &[(Regular, full, "x")],
            &[(Symlink, "a", above), (Regular, "a/outside", "x")],
            &[(Symlink, "b", "../.."), (Symlink, "c", ".."), (Regular, "c/outside", "x")],
            &[(Symlink, "d", full), (Regular, "d", "x")],
            &[(Symlink, "e", above), (Directory, "e", ""), (Regular, "e/outside", "x")],
            &[(Link, "f", "../outside")],
            &[(Symlink, "g", full), (Link, "h", "g"), (Regular, "h", "x")],
            &[(Regular, "c/.wh.outside", ""), (Regular, ".wh...", "")],
            &[(Regular, "a/.wh..wh..opq", ""), (Regular, "c/.wh..wh..opq", "")],
        ] {
            let _ = unpack(&mut root, &layer(entries)[..]);
            let found = outside.metadata().unwrap();
            assert_eq!(fs::read_to_string(&outside).unwrap(), "kept", "{entries:?}");
            assert_eq!(std::os::unix::fs::MetadataExt::nlink(&found), 1, "{entries:?}");
            assert_eq!(folder.path().read_dir().unwrap().count(), 2, "{entries:?}");
        }
    }

    #[test]
    fn a_layer_is_refused_before_it_passes_the_limit() {
        let folder = tempfile::tempdir().unwrap();
        let (mut root, content) = (root_in(folder.path()), "x".repeat(60));
        let error =
            unpack(&mut root, &layer(&[(Regular, "a", &content), (Regular, "b", &content)])[..]);
        assert!(error.unwrap_err().to_string().contains("raise `sandbox_disk`"));
        assert!(root.has("a") && !root.has("b"));
    }
}
