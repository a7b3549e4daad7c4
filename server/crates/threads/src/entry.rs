//! What a run appends to its thread. This is a stored format: add to it, and change nothing.

use std::collections::BTreeMap;

use choir_api::{PlanStep, WsPath};
use choir_models::{AssistantMessage, Message, Picture, ToolSpec};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// A conversation begins, or begins again after a compaction.
    Start(Start),
    /// The person's own words. `steer` counts the run's steers from 1.
    Prompt {
        text: String,
        pictures: Vec<Picture>,
        steer: Option<u32>,
        at: i64,
    },
    /// `tokens` is the server's count of the conversation, with this reply.
    Reply {
        message: AssistantMessage,
        tokens: u64,
    },
    /// A tool's result, or news from Choir.
    Message {
        message: Message,
    },
    Plan {
        steps: Vec<PlanStep>,
    },
    /// The model has been told this part of the briefing, or with no digest that it is gone.
    Briefed {
        section: String,
        digest: Option<String>,
    },
    Seen(Seen),
    /// Reasoning is signed over the tools and all before it, so each of these three also drops it.
    ToolsChanged {
        tools: Vec<ToolSpec>,
    },
    PicturesDropped,
    ReasoningDropped,
    /// An external agent keeps the conversation itself, under this id.
    Session {
        id: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The digest of each part of the briefing that `system` holds.
    pub briefed: BTreeMap<String, String>,
    /// What the person had said before, oldest first.
    pub prompts: Vec<String>,
}

/// What the model knows of the workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// Those that it has read or written.
    pub files: Vec<WsPath>,
    /// Those of them that someone else has edited since.
    pub stale: Vec<WsPath>,
    /// The time of the last change that it was told of.
    pub news_until: i64,
}
