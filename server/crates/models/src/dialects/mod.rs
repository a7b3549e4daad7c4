//! How a conversation is sent in each API, and how its streamed reply is put together.
//!
//! A request depends on nothing but the messages before it, so each begins with the whole of the last.

mod anthropic;
mod chat;
mod chat_stream;
mod responses;
mod turns;

use choir_api::{Effort, ModelApi};
use serde_json::Value;

use crate::failure::Failure;
use crate::profile::Profile;
use crate::{Conversation, Model, Progress, Reply, Usage};

pub struct Request<'a> {
    pub model: &'a Model,
    pub profile: &'a Profile,
    pub conversation: &'a Conversation,
    pub effort: Option<Effort>,
    /// What this server's refusals have shown that it needs.
    pub needs: &'a [Need],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    ReasoningContent,
    ThoughtSignature,
    NoReasoningSummary,
    NoEffort,
}

/// Builds a reply from a dialect's stream events.
pub trait Assembler: Send {
    fn take(&mut self, event: &Value, report: &dyn Fn(Progress)) -> Result<(), Failure>;
    fn usage(&self) -> Usage;
    /// The reply and its native parts. `None` if the stream has not reached its proper end.
    fn finish(self: Box<Self>, saw_done: bool) -> Option<(Reply, Vec<Value>)>;
}

impl Request<'_> {
    /// The route, the body, and what reads the reply.
    pub fn render(&self) -> (&'static str, Value, Box<dyn Assembler>) {
        match self.model.api {
            ModelApi::Anthropic => {
                ("/messages", anthropic::body(self), Box::<anthropic::Stream>::default())
            }
            ModelApi::Openai => {
                ("/chat/completions", chat::body(self), Box::<chat_stream::Stream>::default())
            }
            ModelApi::Responses => {
                ("/responses", responses::body(self), Box::<responses::Stream>::default())
            }
        }
    }

    fn effort(&self) -> Option<Effort> {
        self.profile.effort_for(self.effort).filter(|_| !self.needs.contains(&Need::NoEffort))
    }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Adds to the text in a field, which may be missing.
fn append(field: &mut Value, more: &str) {
    match field {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
