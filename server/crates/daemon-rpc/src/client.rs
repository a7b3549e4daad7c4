//! The host's end of a daemon's pipe. Nothing that arrives on it is trusted.

use std::marker::PhantomData;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{Instrument, Span};

use crate::calls::{self, Call, Lane, Never, Request};
use crate::framing::{FrameReader, FrameWriter, encode, frame, unframe};
use crate::mux::{self, GATE_STREAMS, MAX_STREAMS, Opener, Stream};
use crate::{Fault, Result, SandboxError, descriptors};

const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const PIPE_ENDS_WITHIN: Duration = Duration::from_secs(2);
const QUEUE_FOR: Duration = Duration::from_secs(60);
const LANES: usize = Lane::Ports as usize + 1;
/// Together the lanes stay well under the multiplexer's cap, because a stream is still counted there
/// for a moment after it is dropped.
const LANE_STREAMS: usize = MAX_STREAMS / 8;

/// A running sandbox, as the client of its daemon. Dropping it ends the sandbox.
pub struct Sandbox {
    /// Dropped first, so that the pipe's closing is not taken for a crash.
    _stop_on_drop: DropGuard,
    opener: Opener,
    /// On which the daemon takes sockets, if it shares our kernel.
    side_socket: Option<OwnedFd>,
    lanes: [Arc<Semaphore>; LANES],
    stop: CancellationToken,
    outbound: tokio::sync::Mutex<mpsc::UnboundedReceiver<Outbound>>,
}

/// A connection that a program in the sandbox made to the gate.
pub struct Outbound {
    pub stream: Stream,
    /// Hold it for as long as the stream.
    pub permit: OwnedSemaphorePermit,
}

/// A connection to a port in the sandbox, or a file's content.
pub struct RawStream {
    pub stream: Stream,
    _lane: OwnedSemaphorePermit,
    pipe: Option<Opener>,
}

/// One call's stream.
pub struct Exchange<C> {
    pub requests: Requests<C>,
    pub replies: Replies<C>,
}

pub struct Requests<C>(FrameWriter, PhantomData<fn(C)>);
pub struct Replies<C>(Reader, PhantomData<fn(C)>);

struct Reader {
    frames: FrameReader,
    lane: OwnedSemaphorePermit,
    /// For a call on a socket of its own, which does not end with the pipe.
    pipe: Option<Opener>,
    /// Open for as long as the call.
    span: Span,
}

impl Sandbox {
    /// The task ends with the pipe, and says whether that was without being told to.
    pub fn over(
        pipe: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> (Self, JoinHandle<bool>) {
        let (arrived, outbound) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(GATE_STREAMS));
        let (opener, driver) = mux::connect(pipe, mux::Side::Host, move |stream| {
            if let Ok(permit) = room.clone().try_acquire_owned() {
                let _ = arrived.send(Outbound { stream, permit });
            }
        });
        let stop = CancellationToken::new();
        let sandbox = Self {
            _stop_on_drop: stop.clone().drop_guard(),
            opener,
            side_socket: None,
            lanes: std::array::from_fn(|_| Arc::new(Semaphore::new(LANE_STREAMS))),
            stop: stop.clone(),
            outbound: outbound.into(),
        };
        let ended = tokio::spawn(async move {
            stop.run_until_cancelled(driver).await;
            !stop.is_cancelled()
        });
        (sandbox, ended)
    }

    pub fn with_side_socket(self, side_socket: Option<OwnedFd>) -> Self {
        Self { side_socket, ..self }
    }

    /// For a call that has one reply.
    pub async fn call<C: Call<Output = Never>>(&self, call: C) -> Result<C::Reply> {
        Ok(self.open(call).await?.0)
    }

    /// The same with no time limit, for work that grows with the files.
    pub async fn call_slow<C: Call<Output = Never>>(&self, call: C) -> Result<C::Reply> {
        self.begin(C::LANE, call).await?.replies.0.wait().await
    }

    /// For a call that replies, and then goes on.
    pub async fn open<C: Call>(&self, call: C) -> Result<(C::Reply, Exchange<C>)> {
        self.open_in(C::LANE, call).await
    }

    /// For a call that has no reply of its own.
    pub async fn stream<C: Call<Reply = Never>>(&self, call: C) -> Result<Exchange<C>> {
        self.begin(C::LANE, call).await
    }

    pub async fn connect(&self, port: u16) -> Result<RawStream> {
        Ok(self.open(calls::Connect(port)).await?.1.into_raw())
    }

    /// For asking whether an app is well, which must not queue behind its visitors.
    pub async fn connect_ahead(&self, port: u16) -> Result<RawStream> {
        Ok(self.open_in(Lane::Control, calls::Connect(port)).await?.1.into_raw())
    }

    async fn open_in<C: Call>(&self, lane: Lane, call: C) -> Result<(C::Reply, Exchange<C>)> {
        let mut exchange = self.begin(lane, call).await?;
        Ok((exchange.replies.0.next().await?, exchange))
    }

    async fn begin<C: Call>(&self, lane: Lane, call: C) -> Result<Exchange<C>> {
        let (writer, reader) = self.request(lane, C::NAME, call.into()).await?;
        Ok(Exchange {
            requests: Requests(writer, PhantomData),
            replies: Replies(reader, PhantomData),
        })
    }

