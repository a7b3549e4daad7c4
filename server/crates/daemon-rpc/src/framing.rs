//! Messages on one stream: a length, then postcard.

use std::io;

use bytes::{Bytes, BytesMut};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::mux::Stream;

/// The host does not trust the daemon, so a longer frame is refused before it is read.
const MAX_FRAME_BYTES: usize = 1024 * 1024;
/// How much file content or output travels in one message.
pub const CHUNK_BYTES: usize = 64 * 1024;

type Frames = Framed<Stream, LengthDelimitedCodec>;

pub struct FrameWriter(pub(crate) SplitSink<Frames, Bytes>);
pub struct FrameReader(SplitStream<Frames>);

pub fn frame(stream: Stream) -> (FrameWriter, FrameReader) {
    let codec = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_codec();
    let mut frames = Framed::new(stream, codec);
    frames.set_backpressure_boundary(CHUNK_BYTES);
    let (writer, reader) = frames.split();
    (FrameWriter(writer), FrameReader(reader))
}

/// For raw bytes from here on. Whatever was sent early is dropped.
pub(crate) fn unframe(writer: FrameWriter, reader: FrameReader) -> Stream {
    writer.0.reunite(reader.0).expect("the halves of one stream").into_inner()
}

pub(crate) fn encode(message: &impl Serialize) -> io::Result<Bytes> {
    postcard::to_stdvec(message).map(Bytes::from).map_err(io::Error::other)
}

pub(crate) fn decode<T: DeserializeOwned>(frame: &[u8]) -> io::Result<T> {
    postcard::from_bytes(frame).map_err(io::Error::other)
}

impl FrameWriter {
    pub(crate) async fn send(&mut self, frame: io::Result<Bytes>) -> io::Result<()> {
        self.0.send(frame?).await
    }
}

impl FrameReader {
    /// Safe to cancel.
    pub async fn recv<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        decode(&self.next().await?)
    }

    pub(crate) async fn next(&mut self) -> io::Result<BytesMut> {
        self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?
    }
}
