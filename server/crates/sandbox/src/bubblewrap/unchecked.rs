//! The system calls that have no safe wrapper.
#![expect(unsafe_code, reason = "all of the server's unsafe code is here")]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::thread::UnshareFlags;

pub fn enter_new_mount_namespace() -> io::Result<()> {
    // SAFETY: unshare is unsound only with FILES, which would split the descriptor table
    // between threads. This passes NEWNS alone.
    Ok(unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?)
}

pub fn enter_new_user_namespace() -> io::Result<()> {
    // SAFETY: as above. This passes NEWUSER alone.
    Ok(unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER) }?)
}

/// Whatever started the server may have left descriptors open, and each would be a way out.
pub fn keep_descriptors_from_children() -> io::Result<()> {
    // SAFETY: it takes no pointer, and with this flag it closes nothing in this process.
    match unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } {
        0 => Ok(()),
        _ => Err(io::Error::other("close_range failed; Choir needs Linux 5.11 or later")),
    }
}

/// The shared libraries of this process, with its loader, by the names that it found them under.
pub fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, whose name is a C string, and our own vector.
        let (name, found) =
            unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *found.cast::<Vec<PathBuf>>()) };
        found.push(OsStr::from_bytes(name.to_bytes()).into());
        0
    }
    let mut found = Vec::<PathBuf>::new();
    // SAFETY: `note` takes the pointer for what it is, and only until this returns.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut found).cast()) };
    found.retain(|name| name.is_absolute());
    found
}
