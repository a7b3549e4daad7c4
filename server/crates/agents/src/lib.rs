//! Talking to agents that are not ours, over their standard streams, wherever they run.

mod acp;
mod event;
mod lines;
pub mod pi;
mod pi_session;

use choir_types::SlashCommand;
use futures::future::BoxFuture;
use serde_json::{Value, json};

pub use acp::{AcpOptions, AcpSession};
pub use event::{Act, AgentEvent, Call, CallResult};
pub use lines::{Input, Output, OutputPipe};
pub use pi_session::{GATE_EXTENSION, PiSession};

/// A conversation with one agent's process. It begins with [`AgentEvent::Opened`].
pub trait Session: Send {
    /// It ends in [`AgentEvent::Done`].
    fn prompt(&mut self, message: Message);

    /// For a prompt that is under way. The agent hears it as soon as it can, and before `Done`.
    fn steer(&mut self, message: Message);

    /// To an [`AgentEvent::Asks`]. With no refusal, the call goes ahead once.
    fn answer(&mut self, question: &Value, refusal: Option<&str>);

    /// Whether the agent is told the words of a refusal.
    fn hears_refusals(&self) -> bool;

    /// `None` once its output has ended. Safe to cancel.
    fn next(&mut self) -> BoxFuture<'_, Option<AgentEvent>>;
}

#[derive(Clone, Default)]
pub struct Message {
    pub text: String,
    /// Each as both protocols spell it.
    images: Vec<Value>,
}

impl Message {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }

    pub fn with_picture(mut self, media_type: &str, base64: &str) -> Self {
        self.images.push(json!({"type": "image", "mimeType": media_type, "data": base64}));
        self
    }

    pub fn append(&mut self, other: Self) {
        self.text += if self.text.is_empty() { "" } else { "\n\n" };
        self.text += &other.text;
        self.images.extend(other.images);
    }

    /// The name of the command that it starts with, and the rest.
    pub fn command(&self, known: &[SlashCommand]) -> Option<(&str, &str)> {
        let line = self.text.strip_prefix('/')?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        known.iter().any(|command| command.name == name).then_some((name, rest.trim_start()))
    }
}

const HUGE_LINE: &str = "It printed a line of over 32 MiB.";

fn text_at(value: &Value, pointer: &str) -> Option<String> {
    value.pointer(pointer)?.as_str().map(Into::into)
}

fn items_of(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The text at `pointer` in each of a list's blocks.
fn texts_in(blocks: &Value, pointer: &str) -> String {
    items_of(blocks).filter_map(|block| text_at(block, pointer)).collect::<Vec<_>>().join("\n")
}
