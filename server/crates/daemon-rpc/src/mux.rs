//! Many streams over the one pipe that a provider hands back.

use std::future::poll_fn;
use std::io;
use std::os::fd::AsFd;
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncWrite, BufStream};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use tokio_util::either::Either;

/// One that the host opens carries a request. One that the daemon opens carries the raw bytes of
/// a connection to the gate. The right kind is a [socket of its own](crate::descriptors).
pub type Stream = Either<Compat<yamux::Stream>, UnixStream>;

/// yamux drops the whole connection past this, so callers queue well below it.
pub const MAX_STREAMS: usize = 512;

pub const GATE_STREAMS: usize = MAX_STREAMS / 4;

/// The most that travels in one frame. It is half a window, so one is read while the next is sent.
pub const PIECE_BYTES: usize = yamux::DEFAULT_CREDIT as usize / 2;

/// How far the windows of bulk transfers may grow, in all. It bounds memory, and how much output
/// can stand ahead of a Ctrl-C.
const WINDOW_GROWTH_BYTES: usize = 4 * 1024 * 1024;

pub enum Side {
    Host,
    Sandbox,
}

/// Opens streams. The connection ends when the last clone is dropped.
#[derive(Clone)]
pub struct Opener(mpsc::Sender<oneshot::Sender<Stream>>);

impl Opener {
    /// `None` once the connection has ended.
    pub async fn open(&self) -> Option<Stream> {
        let (reply, opened) = oneshot::channel();
        self.0.send(reply).await.ok()?;
        opened.await.ok()
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn closed(&self) {
        self.0.closed().await;
    }
}

/// The same at both ends. Zero is no stream's.
pub fn stream_id(stream: &Stream) -> u32 {
    match stream {
        Either::Left(stream) => stream.get_ref().id().val(),
        Either::Right(_) => 0,
    }
}

/// The future drives the connection, and ends with it.
pub fn connect(
    pipe: impl AsyncRead + AsyncWrite + Unpin + Send,
    side: Side,
    mut on_stream: impl FnMut(Stream) + Send,
) -> (Opener, impl Future<Output = ()> + Send) {
    let mut config = yamux::Config::default();
    config.set_max_num_streams(MAX_STREAMS);
    let windows = MAX_STREAMS * yamux::DEFAULT_CREDIT as usize + WINDOW_GROWTH_BYTES;
    config.set_max_connection_receive_window(Some(windows));
    config.set_split_send_size(PIECE_BYTES);
    let mode = match side {
        Side::Host => yamux::Mode::Client,
        Side::Sandbox => yamux::Mode::Server,
    };
    // yamux writes a frame's head and its body apart.
    let mut connection = yamux::Connection::new(BufStream::new(pipe).compat(), config, mode);
    let (opener, mut requests) = mpsc::channel::<oneshot::Sender<Stream>>(1);
    let mut waiting = None;
    let driver = poll_fn(move |cx| {
        loop {
            if waiting.is_none() {
                match requests.poll_recv(cx) {
                    Poll::Ready(None) => return Poll::Ready(()),
                    Poll::Ready(request) => waiting = request,
                    Poll::Pending => {}
                }
            }
            if let Some(reply) = waiting.take() {
                match connection.poll_new_outbound(cx) {
                    Poll::Ready(Ok(stream)) => {
                        let _ = reply.send(Either::Left(stream.compat()));
                        continue;
                    }
                    Poll::Ready(Err(_)) => return Poll::Ready(()),
                    Poll::Pending => waiting = Some(reply),
                }
            }
            match connection.poll_next_inbound(cx) {
                Poll::Ready(Some(Ok(stream))) => on_stream(Either::Left(stream.compat())),
                Poll::Ready(_) => return Poll::Ready(()),
                Poll::Pending => return Poll::Pending,
            }
        }
    });
    (Opener(opener), driver)
}

/// The socket that a provider passes as standard input.
pub fn inherited_pipe() -> io::Result<UnixStream> {
    let pipe = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    pipe.set_nonblocking(true)?;
    UnixStream::from_std(pipe)
}
