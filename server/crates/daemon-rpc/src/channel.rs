//! The daemon's end of one call. All that it sends is a `Result<T, Fault>`, so a fault can end any
//! exchange.

use std::io;
use std::marker::PhantomData;

use bytes::Bytes;
use futures::SinkExt;
use serde::Serialize;
use tokio::runtime::Handle;

use crate::Fault;
use crate::calls::{Call, Never};
use crate::framing::{FrameReader, FrameWriter, decode, encode, unframe};
use crate::mux::Stream;

pub struct Channel<C> {
    pub tx: Sender<C>,
    pub rx: Receiver<C>,
}

pub struct Sender<C>(FrameWriter, PhantomData<fn(C)>);
pub struct Receiver<C>(FrameReader, PhantomData<fn(C)>);

/// For work on files, which has a thread of its own.
pub struct BlockingChannel<C> {
    channel: Channel<C>,
    runtime: Handle,
}

fn success(message: &impl Serialize) -> io::Result<Bytes> {
    encode(&Ok::<_, Fault>(message))
}

impl<C: Call> Sender<C> {
    pub async fn reply(&mut self, reply: &C::Reply) -> Result<(), Fault> {
        Ok(self.0.send(success(reply)).await?)
    }

    pub async fn send(&mut self, output: &C::Output) -> Result<(), Fault> {
        Ok(self.0.send(success(output)).await?)
    }
}

impl<C: Call> Receiver<C> {
    /// Safe to cancel.
    pub async fn recv(&mut self) -> io::Result<C::Input> {
        self.0.recv().await
    }
}

impl<C: Call> Channel<C> {
    pub(crate) fn new(writer: FrameWriter, reader: FrameReader) -> Self {
        Self { tx: Sender(writer, PhantomData), rx: Receiver(reader, PhantomData) }
    }

    pub async fn reply(&mut self, reply: &C::Reply) -> Result<(), Fault> {
        self.tx.reply(reply).await
    }

    pub async fn send(&mut self, output: &C::Output) -> Result<(), Fault> {
        self.tx.send(output).await
    }

    /// Safe to cancel.
    pub async fn recv(&mut self) -> io::Result<C::Input> {
        self.rx.recv().await
    }

    /// Ends the call, with the fault if there is one.
    pub fn finish(self, outcome: Result<(), Fault>) -> impl Future<Output = ()> {
        end(self.tx.0, outcome.map(|()| None))
    }

    /// For raw bytes from here on.
    pub fn into_stream(self) -> Stream {
        unframe(self.tx.0, self.rx.0)
    }

    pub fn blocking(self) -> BlockingChannel<C> {
        BlockingChannel { channel: self, runtime: Handle::current() }
    }
}

impl<C: Call<Output = Never>> Channel<C> {
    /// Gives the call's one reply, and ends it.
    pub fn answer(self, outcome: Result<C::Reply, Fault>) -> impl Future<Output = ()> {
        end(self.tx.0, outcome.and_then(|reply| Ok(Some(success(&reply)?))))
    }
}

/// Not generic, so it is compiled once and not for each call.
async fn end(mut writer: FrameWriter, last: Result<Option<Bytes>, Fault>) {
    let outcome = match last {
        Ok(Some(reply)) => writer.send(Ok(reply)).await.map_err(Fault::from),
        other => other.map(drop),
    };
    if outcome.is_err() {
        let _ = writer.send(encode(&outcome)).await;
    }
    let _ = writer.0.close().await;
}

impl<C: Call> BlockingChannel<C> {
    pub fn recv(&mut self) -> Result<C::Input, Fault> {
        self.runtime.block_on(self.channel.tx.0.0.flush())?;
        Ok(decode(&self.runtime.block_on(self.channel.rx.0.next())?)?)
    }

    pub fn reply(&mut self, reply: &C::Reply) -> Result<(), Fault> {
        self.feed(success(reply)?)
    }

    pub fn send(&mut self, output: &C::Output) -> Result<(), Fault> {
        self.feed(success(output)?)
    }

    /// Buffered until the next `recv` or `finish`, so that many small messages travel together.
    fn feed(&mut self, frame: Bytes) -> Result<(), Fault> {
        Ok(self.runtime.block_on(self.channel.tx.0.0.feed(frame))?)
    }

    pub fn into_stream(self) -> Stream {
        self.channel.into_stream()
    }

    pub fn finish(self, outcome: Result<(), Fault>) {
        self.runtime.block_on(self.channel.finish(outcome));
    }
}
