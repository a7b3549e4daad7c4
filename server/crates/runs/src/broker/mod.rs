//! The pipe between the brain and the server. The brain has no files, no network and no key, so
//! everything that it does is a request here, and the server records what it answers.
//!
//! Frames are a length and JSON. After the hello, each request has an id and a time limit, and
//! answers may come in any order.

mod client;
mod server;
#[cfg(test)]
mod tests;

use std::time::Duration;

use bytes::Bytes;
use choir_api::limits;
use choir_models::{Ending, ToolCall};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

pub use client::Broker;
pub use server::serve;

const MAX_FRAME_BYTES: usize = 32 * limits::MIB;
const HELLO_WITHIN: Duration = Duration::from_secs(20);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BrokerError {
    #[error("The agent did not say hello within {} seconds. The server may be overloaded; try again.", HELLO_WITHIN.as_secs())]
    NoHello,
    #[error("The agent's hello had the wrong token, so it was refused.")]
    WrongToken,
    #[error("The agent sent a message that the server cannot read. Restart the server.")]
    Garbled,
    #[error("A request of the agent's passed its time limit. Send a follow-up to go on.")]
    TimedOut,
    #[error("The pipe between the agent and the server closed.")]
    Closed,
}

#[derive(Debug, Serialize, Deserialize)]
enum FromBrain {
    Hello {
        token: String,
    },
    Request {
        id: u64,
        call: Call,
    },
    /// The run is over. A reason means that it failed.
    Finish {
        failure: Option<String>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
enum ToBrain {
    Welcome,
    Response { id: u64, answer: Answer },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Call {
    /// Starts a turn, with the conversation as it stands.
    Model,
    /// Carries out one of the last reply's calls.
    Tool { call_id: String },
    /// Gives one of them this result instead.
    Skip { call_id: String, why: String },
    /// Adds a message for the model.
    Say(String),
}

impl Call {
    fn time_limit(&self) -> Duration {
        match self {
            Self::Skip { .. } | Self::Say(_) => Duration::from_secs(180),
            // Room for a slow model and its retries, or for an approval and the longest command.
            Self::Model => Duration::from_secs(3 * 60 * 60),
            Self::Tool { .. } => {
                crate::LONGEST_APPROVAL
                    + Duration::from_millis(limits::EXEC_MAX_TIMEOUT_MS + 600_000)
            }
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Reply {
        calls: Vec<ToolCall>,
        ending: Ending,
        is_empty: bool,
        was_steered: bool,
    },
    Tool {
        failed: bool,
    },
    /// The call was not made, because the model must first hear the person.
    Held,
    Done,
}

fn frames<P: AsyncRead + AsyncWrite>(pipe: P) -> Framed<P, LengthDelimitedCodec> {
    LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_framed(pipe)
}

fn encode(message: &impl Serialize) -> Result<Bytes, BrokerError> {
    serde_json::to_vec(message).map(Bytes::from).or(Err(BrokerError::Garbled))
}

fn decode<T: serde::de::DeserializeOwned>(
    frame: Option<std::io::Result<bytes::BytesMut>>,
) -> Result<T, BrokerError> {
    let frame = frame.and_then(Result::ok).ok_or(BrokerError::Closed)?;
    serde_json::from_slice(&frame).or(Err(BrokerError::Garbled))
}
