//! Opening paths beneath the workspace, and nowhere else.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use choir_daemon_rpc::{Fault, Stamp};
use choir_types::WsPath;
use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

pub const MAX_LINKS: usize = 40;

pub struct Root {
    fd: OwnedFd,
    mount: PathBuf,
    pub home: PathBuf,
}

impl Root {
    pub fn open(mount: &Path) -> io::Result<Self> {
        let fd =
            fs::open(mount, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self {
            fd,
            mount: mount.into(),
            home: std::env::home_dir().ok_or(io::Error::other("HOME is not set"))?,
        })
    }

    /// After `chmod 000 /workspace`, no terminal could start there to put it right.
    pub fn keep_accessible(&self) {
        if let Ok(stat) = fs::fstat(&self.fd)
            && stat.st_mode & 0o500 != 0o500
        {
            let _ = fs::chmod(&self.mount, Mode::from_raw_mode(stat.st_mode | 0o700));
        }
    }

    /// Follows the links on `path`, which need not exist, to where it really is.
    ///
    /// This is not what confines: [`open_exact`](Self::open_exact) refuses any link that
    /// appears afterwards. It lets links work that name `/workspace` by its full path.
    pub fn resolve(&self, path: &WsPath) -> Result<WsPath, Fault> {
        let mut real = WsPath::root();
        let mut left: VecDeque<Vec<u8>> = path.names().map(<[u8]>::to_vec).collect();
        let mut links = 0;
        while let Some(name) = left.pop_front() {
            if name == b".." {
                real = real.parent().ok_or(Errno::XDEV)?;
                continue;
            }
            let next = real.join(&name)?;
            let Ok(target) = fs::readlinkat(&self.fd, next.as_bytes(), Vec::new()) else {
                real = next;
                continue;
            };
            links += 1;
            if links > MAX_LINKS {
                return Err(Errno::LOOP.into());
            }
            let mut target = Path::new(OsStr::from_bytes(target.as_bytes()));
            if target.is_absolute() {
                target = target.strip_prefix(&self.mount).map_err(|_| Errno::XDEV)?;
                real = WsPath::root();
            }
            for name in target.iter().rev().filter(|name| *name != ".") {
                left.push_front(name.as_bytes().to_vec());
            }
        }
        Ok(real)
    }

    /// Follows no link, and never waits on a pipe.
    pub fn open_exact(&self, path: &WsPath, flags: OFlags) -> Result<OwnedFd, Errno> {
        let path = if path.is_root() { b"." } else { path.as_bytes() };
        let flags = flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let beneath = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        fs::openat2(&self.fd, path, flags, Mode::empty(), beneath)
    }

    pub fn folder(&self, real: &WsPath) -> Result<OwnedFd, Errno> {
        self.open_exact(real, OFlags::RDONLY | OFlags::DIRECTORY)
    }

    pub fn file(&self, real: &WsPath) -> Result<(File, Stat), Errno> {
        let fd = self.open_exact(real, OFlags::RDONLY)?;
        let stat = fs::fstat(&fd)?;
        require_file(&stat)?;
        Ok((fd.into(), stat))
    }

    /// Makes the folder and any that are missing above it.
    pub fn make_folders(&self, real: &WsPath) -> Result<OwnedFd, Errno> {
        match (self.folder(real), real.parent()) {
            (Err(Errno::NOENT), Some(parent)) => {
                let parent = self.make_folders(&parent)?;
                match fs::mkdirat(&parent, real.name(), Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => fs::fsync(&parent)?,
                    Err(errno) => return Err(errno),
                }
                self.folder(real)
            }
            (outcome, _) => outcome,
        }
    }

    pub fn path(&self) -> &Path {
        &self.mount
    }

    pub fn mounted(&self, real: &WsPath) -> PathBuf {
        self.mount.iter().chain(real.names().map(OsStr::from_bytes)).collect()
    }

    /// The full path of a folder that exists, for a program to work in.
    pub fn mounted_folder(&self, path: &WsPath) -> Result<PathBuf, Fault> {
        let real = self.resolve(path)?;
        self.folder(&real)?;
        Ok(self.mounted(&real))
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub fn require_file(stat: &Stat) -> Result<(), Errno> {
    match kind(stat) {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(Errno::ISDIR),
        _ => Err(Errno::NXIO),
    }
}

pub fn permissions(stat: &Stat) -> u32 {
    stat.st_mode & 0o7777
}

pub fn stamp(stat: &Stat) -> Stamp {
    let nanoseconds = |seconds: i64, rest| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest);
    Stamp {
        inode: stat.st_ino,
        size: stat.st_size as u64,
        modified_ns: nanoseconds(stat.st_mtime, stat.st_mtime_nsec as i64),
        changed_ns: nanoseconds(stat.st_ctime, stat.st_ctime_nsec as i64),
    }
}

/// What is at `name` itself, link or not.
pub fn look(folder: impl AsFd, name: &[u8]) -> Result<Option<Stat>, Errno> {
    match fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn open_child_folder(folder: impl AsFd, name: &[u8]) -> Result<OwnedFd, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat(folder, name, flags, Mode::empty())
}

/// Sorted by bytes.
pub fn names_in(folder: BorrowedFd) -> Result<Vec<Vec<u8>>, Errno> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if name != b"." && name != b".." {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Lends write permission on a folder until it is dropped.
pub struct Writable {
    pub fd: OwnedFd,
    restore: Option<Mode>,
}

impl Writable {
    pub fn new(fd: OwnedFd) -> Result<Self, Errno> {
        let mode = Mode::from_raw_mode(fs::fstat(&fd)?.st_mode);
        let restore = (!mode.contains(Mode::RWXU)).then_some(mode);
        if restore.is_some() {
            fs::fchmod(&fd, mode | Mode::RWXU)?;
        }
        Ok(Self { fd, restore })
    }
}

impl Drop for Writable {
    fn drop(&mut self) {
        if let Some(mode) = self.restore {
            let _ = fs::fchmod(&self.fd, mode);
        }
    }
}
