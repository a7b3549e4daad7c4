//! Adding up the space that a sandbox's files take.

use std::collections::HashSet;
use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::rc::Rc;

use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::processes::table;

/// An empty file costs an inode.
const LEAST_BYTES_A_FILE: u64 = 512;

#[derive(Default)]
pub struct DiskUse {
    pub bytes: u64,
    /// Whether a folder of the workload's own could not be read.
    pub is_partial: bool,
    linked: HashSet<(u64, u64)>,
}

impl DiskUse {
    pub fn of(folders: &[PathBuf]) -> Self {
        let mut total = Self::default();
        crate::capability::reading_all(|| folders.iter().for_each(|top| total.add_tree(top)));
        total.add_deleted(folders);
        total
    }

    fn add(&mut self, found: &Stat) {
        if is_folder(found)
            || found.st_nlink == 1
            || self.linked.insert((found.st_dev, found.st_ino))
        {
            self.bytes += (found.st_blocks as u64 * 512).max(LEAST_BYTES_A_FILE);
        }
    }

    /// By descriptors, since folders can nest deeper than a path can be long.
    fn add_tree(&mut self, top: &PathBuf) {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut left = Vec::new();
        let opened = fs::open(top, flags, Mode::empty());
        self.is_partial |= opened.and_then(|top| self.add_entries(top, &mut left)).is_err();
        while let Some((parent, name, owner)) = left.pop() {
            let opened = fs::openat(&*parent, &name, flags | OFlags::NOFOLLOW, Mode::empty());
            drop(parent);
            match opened.and_then(|folder| self.add_entries(folder, &mut left)) {
                Ok(()) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
                Err(_) => self.is_partial |= owner == rustix::process::geteuid().as_raw(),
            }
        }
    }

    fn add_entries(
        &mut self,
        folder: OwnedFd,
        left: &mut Vec<(Rc<OwnedFd>, CString, u32)>,
    ) -> Result<(), Errno> {
        let folder = Rc::new(folder);
        for entry in Dir::read_from(&*folder)? {
            let entry = entry?;
            let name = entry.file_name();
            let found = match fs::statat(&*folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                _ if name == c"." || name == c".." => continue,
                Err(Errno::NOENT) => continue,
                found => found?,
            };
            self.add(&found);
            left.extend(is_folder(&found).then(|| (folder.clone(), name.into(), found.st_uid)));
        }
        Ok(())
    }

    /// A file that is deleted but still open takes space, and has no name to be found by.
    fn add_deleted(&mut self, folders: &[PathBuf]) {
        let devices: Vec<u64> = folders.iter().flat_map(fs::stat).map(|top| top.st_dev).collect();
        let open = table::all()
            .into_iter()
            .flat_map(|one| std::fs::read_dir(format!("/proc/{}/fd", one.pid)));
        for found in open.flatten().flatten().flat_map(|descriptor| fs::stat(descriptor.path())) {
            if found.st_nlink == 0 && devices.contains(&found.st_dev) {
                self.add(&found);
            }
        }
    }
}

fn is_folder(found: &Stat) -> bool {
    FileType::from_raw_mode(found.st_mode) == FileType::Directory
}
