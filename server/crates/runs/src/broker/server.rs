//! The server's end of the broker.

use std::time::Duration;

use choir_sandbox::Pipe;
use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use subtle::ConstantTimeEq;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Answer, BrokerError, Call, FromBrain, HELLO_WITHIN, ToBrain, decode, encode, frames};
use crate::{Result, RunError};

/// Further requests wait in the pipe.
const PARALLEL_REQUESTS: usize = 16;
/// How long the brain may take to ask for something, or to take an answer.
const BRAIN_PATIENCE: Duration = Duration::from_secs(120);
const FAILURE_CHARS: usize = 1000;

/// Answers the brain until it finishes, a request fails, or `stop` fires.
///
/// Requests under way are then told to stop, by `stop`, and awaited: nothing writes to the
/// workspace after this returns.
pub async fn serve<F: Future<Output = Result<Answer>>>(
    pipe: Box<dyn Pipe>,
    token: &str,
    stop: &CancellationToken,
    answer: impl Fn(Call) -> F,
) -> Result<()> {
    let mut frames = frames(pipe);
    let mut under_way = FuturesUnordered::new();
    let converse = async {
        let hello = timeout(HELLO_WITHIN, frames.next()).await.or(Err(BrokerError::NoHello))?;
        match decode(hello)? {
            FromBrain::Hello { token: given }
                if bool::from(given.as_bytes().ct_eq(token.as_bytes())) => {}
            _ => return Err(BrokerError::WrongToken.into()),
        }
        let mut outgoing = Some(ToBrain::Welcome);
        loop {
            if let Some(message) = outgoing.take() {
                let sent = timeout(BRAIN_PATIENCE, frames.send(encode(&message)?)).await;
                sent.or(Err(BrokerError::TimedOut))?.or(Err(BrokerError::Closed))?;
            }
            tokio::select! {
                Some((id, answer)) = under_way.next() => {
                    outgoing = Some(ToBrain::Response { id, answer: answer? });
                }
                frame = frames.next(), if under_way.len() < PARALLEL_REQUESTS => match decode(frame)? {
                    FromBrain::Request { id, call } => under_way.push(timed(id, call.time_limit(), answer(call))),
                    FromBrain::Finish { failure: None } => return Ok(()),
                    FromBrain::Finish { failure: Some(why) } => {
                        return Err(RunError::Failed(why.chars().take(FAILURE_CHARS).collect()));
                    }
                    FromBrain::Hello { .. } => return Err(BrokerError::Garbled.into()),
                },
                () = tokio::time::sleep(BRAIN_PATIENCE), if under_way.is_empty() => {
                    return Err(BrokerError::TimedOut.into());
                }
            }
        }
    };
    let outcome = stop.run_until_cancelled(converse).await.unwrap_or(Err(RunError::Stopped));
    // After a clean finish the run goes on, to verification.
    if outcome.is_err() || !under_way.is_empty() {
        stop.cancel();
    }
    while under_way.next().await.is_some() {}
    outcome
}

async fn timed(
    id: u64,
    limit: Duration,
    answer: impl Future<Output = Result<Answer>>,
) -> (u64, Result<Answer>) {
    (id, timeout(limit, answer).await.unwrap_or(Err(BrokerError::TimedOut.into())))
}
