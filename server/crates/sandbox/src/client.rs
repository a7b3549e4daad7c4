//! The host's end of a daemon's pipe. Nothing that arrives on it is trusted.

use std::sync::Arc;
use std::time::Duration;

use choir_daemon::channel::{Channel, Receiver, Sender};
use choir_daemon::mux::{self, GATE_STREAMS, MAX_STREAMS, Opener, Stream};
use choir_daemon::protocol::{Fault, PROTOCOL_VERSION, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncReadExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::bytes::BytesMut;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Launched, Provider, Result, Role, SandboxError};

const ANSWER_WITHIN: Duration = Duration::from_secs(120);
const QUEUE_FOR: Duration = Duration::from_secs(60);

/// Each kind of request queues apart, so that commands or downloads cannot starve a terminal,
/// a checkpoint or a cancel. Together they stay well under the multiplexer's cap, because a
/// stream is still counted there for a moment after it is dropped.
struct Lanes {
    control: Arc<Semaphore>,
    terminals: Arc<Semaphore>,
    commands: Arc<Semaphore>,
    files: Arc<Semaphore>,
    ports: Arc<Semaphore>,
}

const LANE_STREAMS: usize = MAX_STREAMS / 8;

/// A running daemon. Dropping it ends the sandbox.
pub struct Sandbox {
    /// Dropped first, so that the pipe's closing is not taken for a crash.
    _stop_on_drop: DropGuard,
    opener: Opener,
    lanes: Lanes,
    stop: CancellationToken,
    outbound: tokio::sync::Mutex<mpsc::UnboundedReceiver<Outbound>>,
}

/// A connection that a program in the sandbox made to the gate.
pub struct Outbound {
    pub stream: Stream,
    /// Hold it for as long as the stream.
    pub place: OwnedSemaphorePermit,
}

/// A connection to a port in the sandbox, or a file's content.
pub struct RawStream {
    pub stream: Stream,
    _lane: OwnedSemaphorePermit,
}

/// One request's stream.
pub struct Exchange {
    pub requests: Requests,
    pub replies: Replies,
}

pub struct Requests(Sender);

pub struct Replies {
    receiver: Receiver,
    _lane: OwnedSemaphorePermit,
}

impl Sandbox {
    pub async fn start(provider: &(impl Provider + ?Sized), role: Role) -> Result<Self> {
        let Launched { pipe, process } = provider.launch(role).await?;
        let ((arrived, outbound), places) =
            (mpsc::unbounded_channel(), Arc::new(Semaphore::new(GATE_STREAMS)));
        let (opener, driver) = mux::connect(pipe, mux::Side::Host, move |stream| {
            if let Ok(place) = places.clone().try_acquire_owned() {
                let _ = arrived.send(Outbound { stream, place });
            }
        });
        let stop = CancellationToken::new();
        let driver = tokio::spawn(stop.clone().run_until_cancelled_owned(driver));
        let lane = || Arc::new(Semaphore::new(LANE_STREAMS));
        let lanes = Lanes {
            control: lane(),
            terminals: lane(),
            commands: lane(),
            files: lane(),
            ports: lane(),
        };
        let sandbox = Self {
            opener,
            lanes,
            _stop_on_drop: stop.clone().drop_guard(),
            stop,
            outbound: outbound.into(),
        };
        match timeout(provider.starts_within(), sandbox.call::<u32>(Request::Hello)).await {
            Ok(Ok(PROTOCOL_VERSION)) => {}
            Ok(Ok(_)) => {
                let cause = "The choir binary changed on disk. Restart the server.";
                return Err(SandboxError::Start(cause.into()));
            }
            _ => return Err(SandboxError::Start(process.post_mortem().await)),
        }
        let stop = sandbox.stop.clone();
        tokio::spawn(async move {
            let _ = driver.await;
            if !stop.is_cancelled() {
                let cause = process.post_mortem().await;
                tracing::warn!("a sandbox stopped on its own: {cause}");
            }
        });
        Ok(sandbox)
    }

