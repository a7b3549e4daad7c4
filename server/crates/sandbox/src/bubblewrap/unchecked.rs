//! The system calls that have no safe wrapper.
#![expect(unsafe_code, reason = "all of the server's unsafe code is here")]

use std::io;

use rustix::thread::UnshareFlags;

pub fn enter_new_mount_namespace() -> io::Result<()> {
    // SAFETY: unshare is unsound only with FILES, which would split the descriptor table
    // between threads. This passes NEWNS alone.
    Ok(unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?)
}

/// Whatever started the server may have left descriptors open, and each would be a way out.
pub fn keep_descriptors_from_children() -> io::Result<()> {
    // SAFETY: it takes no pointer, and with this flag it closes nothing in this process.
    match unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } {
        0 => Ok(()),
        _ => Err(io::Error::other("close_range failed; Choir needs Linux 5.11 or later")),
    }
}
