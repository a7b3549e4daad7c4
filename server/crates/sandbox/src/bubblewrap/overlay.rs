//! Overlay mounts. bubblewrap has its own only from 0.11, which Debian 12 and Ubuntu 24.04 lack.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::unchecked;

/// Mounted over `upper`, which takes what is written.
#[derive(Serialize, Deserialize)]
pub struct Overlay {
    pub lower: PathBuf,
    pub upper: PathBuf,
    pub work: PathBuf,
}

/// In a namespace of this process's own, so the mounts end with the sandbox however it ends.
pub fn mount_all(overlays: &[Overlay]) -> io::Result<()> {
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    if uid != 0 {
        unchecked::enter_new_user_namespace()?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
        fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))?;
    }
    unchecked::enter_new_mount_namespace()?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Only the host's root may have the redirects that let a folder of the base be renamed.
    let mount = |one: &Overlay| one.mount("redirect_dir=on").or_else(|_| one.mount("userxattr"));
    overlays.iter().try_for_each(mount)
}

impl Overlay {
    fn mount(&self, kind: &str) -> io::Result<()> {
        // By descriptor, since a path may hold a comma, and the sandbox can read these options.
        let folders = [File::open(&self.lower)?, File::open(&self.upper)?, File::open(&self.work)?];
        let [lower, upper, work] =
            folders.each_ref().map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
        // Without `volatile`, each unmount would sync the whole disk.
        let options = CString::new(format!(
            "lowerdir={lower},upperdir={upper},workdir={work},index=off,volatile,{kind}"
        ))?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        Ok(mount::mount("overlay", &self.upper, "overlay", flags, &*options)?)
    }
}
