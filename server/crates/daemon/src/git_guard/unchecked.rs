//! seccomp's user notifications, which have no safe wrapper. See seccomp_unotify(2).
#![expect(unsafe_code, reason = "all of the guard's unsafe code is here")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::fs::OFlags;

/// A system call that waits for its answer.
#[derive(Clone, Copy)]
pub struct Notification {
    id: u64,
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

fn checked(result: i64) -> io::Result<i64> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// # Safety
/// `request` must take a pointer to a `T`.
unsafe fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the caller vouches for the argument's type.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw mut *argument) }.into())
        .map(drop)
}

/// Installs the filter in this thread.
pub fn listen(filter: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    const SET_FLAGS: libc::Ioctl = 0x4008_2104;
    const SYNC_WAKE_UP: u64 = 1;
    // A call that a signal began again would find its own change already made.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr() as *mut _ };
    // SAFETY: the kernel only reads the program, whose instructions have its own layout. What it
    // returns is a new descriptor. The last call takes no pointer.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let listener = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        // From Linux 6.6, it spares each call a trip through the scheduler.
        libc::ioctl(listener as i32, SET_FLAGS, SYNC_WAKE_UP);
        Ok(OwnedFd::from_raw_fd(listener as i32))
    }
}

pub fn receive(listener: &OwnedFd) -> io::Result<Notification> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut next = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: that is the type which this request fills.
    unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut next) }?;
    let (number, arguments) = (next.data.nr.into(), next.data.args);
    Ok(Notification { id: next.id, thread: next.pid, number, arguments })
}

pub fn is_waiting(listener: &OwnedFd, call: &Notification) -> bool {
    // SAFETY: this request reads an id.
    unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.is_ok()
}

/// It fails only if the caller has gone.
fn respond(listener: &OwnedFd, call: &Notification, errno: i32, flags: u32) {
    let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: -errno, flags };
    // SAFETY: that is the type which this request reads.
    let _ = unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
}

/// With an `errno` of 0, the call succeeds.
pub fn finish(listener: &OwnedFd, call: &Notification, errno: i32) {
    respond(listener, call, errno, 0);
}

/// The kernel carries it out.
pub fn hand_back(listener: &OwnedFd, call: &Notification) {
    respond(listener, call, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
}

/// The call returns a descriptor of `file`.
pub fn send_file(
    listener: &OwnedFd,
    call: &Notification,
    file: OwnedFd,
    flags: OFlags,
) -> io::Result<()> {
    let mut addition = libc::seccomp_notif_addfd {
        id: call.id,
        flags: 0,
        srcfd: file.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: (flags & OFlags::CLOEXEC).bits(),
    };
    // SAFETY: the descriptor is open, and that is the type which this request reads.
    let added = unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw mut addition)
    };
    let val = checked(added.into())?;
    // Before the caller goes on: it cannot execute a file that we still have open for writing.
    drop(file);
    let mut response = libc::seccomp_notif_resp { id: call.id, val, error: 0, flags: 0 };
    // SAFETY: as in `respond`.
    unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }
}

pub fn read_memory(thread: u32, address: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0_u8; length];
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
    // SAFETY: it writes at most `length` bytes to ours, and the kernel checks the other address.
    let read = unsafe { libc::process_vm_readv(thread as i32, &ours, 1, &theirs, 1, 0) };
    let is_whole = checked(read as i64)? == length as i64;
    is_whole.then_some(bytes).ok_or(io::ErrorKind::UnexpectedEof.into())
}
