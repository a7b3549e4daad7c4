//! The calls that have no safe wrapper.
#![expect(unsafe_code, reason = "all of the daemon's unsafe code is here")]

use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::sync::Arc;

use crate::processes::{Bounds, Job};

/// Takes over a descriptor that the provider left open, and keeps it from the workload.
pub fn inherited(descriptor: i32) -> io::Result<File> {
    // SAFETY: fcntl takes no pointer here, and fails for a number that is not open.
    if unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the provider opened it for this one use.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}

pub fn bind_command(command: &mut std::process::Command, bounds: Arc<Bounds>, job: Job) {
    // SAFETY: `Bounds::enter` only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(move || bounds.enter(job)) };
}

pub fn bind_shell(
    command: pty_process::blocking::Command,
    bounds: Arc<Bounds>,
    job: Job,
) -> pty_process::blocking::Command {
    // SAFETY: as in `bind_command`.
    unsafe { command.pre_exec(move || bounds.enter(job)) }
}
