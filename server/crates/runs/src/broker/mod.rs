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
use choir_models::{Conversation, Message, Reply, ToolCall, ToolResult};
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
    Task,
    /// Also starts a turn.
    Model(Conversation),
    Tool(ToolCall),
}

impl Call {
    fn time_limit(&self) -> Duration {
        match self {
            Self::Task => Duration::from_secs(180),
            // Room for a slow model and its retries, or for an approval and the longest command.
            Self::Model(_) => Duration::from_secs(70 * 60),
            Self::Tool(_) => {
                crate::LONGEST_APPROVAL
                    + Duration::from_millis(limits::EXEC_MAX_TIMEOUT_MS + 600_000)
            }
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Task(Task),
    Reply(Reply),
    ContextOverflow,
    Tool(ToolResult),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Earlier runs of the conversation, then this run's prompt.
    pub messages: Vec<Message>,
    /// The workspace's AGENTS.md.
    pub guidance: Option<String>,
    pub context_tokens: u64,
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
