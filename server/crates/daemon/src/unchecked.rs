//! The calls that have no safe wrapper.
#![expect(unsafe_code, reason = "all of the daemon's unsafe code is here")]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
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

/// Tries for a shared lock on one byte, which lasts until the file is closed.
pub fn share_byte(file: &File, at: i64) {
    let (l_type, l_whence) = (libc::F_RDLCK as _, libc::SEEK_SET as _);
    let lock = libc::flock { l_type, l_whence, l_start: at, l_len: 1, l_pid: 0 };
    // SAFETY: the descriptor is open, and `lock` outlives the call.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const lock) };
}

/// It does not wait, and leaves any failure for the sync that follows.
pub fn start_writeback(file: &File, offset: u64, length: u64) {
    let (offset, length) = (offset as _, length as _);
    // SAFETY: the descriptor is open, and it takes no pointer.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset, length, libc::SYNC_FILE_RANGE_WRITE) };
}

/// By any process on the machine: the kernel refuses a read lease on such a file.
pub fn is_open_for_writing(file: &File) -> bool {
    const F_SETSIG: i32 = 10;
    let fd = file.as_raw_fd();
    // SAFETY: the descriptor is open, and these take no pointer.
    unsafe {
        // Should a writer come before the lease ends, the default signal would end the daemon.
        libc::fcntl(fd, F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(fd, libc::F_SETLEASE, libc::F_RDLCK) != 0
            && io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
    }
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
