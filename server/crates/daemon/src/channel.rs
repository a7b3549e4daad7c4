//! Typed messages on one stream: a length, then postcard.
//!
//! Everything that the daemon sends is a `Result<T, Fault>`, so a fault can end any exchange.

use std::io;

use bytes::Bytes;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::mux::Stream;
use crate::protocol::Fault;

/// The host does not trust the daemon, so a longer frame is refused before it is read.
const MAX_FRAME_BYTES: usize = 1024 * 1024;
/// How much file content or output travels in one message.
pub const CHUNK_BYTES: usize = 64 * 1024;

type Frames = Framed<Stream, LengthDelimitedCodec>;

pub struct Channel {
    pub tx: Sender,
    pub rx: Receiver,
}

pub struct Sender(SplitSink<Frames, Bytes>);
pub struct Receiver(SplitStream<Frames>);

impl Sender {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(encode(message)?).await
    }

    pub async fn reply(&mut self, message: &impl Serialize) -> Result<(), Fault> {
        Ok(self.send(&Ok::<_, Fault>(message)).await?)
    }
}

impl Receiver {
    /// Safe to cancel.
    pub async fn recv<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let frame = self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
        postcard::from_bytes(&frame).map_err(io::Error::other)
    }
}

impl Channel {
    pub fn new(stream: Stream) -> Self {
        let codec = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_codec();
        let mut frames = Framed::new(stream, codec);
        frames.set_backpressure_boundary(CHUNK_BYTES);
        let (tx, rx) = frames.split();
        Self { tx: Sender(tx), rx: Receiver(rx) }
    }

    /// For raw bytes from here on. Whatever was sent early is dropped.
    pub fn into_stream(self) -> Stream {
        self.tx.0.reunite(self.rx.0).expect("the halves of one channel").into_inner()
    }

    pub(crate) async fn recv<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.rx.recv().await
    }

    pub(crate) async fn reply(&mut self, message: &impl Serialize) -> Result<(), Fault> {
        self.tx.reply(message).await
    }

    pub(crate) async fn finish(mut self, outcome: Result<(), Fault>) {
        if outcome.is_err() {
            let _ = self.tx.send(&outcome).await;
        }
        let _ = self.tx.0.close().await;
    }

    pub(crate) fn blocking(self) -> BlockingChannel {
        BlockingChannel { channel: self, runtime: Handle::current() }
    }
}

/// For work on files, which has a thread of its own.
pub(crate) struct BlockingChannel {
    channel: Channel,
    runtime: Handle,
}

impl BlockingChannel {
    pub fn recv<T: DeserializeOwned>(&mut self) -> Result<T, Fault> {
        self.runtime.block_on(self.channel.tx.0.flush())?;
        Ok(self.runtime.block_on(self.channel.recv())?)
    }

    /// Buffered until the next `recv` or `finish`, so that many small replies travel together.
    pub fn reply(&mut self, message: &impl Serialize) -> Result<(), Fault> {
        let frame = encode(&Ok::<_, Fault>(message))?;
        Ok(self.runtime.block_on(self.channel.tx.0.feed(frame))?)
    }

    pub fn into_stream(self) -> Stream {
        self.channel.into_stream()
    }

    pub fn finish(self, outcome: Result<(), Fault>) {
        self.runtime.block_on(self.channel.finish(outcome));
    }
}

fn encode(message: &impl Serialize) -> io::Result<Bytes> {
    postcard::to_stdvec(message).map(Bytes::from).map_err(io::Error::other)
}
