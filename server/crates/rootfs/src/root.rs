//! Paths in the root that is being made. Each link is followed as it would be inside that root.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use choir_types::format;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

const MOST_ENTRIES: u64 = 2_000_000;

pub struct Root {
    pub path: PathBuf,
    fd: OwnedFd,
    pub most_bytes: u64,
    bytes: u64,
    entries: u64,
}

/// A name in a folder of the root. Its last part is not followed, unless the call follows it.
pub struct Place {
    path: PathBuf,
    _folder: OwnedFd,
}

impl std::ops::Deref for Place {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Root {
    pub fn open(path: &Path, most_bytes: u64) -> io::Result<Self> {
        let fd = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { path: path.into(), fd, most_bytes, bytes: 0, entries: 0 })
    }

    /// Before an entry is written.
    pub fn count(&mut self, bytes: u64) -> Result<()> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(bytes), self.entries + 1);
        ensure!(
            self.bytes <= self.most_bytes,
            "It unpacks to more than {}. Choose a smaller image, or raise `sandbox_disk`.",
            format::binary_bytes(self.most_bytes)
        );
        ensure!(
            self.entries <= MOST_ENTRIES,
            "It holds over 2,000,000 files. Choose a smaller image."
        );
        Ok(())
    }

    /// Fails with `EXDEV` for what a sandbox mounts over.
    pub fn open_at(&self, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
        let inside = ResolveFlags::IN_ROOT | ResolveFlags::NO_XDEV | ResolveFlags::NO_MAGICLINKS;
        let path = Path::new(".").join(path);
        loop {
            match rustix::fs::openat2(
                &self.fd,
                &path,
                flags | OFlags::CLOEXEC,
                Mode::empty(),
                inside,
            ) {
                // Something was renamed, anywhere on the machine, while a `..` was followed.
                Err(Errno::AGAIN) => {}
                opened => return Ok(opened?),
            }
        }
    }

    /// Its folder must exist.
    pub fn find(&self, path: &Path) -> io::Result<Place> {
        let (parent, name) =
            path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let folder = self.open_at(parent, OFlags::PATH | OFlags::DIRECTORY)?;
        let path = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
        Ok(Place { path, _folder: folder })
    }

    /// Makes the folders above it.
    pub fn place(&self, path: &Path) -> io::Result<Place> {
        match self.find(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            found => return found,
        }
        let above: Vec<&Path> =
            path.ancestors().skip(1).filter(|one| one.file_name().is_some()).collect();
        for folder in above.into_iter().rev() {
            match fs::create_dir(&*self.find(folder)?) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        self.find(path)
    }

    /// With nothing there.
    pub fn cleared(&self, path: impl AsRef<Path>) -> io::Result<Place> {
        let place = self.place(path.as_ref())?;
        place.remove().map(|()| place)
    }

    pub fn has(&self, path: &str) -> bool {
        self.open_at(path.as_ref(), OFlags::PATH).is_ok()
    }

    /// Empty if there is none.
    pub fn read(&self, path: &str) -> String {
        let file =
            self.open_at(path.as_ref(), OFlags::RDONLY | OFlags::NONBLOCK).map(fs::File::from);
        file.and_then(io::read_to_string).unwrap_or_default()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        fs::write(&*self.cleared(path)?, content)
    }

    pub fn names_in(&self, folder: &Path) -> Vec<PathBuf> {
        let names = self.find(&folder.join("any")).and_then(|place| {
            let entries = place.with_file_name("").read_dir()?;
            Ok(entries.flatten().map(|entry| folder.join(entry.file_name())).collect())
        });
        names.unwrap_or_default()
    }
}

impl Place {
    pub fn is_folder(&self) -> bool {
        self.symlink_metadata().is_ok_and(|found| found.is_dir())
    }

    pub fn remove(&self) -> io::Result<()> {
        let removed = if self.is_folder() {
            fs::remove_dir_all(&self.path)
        } else {
            fs::remove_file(&self.path)
        };
        removed.or_else(
            |error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) },
        )
    }
}