    pub async fn open(&self, request: Request) -> Result<Exchange> {
        use choir_daemon::protocol::{FileRequest, ManageRequest, TerminalRequest};
        let lane = match &request {
            Request::Exec(_) => &self.lanes.commands,
            Request::Terminal(TerminalRequest::Attach(_)) => &self.lanes.terminals,
            Request::Download(_)
            | Request::Files(
                FileRequest::Write(_)
                | FileRequest::Pack(_)
                | FileRequest::Manage(
                    ManageRequest::Zip(_)
                    | ManageRequest::AppendUpload(_)
                    | ManageRequest::Find { .. },
                ),
            ) => &self.lanes.files,
            _ => &self.lanes.control,
        };
        self.open_in(lane, request).await
    }

    async fn open_in(&self, lane: &Arc<Semaphore>, request: Request) -> Result<Exchange> {
        let place = timeout(QUEUE_FOR, lane.clone().acquire_owned()).await;
        let _lane = place.ok().and_then(|place| place.ok()).ok_or(SandboxError::Busy)?;
        let Channel { tx, rx } = Channel::new(self.opener.open().await.ok_or(SandboxError::Lost)?);
        let mut requests = Requests(tx);
        requests.send(&request).await?;
        Ok(Exchange { requests, replies: Replies { receiver: rx, _lane } })
    }

    /// For a request that has one reply.
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.open(request).await?.replies.next().await
    }

    pub async fn connect(&self, port: u16) -> Result<RawStream> {
        self.connect_in(&self.lanes.ports, port).await
    }

    /// For asking whether an app is well, which must not queue behind its visitors.
    pub async fn connect_ahead(&self, port: u16) -> Result<RawStream> {
        self.connect_in(&self.lanes.control, port).await
    }

    async fn connect_in(&self, lane: &Arc<Semaphore>, port: u16) -> Result<RawStream> {
        let mut exchange = self.open_in(lane, Request::Connect(port)).await?;
        exchange.replies.next::<()>().await?;
        Ok(exchange.into_raw())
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
        let Lanes { terminals, commands, files, .. } = &self.lanes;
        [terminals, commands, files].iter().any(|lane| lane.available_permits() < LANE_STREAMS)
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }
}

impl Exchange {
    pub fn into_raw(self) -> RawStream {
        let Replies { receiver, _lane } = self.replies;
        RawStream { stream: Channel { tx: self.requests.0, rx: receiver }.into_stream(), _lane }
    }

    /// Sends a message. If the daemon has stopped listening, its reason is the error.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        // A daemon that has given up grants no more room, so the send alone would wait for ever.
        tokio::select! {
            biased;
            Ok(()) = self.requests.send(message) => Ok(()),
            reason = self.replies.next::<()>() => reason.and(Err(SandboxError::Lost)),
        }
    }
}

impl RawStream {
    /// Reads into the room that `buffer` has. Zero at the end.
    pub async fn read_into(&mut self, buffer: &mut BytesMut) -> Result<usize> {
        timeout(ANSWER_WITHIN, self.stream.read_buf(buffer))
            .await
            .or(Err(SandboxError::Unresponsive(ANSWER_WITHIN)))?
            .or(Err(SandboxError::Lost))
    }
}

impl Requests {
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.0.send(message).await.map_err(|_| SandboxError::Lost)
    }
}

impl Replies {
    /// For a reply that needs nothing but the daemon's own work.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        timeout(ANSWER_WITHIN, self.wait())
            .await
            .or(Err(SandboxError::Unresponsive(ANSWER_WITHIN)))?
    }

    /// For a reply that waits on a program. Safe to cancel.
    pub async fn wait<T: DeserializeOwned>(&mut self) -> Result<T> {
        let reply: std::result::Result<T, Fault> =
            self.receiver.recv().await.map_err(|_| SandboxError::Lost)?;
        Ok(reply?)
    }
}
