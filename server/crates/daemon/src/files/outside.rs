//! Reading what the sandbox holds beside the workspace, for the agent's tools.
//!
//! The policy has judged the path already. It is checked again as it is opened, because a link can
//! be swapped in between, and because the daemon can open things in `/proc` that the workload cannot.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Fault, FaultKind, calls};
use choir_types::inspect::{HOME, is_credential_store};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use super::Root;
use super::inspect::{resolve, split};
use super::root::require_file;

const LISTED_NAMES: usize = 2000;

/// What no tool reads: logins, and the kernel's folders.
#[derive(Clone)]
pub struct Closed {
    workspace: PathBuf,
    home: PathBuf,
}

impl Closed {
    pub fn new(root: &Root) -> Self {
        Self { workspace: root.path().into(), home: root.home.clone() }
    }

    pub fn holds(&self, real: &Path) -> bool {
        if real.starts_with(&self.workspace) {
            return false;
        }
        let named =
            real.strip_prefix(&self.home).map_or(real.into(), |rest| Path::new(HOME).join(rest));
        let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|folder| real.starts_with(folder));
        (is_kernels && !real.starts_with("/dev/shm"))
            || is_credential_store(&named.to_string_lossy())
    }
}

/// Where a full path really leads.
pub fn locate(root: &Root, path: &str) -> Result<PathBuf, Fault> {
    let (start, rest) = split(root, Path::new(path));
    let real = resolve(&start.join(rest), true);
    if Closed::new(root).holds(&real) {
        let why = "This tool reads no logins, and nothing in /proc, /sys or /dev.";
        return Err(Fault::new(FaultKind::Denied, why));
    }
    Ok(real)
}

pub fn read(
    root: &Root,
    path: &str,
    channel: &mut BlockingChannel<calls::ReadOutside>,
) -> Result<(), Fault> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let fd = rustix::fs::openat2(
        CWD,
        locate(root, path)?,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?;
    let stat = rustix::fs::fstat(&fd)?;
    require_file(&stat)?;
    channel.reply(&(stat.st_size as u64))?;
    channel.recv()?;
    let (mut file, mut chunk) = (File::from(fd).take(stat.st_size as u64), vec![0; CHUNK_BYTES]);
    loop {
        let length = file.read(&mut chunk)?;
        channel.send(&Bytes::copy_from_slice(&chunk[..length]))?;
        if length == 0 {
            return Ok(());
        }
    }
}

/// The names of folders end in a slash.
pub fn list(root: &Root, path: &str) -> Result<(Vec<String>, bool), Fault> {
    let name = |entry: fs::DirEntry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        format!("{}{}", entry.file_name().display(), if is_folder { "/" } else { "" })
    };
    let mut entries = fs::read_dir(locate(root, path)?)?.flatten();
    let mut names: Vec<String> = entries.by_ref().take(LISTED_NAMES).map(name).collect();
    names.sort();
    Ok((names, entries.next().is_some()))
}
