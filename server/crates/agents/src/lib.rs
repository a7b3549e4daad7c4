//! Talking to agents that are not ours, over their standard streams, wherever they run.

mod acp;
mod lines;
pub mod pi;
mod pi_session;

use futures::future::BoxFuture;
use serde_json::Value;

pub use acp::AcpSession;
pub use lines::{Input, Output, OutputPipe};
pub use pi_session::{GATE_EXTENSION, PiSession};

/// A conversation with one agent's process.
pub trait Session: Send {
    /// It ends in [`Happening::Done`]. Both protocols spell an image as `{type, mimeType, data}`.
    fn prompt(&mut self, text: &str, images: Vec<Value>);

    /// For a prompt that is under way. False if this agent can hear it only afterwards.
    fn steer(&mut self, text: &str) -> bool;

    /// To a [`Happening::Asks`]. With no refusal, the call goes ahead once.
    fn answer(&mut self, question: &Value, refusal: Option<&str>);

    /// `None` once its output has ended. Safe to cancel.
    fn next(&mut self) -> BoxFuture<'_, Option<Happening>>;
}

pub enum Happening {
    /// Its model begins a reply.
    Turn,
    Text(String),
    /// It may be told twice.
    Calls(Call),
    /// Nothing happens until it is answered.
    Asks(Call, Value),
    Returned {
        id: String,
        output: String,
        failed: bool,
    },
    /// It is at work, on something that Choir does not show.
    Progress,
    /// A line that is no part of the protocol.
    Junk(String),
    Done(Result<(), String>),
}

pub struct Call {
    pub id: String,
    /// What it would run or change, as fully as the agent has said.
    pub details: String,
    pub act: Act,
}

/// Each holds a path, or else a line or a title.
pub enum Act {
    Read(String),
    Search(String),
    Edit(String),
    Write(String),
    Shell(String),
    Other(String),
}

const HUGE_LINE: &str = "It printed a line of over 32 MiB.";

fn text_at(value: &Value, pointer: &str) -> Option<String> {
    value.pointer(pointer)?.as_str().map(Into::into)
}

/// The text at `pointer` in each of a list's blocks.
fn texts_in(blocks: &Value, pointer: &str) -> String {
    blocks
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|block| text_at(block, pointer))
        .collect::<Vec<_>>()
        .join("\n")
}
