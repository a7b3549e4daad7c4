//! What a launcher that is root mounts for bubblewrap, in a namespace that nobody else sees.
//!
//! Once root is given up, nothing under a private folder such as the data folder can be reached. So
//! each source is bound where anyone can reach it.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};

use super::plan::{Mount, OURS, bind};
use super::unchecked;

/// Any folder that every host has will do.
const STAGE: &str = "/mnt";
/// These hold many mounts, all read-only. bubblewrap reads the mount table anew for each that it
/// makes, so it is given each of these whole.
const GATHERED: [&str; 3] = ["/etc", "/opt/tools", OURS];

/// Returns the mounts that are left for bubblewrap.
pub fn stage(mounts: Vec<Mount>, gathers: bool) -> io::Result<Vec<Mount>> {
    unchecked::enter_new_mount_namespace()?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let source_of = |mount: &Mount| match mount {
        Mount::Bind { source, .. } => open(source).map(Some),
        _ => Ok(None),
    };
    let sources: Vec<_> = mounts.iter().map(source_of).collect::<io::Result<_>>()?;
    mount::mount("tmpfs", STAGE, "tmpfs", MountFlags::empty(), c"mode=755,size=1m")?;

    let is_bound = |folder: &Path| {
        mounts.iter().any(|mount| matches!(mount, Mount::Bind { target, .. } if target == folder))
    };
    let gathered: Vec<&Path> =
        GATHERED.into_iter().map(Path::new).filter(|it| gathers && !is_bound(it)).collect();
    let mut left: Vec<Mount> = Vec::new();
    for (number, (mut mount, source)) in mounts.into_iter().zip(sources).enumerate() {
        if let Some(folder) = gathered.iter().find(|folder| mount.target().starts_with(folder)) {
            if left.iter().all(|other| other.target() != *folder) {
                fs::create_dir_all(staged(folder))?;
                left.push(bind(&staged(folder), folder, false));
            }
            gather(mount, source)?;
            continue;
        }
        if let (Mount::Bind { source: path, .. }, Some(source)) = (&mut mount, source) {
            *path = Path::new(STAGE).join(number.to_string());
            attach(&source, path)?;
        }
        left.push(mount);
    }
    Ok(left)
}

fn gather(mount: Mount, source: Option<File>) -> io::Result<()> {
    let place = staged(mount.target());
    fs::create_dir_all(place.parent().unwrap_or(&place))?;
    match (mount, source) {
        (Mount::Bind { writable: false, .. }, Some(source)) => attach(&source, &place),
        (Mount::System(path), _) => match open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            source => attach(&source?, &place),
        },
        (Mount::File { content, .. }, _) => fs::write(place, content),
        (Mount::Symlink { points_to, .. }, _) => std::os::unix::fs::symlink(points_to, place),
        (Mount::Folder(_), _) => fs::create_dir_all(place),
        // It only holds the others.
        (Mount::Tmpfs { target, .. }, _) if target == Path::new(OURS) => Ok(()),
        (other, _) => {
            Err(io::Error::other(format!("{} must be read-only", other.target().display())))
        }
    }
}

fn staged(target: &Path) -> PathBuf {
    Path::new(STAGE).join(target.strip_prefix("/").unwrap_or(target))
}

fn open(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?.into())
}

fn attach(source: &File, place: &Path) -> io::Result<()> {
    match source.metadata()?.is_dir() {
        true => fs::create_dir_all(place)?,
        // What is there already may be the host's own, so it is never opened.
        false if place.exists() => {}
        false => drop(File::create_new(place)?),
    }
    Ok(mount::mount_bind_recursive(format!("/proc/self/fd/{}", source.as_raw_fd()), place)?)
}
