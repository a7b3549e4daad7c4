//! A conversation with a model, in no vendor's dialect. Threads store these types as JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Usage;

/// What the vendors charge for a large one.
const PICTURE_TOKENS: u64 = 1600;
/// Prose takes about four, and code fewer.
const BYTES_A_TOKEN: u64 = 3;
const BYTES_AROUND_A_MESSAGE: usize = 40;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    /// How many of the messages the server last counted, and its count of the conversation up to there.
    pub counted: Option<(usize, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// All that stands between two of the assistant's is sent as one turn of the user's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User { text: String, pictures: Vec<Picture> },
    Assistant(AssistantMessage),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AssistantMessage {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub native: Option<Native>,
}

/// A reply just as it came, with its signed and encrypted parts. Only its origin gets it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub origin: String,
    pub parts: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so perhaps not valid JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub failed: bool,
    pub pictures: Vec<Picture>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub message: AssistantMessage,
    pub ending: Ending,
    pub usage: Usage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Complete,
    /// It reached the limit of one reply, so its last tool call may be cut short.
    TooLong,
    /// It reached the end of the context window.
    WindowFull,
    /// The server paused it, and goes on if it is sent back.
    Paused,
    /// Its calls do not fit the tools, and must not be made.
    BadCalls,
    /// With the server's explanation, if it gave one.
    Refused(String),
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), pictures: Vec::new() }
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(AssistantMessage { text: text.into(), ..AssistantMessage::default() })
    }

    /// A cautious guess, for what the server has not counted.
    pub fn estimated_tokens(&self) -> u64 {
        let pictures = match self {
            Self::User { pictures, .. } | Self::Tool(ToolResult { pictures, .. }) => pictures.len(),
            Self::Assistant(_) => 0,
        };
        let bytes: usize = self.texts().map(|text| text.len() + BYTES_AROUND_A_MESSAGE).sum();
        bytes as u64 / BYTES_A_TOKEN + pictures as u64 * PICTURE_TOKENS
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let (text, calls) = match self {
            Self::User { text, .. } | Self::Tool(ToolResult { text, .. }) => (text, &[][..]),
            Self::Assistant(message) => (&message.text, &message.calls[..]),
        };
        std::iter::once(text.as_str()).chain(calls.iter().map(|call| call.arguments.as_str()))
    }
}

impl AssistantMessage {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }
}

impl ToolCall {
    /// What goes back to the API, which refuses anything but an object.
    pub(crate) fn arguments_object(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }

    /// The same as text, and as it was written if that will do.
    pub(crate) fn arguments_json(&self) -> &str {
        let parsed = serde_json::from_str::<serde_json::Map<_, _>>(&self.arguments);
        if parsed.is_ok() { &self.arguments } else { "{}" }
    }
}

impl Conversation {
    /// The server's count, and a guess at what has come since.
    pub fn estimated_tokens(&self) -> u64 {
        let guess =
            |messages: &[Message]| messages.iter().map(Message::estimated_tokens).sum::<u64>();
        let whole = self.opening_tokens() + guess(&self.messages);
        let since_count = |(messages, tokens): (usize, u64)| {
            tokens.saturating_add(guess(&self.messages[messages..]))
        };
        // Some servers leave what they had cached out of their count.
        self.counted.map_or(whole, since_count).max(whole / 2)
    }

    /// Of the system prompt and the tools, which are prose for the most part.
    pub fn opening_tokens(&self) -> u64 {
        let tools = serde_json::to_vec(&self.tools).map_or(0, |json| json.len());
        (self.system.len() + tools) as u64 / (BYTES_A_TOKEN + 1)
    }

    /// No tokenizer makes fewer tokens of it than this.
    pub(crate) fn words(&self) -> u64 {
        let texts = self.messages.iter().flat_map(Message::texts).chain([self.system.as_str()]);
        texts.map(|text| text.split_ascii_whitespace().count() as u64).sum()
    }
}