    async fn request(
        &self,
        lane: Lane,
        name: &'static str,
        request: Request,
    ) -> Result<(FrameWriter, Reader)> {
        let span = tracing::debug_span!("daemon_call", call = name);
        let queued = timeout(QUEUE_FOR, self.lanes[lane as usize].clone().acquire_owned()).await;
        let permit = queued.ok().and_then(|permit| permit.ok()).ok_or(SandboxError::Busy)?;
        let stream = match self.own_socket(lane) {
            Some(socket) => Stream::Right(socket),
            None => self.opener.open().await.ok_or(SandboxError::Lost)?,
        };
        let pipe = matches!(stream, Stream::Right(_)).then(|| self.opener.clone());
        let (mut writer, frames) = frame(stream);
        writer.send(encode(&request)).await.or(Err(SandboxError::Lost))?;
        Ok((writer, Reader { frames, lane: permit, pipe, span }))
    }

    fn own_socket(&self, lane: Lane) -> Option<UnixStream> {
        let is_wanted = matches!(lane, Lane::Terminals | Lane::Transfers) && self.is_running();
        let side_socket = self.side_socket.as_ref().filter(|_| is_wanted)?;
        let (ours, theirs) = UnixStream::pair().ok()?;
        descriptors::send(side_socket, theirs.as_fd()).ok().map(|()| ours)
    }

    /// `None` once the sandbox has stopped.
    pub async fn next_outbound(&self) -> Option<Outbound> {
        self.outbound.lock().await.recv().await
    }

    pub fn is_running(&self) -> bool {
        !self.opener.is_closed() && !self.stop.is_cancelled()
    }

    /// Whether it ended because it was told to.
    pub fn was_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub async fn stopped(&self) {
        self.opener.closed().await;
    }

    /// Whether any command, transfer or terminal viewer is attached.
    pub fn is_in_use(&self) -> bool {
        let is_used = |lane: Lane| self.lanes[lane as usize].available_permits() < LANE_STREAMS;
        [Lane::Terminals, Lane::Commands, Lane::Transfers].into_iter().any(is_used)
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }
}

impl<C: Call> Exchange<C> {
    pub fn into_raw(self) -> RawStream {
        let Reader { frames, lane, pipe, .. } = self.replies.0;
        RawStream { stream: unframe(self.requests.0, frames), _lane: lane, pipe }
    }

    /// If the daemon has stopped listening, its reason is the error.
    pub async fn send(&mut self, input: &C::Input) -> Result<()> {
        // A daemon that has given up grants no more room, so the send alone would wait for ever.
        tokio::select! {
            biased;
            Ok(()) = self.requests.send(input) => Ok(()),
            reason = self.replies.next() => reason.and(Err(SandboxError::Lost)),
        }
    }
}

impl RawStream {
    /// For the reader of a passed file, which would otherwise go on.
    pub fn require_sandbox(&self) -> Result<()> {
        if self.pipe.as_ref().is_some_and(Opener::is_closed) {
            Err(SandboxError::Lost)
        } else {
            Ok(())
        }
    }

    /// The file itself, if the daemon passes that in place of this range of it.
    pub async fn passed_file(&self, range: &std::ops::Range<u64>) -> Result<Option<OwnedFd>> {
        let Some(socket) = descriptors::socket_for(&self.stream, range) else { return Ok(None) };
        let passed = timeout(ANSWER_WITHIN, descriptors::receive(socket)).await;
        let passed = passed.or(Err(SandboxError::Unresponsive(ANSWER_WITHIN)))?;
        passed.or(Err(SandboxError::Lost))
    }

    /// Reads into the room that `buffer` has. Zero at the end.
    pub async fn read_into(&mut self, buffer: &mut BytesMut) -> Result<usize> {
        timeout(ANSWER_WITHIN, self.stream.read_buf(buffer))
            .await
            .or(Err(SandboxError::Unresponsive(ANSWER_WITHIN)))?
            .or(Err(SandboxError::Lost))
    }
}

impl<C: Call> Requests<C> {
    pub async fn send(&mut self, input: &C::Input) -> Result<()> {
        self.0.send(encode(input)).await.or(Err(SandboxError::Lost))
    }
}

impl<C: Call> Replies<C> {
    /// For a message that needs nothing but the daemon's own work.
    pub async fn next(&mut self) -> Result<C::Output> {
        self.0.next().await
    }

    /// For a message that waits on a program. Safe to cancel.
    pub async fn wait(&mut self) -> Result<C::Output> {
        self.0.wait().await
    }
}

impl Reader {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        timeout(ANSWER_WITHIN, self.wait())
            .await
            .or(Err(SandboxError::Unresponsive(ANSWER_WITHIN)))?
    }

    async fn wait<T: DeserializeOwned>(&mut self) -> Result<T> {
        let received = self.frames.recv().instrument(self.span.clone()).await;
        if let (Err(_), Some(pipe)) = (&received, &self.pipe) {
            // So that whoever tries again does not find the dying sandbox still running.
            let _ = timeout(PIPE_ENDS_WITHIN, pipe.closed()).await;
        }
        let reply: std::result::Result<T, Fault> = received.or(Err(SandboxError::Lost))?;
        Ok(reply?)
    }
}
