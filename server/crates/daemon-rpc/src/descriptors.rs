//! Passing descriptors over a Unix socket, which only a sandbox on this kernel can take.
//!
//! The host passes down a socket for each terminal and transfer, so their bytes skip the multiplexer.
//! On such a socket the daemon passes up a large file, so its bytes skip the daemon too.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tokio::io::Interest;
use tokio::net::UnixStream;

use crate::mux::Stream;

/// What a descriptor comes with. Alone, it says that the bytes follow instead.
pub const MESSAGE: &[u8] = &[0];
const PASSED_FROM_BYTES: u64 = 1024 * 1024;
const ROOM_FOR_ONE: usize = rustix::cmsg_space!(ScmRights(1));

/// It never waits.
pub fn send(socket: impl AsFd, descriptor: BorrowedFd) -> io::Result<()> {
    let (mut room, one) = ([MaybeUninit::uninit(); ROOM_FOR_ONE], [descriptor]);
    let mut control = SendAncillaryBuffer::new(&mut room);
    control.push(SendAncillaryMessage::ScmRights(&one));
    let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
    Ok(sendmsg(socket, &[IoSlice::new(MESSAGE)], &mut control, flags).map(drop)?)
}

/// `None` if the message came without one.
pub async fn receive(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let attempt = || {
        let (mut room, mut byte) = ([MaybeUninit::uninit(); ROOM_FOR_ONE], [0]);
        let mut control = RecvAncillaryBuffer::new(&mut room);
        let data = &mut [IoSliceMut::new(&mut byte)];
        if recvmsg(socket, data, &mut control, RecvFlags::CMSG_CLOEXEC)?.bytes == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        }))
    };
    socket.async_io(Interest::READABLE, attempt).await
}

/// The socket on which this download's file is passed, if it is. Both ends decide by this.
pub fn socket_for<'a>(stream: &'a Stream, range: &Range<u64>) -> Option<&'a UnixStream> {
    match stream {
        Stream::Right(socket) if range.end.saturating_sub(range.start) >= PASSED_FROM_BYTES => {
            Some(socket)
        }
        _ => None,
    }
}

/// What a daemon passed, if it is a regular file that is long enough. Reading a pipe, a device or a
/// file of `/proc`, which has no length, could block or act with the host's rights.
pub fn regular_file(descriptor: OwnedFd, least_bytes: u64) -> Option<File> {
    let file = File::from(descriptor);
    file.metadata().is_ok_and(|it| it.is_file() && it.len() >= least_bytes.max(1)).then_some(file)
}

/// Serves the sockets that the host passes down on standard output, until it closes that.
pub async fn accept(mut serve: impl FnMut(Stream)) -> io::Result<()> {
    let as_socket = |descriptor: OwnedFd| {
        let socket = std::os::unix::net::UnixStream::from(descriptor);
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket)
    };
    let from_host = as_socket(io::stdout().as_fd().try_clone_to_owned()?)?;
    loop {
        if let Some(Ok(socket)) = receive(&from_host).await?.map(as_socket) {
            serve(Stream::Right(socket));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn of_all_that_can_be_passed_only_a_regular_file_of_its_length_is_read() {
        let (near, far) = UnixStream::pair().unwrap();
        let is_taken = async |descriptor: OwnedFd, least_bytes| {
            send(&far, descriptor.as_fd()).unwrap();
            regular_file(receive(&near).await.unwrap().unwrap(), least_bytes).is_some()
        };
        let open = |path| OwnedFd::from(File::open(path).unwrap());
        assert!(is_taken(open("Cargo.toml"), 100).await);
        assert!(!is_taken(open("Cargo.toml"), 100_000).await);
        let (pipe, socket) =
            (io::pipe().unwrap().0, std::os::unix::net::UnixStream::pair().unwrap().0);
        for other in
            [open("src"), open("/dev/zero"), open("/proc/self/maps"), pipe.into(), socket.into()]
        {
            assert!(!is_taken(other, 0).await);
        }
    }
}
