//! A conversation with a model, in neither vendor's dialect.

use choir_api::Tokens;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    #[serde(skip)]
    pub pictures: Vec<Picture>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// It is shown with the last message of the user's that has this text.
    pub mention: String,
    pub media_type: &'static str,
    pub base64: String,
}

impl Conversation {
    /// Each message, with the pictures that it shows.
    pub(crate) fn illustrated(&self) -> impl Iterator<Item = (&Message, Vec<&Picture>)> {
        let place = |picture: &Picture| {
            self.messages.iter().rposition(
                |one| matches!(one, Message::User(text) if text.contains(&picture.mention)),
            )
        };
        let placed: Vec<_> = self.pictures.iter().map(|one| (place(one), one)).collect();
        self.messages.iter().enumerate().map(move |(at, message)| {
            (message, placed.iter().filter(|one| one.0 == Some(at)).map(|one| one.1).collect())
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    User(String),
    Assistant(Said),
    ToolResults(Vec<ToolResult>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Signed reasoning blocks, which must go back exactly as they came.
    pub thinking: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// What goes back to the API, which refuses anything but an object.
    pub(crate) fn arguments_object(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub said: Said,
    pub ending: Ending,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Complete,
    /// It reached the limit of one reply, so its last tool call may be cut short.
    TooLong,
    Refused,
}

/// A cautious guess, for where the server has not counted.
pub fn estimate_tokens(content: &impl Serialize) -> u64 {
    serde_json::to_vec(content).map_or(0, |json| json.len() as u64 / 3)
}
