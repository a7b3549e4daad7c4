//! Many streams over the one pipe that a provider hands back.

use std::future::poll_fn;
use std::io;
use std::os::fd::AsFd;
use std::task::Poll;

use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};

/// One that the host opens carries a request. One that the daemon opens carries the raw bytes of
/// a connection to the gate.
pub type Stream = Compat<yamux::Stream>;

/// yamux drops the whole connection past this, so callers queue well below it.
pub const MAX_STREAMS: usize = 512;

pub const GATE_STREAMS: usize = MAX_STREAMS / 4;

/// The most that travels in one frame. It is half a window, so one is read while the next is sent.
pub const PIECE_BYTES: usize = yamux::DEFAULT_CREDIT as usize / 2;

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

/// The same at both ends.
pub fn stream_id(stream: &Stream) -> u32 {
    stream.get_ref().id().val()
}

/// The future drives the connection, and ends with it.
pub fn connect(
    pipe: impl AsyncRead + AsyncWrite + Unpin + Send,
    side: Side,
    mut on_stream: impl FnMut(Stream) + Send,
) -> (Opener, impl Future<Output = ()> + Send) {
    let mut config = yamux::Config::default();
    // Windows may not grow: that bounds memory, and how much output stands ahead of a Ctrl-C.
    config.set_max_num_streams(MAX_STREAMS);
    config.set_max_connection_receive_window(Some(MAX_STREAMS * yamux::DEFAULT_CREDIT as usize));
    config.set_split_send_size(PIECE_BYTES);
    let mode = match side {
        Side::Host => yamux::Mode::Client,
        Side::Sandbox => yamux::Mode::Server,
    };
    let mut connection = yamux::Connection::new(BufReader::new(pipe).compat(), config, mode);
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
                        let _ = reply.send(stream.compat());
                        continue;
                    }
                    Poll::Ready(Err(_)) => return Poll::Ready(()),
                    Poll::Pending => waiting = Some(reply),
                }
            }
            match connection.poll_next_inbound(cx) {
                Poll::Ready(Some(Ok(stream))) => on_stream(stream.compat()),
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
