//! New content that takes a file's place in one step, or not at all.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use choir_daemon_rpc::Fault;
use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::Root;

pub struct Staged {
    pub file: File,
    /// Its folder and name, on a file system that has no unnamed files.
    named: Option<(OwnedFd, String)>,
}

/// A name for something about to be renamed.
pub fn passing_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!(".choir-{now:x}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Renames `from` over `to`. Without `replace`, anything at `to` stops it.
pub fn rename(from: (&OwnedFd, &[u8]), to: (&OwnedFd, &[u8]), replace: bool) -> Result<(), Errno> {
    let flags = if replace { RenameFlags::empty() } else { RenameFlags::NOREPLACE };
    match fs::renameat_with(from.0, from.1, to.0, to.1, flags) {
        // Some network file systems take no flags.
        Err(Errno::INVAL) if !replace && super::root::look(to.0, to.1)?.is_none() => {
            fs::renameat(from.0, from.1, to.0, to.1)
        }
        outcome => outcome,
    }
}

/// Gives its final name to what was made under a passing one, or else removes it.
pub fn settle(folder: &OwnedFd, passing: &str, name: &[u8], replace: bool) -> Result<(), Errno> {
    rename((folder, passing.as_bytes()), (folder, name), replace).inspect_err(|_| {
        let _ = fs::unlinkat(folder, passing, AtFlags::empty());
    })
}

impl Staged {
    /// It has no name while it fills, so a crash leaves nothing and a checkpoint sees nothing.
    pub fn new(root: &Root) -> Result<Self, Fault> {
        let folder = super::root::Writable::new(root.folder(&choir_types::WsPath::root())?)?;
        let (flags, mode) = (OFlags::RDWR | OFlags::CLOEXEC, Mode::from_raw_mode(0o600));
        match fs::openat(&folder.fd, ".", flags | OFlags::TMPFILE, mode) {
            Err(Errno::OPNOTSUPP) => {
                let name = passing_name();
                let fd =
                    fs::openat(&folder.fd, &name, flags | OFlags::CREATE | OFlags::EXCL, mode)?;
                Ok(Self { file: fd.into(), named: Some((folder.fd.try_clone()?, name)) })
            }
            fd => Ok(Self { file: fd?.into(), named: None }),
        }
    }

    pub fn place(
        &self,
        folder: &OwnedFd,
        name: &[u8],
        mode: u32,
        replace: bool,
    ) -> Result<(), Errno> {
        fs::fchmod(&self.file, Mode::from_raw_mode(mode))?;
        if let Some((from, passing)) = &self.named {
            return rename((from, passing.as_bytes()), (folder, name), replace);
        }
        let source = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link =
            |name: &[u8]| fs::linkat(fs::CWD, &source, folder, name, AtFlags::SYMLINK_FOLLOW);
        if !replace {
            return link(name);
        }
        let passing = passing_name();
        link(passing.as_bytes())?;
        settle(folder, &passing, name, true)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some((folder, name)) = &self.named {
            let _ = fs::unlinkat(folder, name, AtFlags::empty());
        }
    }
}
