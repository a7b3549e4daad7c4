//! The brain's end of the broker.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use choir_sandbox::Pipe;
use futures::stream::SplitSink;
use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::{Answer, BrokerError, Call, FromBrain, ToBrain, decode, encode, frames};

/// Callers by request id. `None` once the pipe has closed.
type Waiting = Mutex<Option<HashMap<u64, oneshot::Sender<Answer>>>>;
type Outgoing = SplitSink<Framed<Box<dyn Pipe>, LengthDelimitedCodec>, Bytes>;

pub struct Broker {
    outgoing: tokio::sync::Mutex<Outgoing>,
    waiting: Arc<Waiting>,
    last_id: AtomicU64,
}

impl Broker {
    pub async fn connect(pipe: Box<dyn Pipe>, token: String) -> Result<Self, BrokerError> {
        let (outgoing, mut incoming) = frames(pipe).split();
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let broker =
            Self { outgoing: outgoing.into(), waiting: waiting.clone(), last_id: 0.into() };
        broker.send(&FromBrain::Hello { token }).await?;
        // With no limit: it is started while the server still prepares the run.
        let welcome = incoming.next().await;
        let ToBrain::Welcome = decode(welcome)? else { return Err(BrokerError::Garbled) };
        tokio::spawn(async move {
            while let Ok(ToBrain::Response { id, answer }) = decode(incoming.next().await) {
                if let Some(caller) =
                    waiting.lock().as_mut().and_then(|callers| callers.remove(&id))
                {
                    let _ = caller.send(answer);
                }
            }
            *waiting.lock() = None;
        });
        Ok(broker)
    }

    pub async fn call(&self, call: Call) -> Result<Answer, BrokerError> {
        let (id, limit) = (self.last_id.fetch_add(1, Ordering::Relaxed), call.time_limit());
        let (caller, answer) = oneshot::channel();
        self.waiting.lock().as_mut().ok_or(BrokerError::Closed)?.insert(id, caller);
        self.send(&FromBrain::Request { id, call }).await?;
        timeout(limit, answer).await.or(Err(BrokerError::TimedOut))?.or(Err(BrokerError::Closed))
    }

    pub async fn finish(&self, failure: Option<String>) -> Result<(), BrokerError> {
        self.send(&FromBrain::Finish { failure }).await
    }

    async fn send(&self, message: &FromBrain) -> Result<(), BrokerError> {
        self.outgoing.lock().await.send(encode(message)?).await.or(Err(BrokerError::Closed))
    }
}
