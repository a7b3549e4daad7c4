//! A thread's entries, folded into the conversation as it stands.

use std::collections::BTreeMap;

use choir_api::PlanStep;
use choir_models::{Conversation, Message, ToolCall, ToolResult};

use crate::{Entry, Seen, Start};

const PICTURE_DROPPED: &str =
    "\n[A picture is left out here, because the model's server refused it.]";

#[derive(Default)]
pub struct Log {
    pub conversation: Conversation,
    /// The person's own words, oldest first, through compactions too.
    pub prompts: Vec<String>,
    pub plan: Vec<PlanStep>,
    pub briefed: BTreeMap<String, String>,
    pub seen: Option<Seen>,
}

impl Log {
    pub fn apply(&mut self, entry: Entry) {
        let messages = &mut self.conversation.messages;
        match entry {
            Entry::Start(start) => {
                let Start { system, tools, briefed, prompts } = start;
                self.conversation = Conversation { system, tools, ..Conversation::default() };
                (self.briefed, self.prompts) = (briefed, prompts);
            }
            Entry::Prompt { text, pictures, .. } => {
                self.prompts.push(text.clone());
                messages.push(Message::User { text, pictures });
            }
            Entry::Reply { message, tokens } => {
                messages.push(Message::Assistant(message));
                self.conversation.counted = Some((messages.len(), tokens));
            }
            Entry::Message { message } => messages.push(message),
            Entry::Plan { steps } => self.plan = steps,
            Entry::Briefed { section, digest: Some(digest) } => {
                drop(self.briefed.insert(section, digest))
            }
            Entry::Briefed { section, digest: None } => drop(self.briefed.remove(&section)),
            Entry::Seen(seen) => self.seen = Some(seen),
            Entry::ToolsChanged { tools } => {
                self.conversation.tools = tools;
                self.apply(Entry::ReasoningDropped);
            }
            Entry::PicturesDropped => {
                for message in messages {
                    if let Message::User { text, pictures }
                    | Message::Tool(ToolResult { text, pictures, .. }) = message
                        && !std::mem::take(pictures).is_empty()
                    {
                        *text += PICTURE_DROPPED;
                    }
                }
                self.apply(Entry::ReasoningDropped);
            }
            Entry::ReasoningDropped => {
                for message in messages {
                    if let Message::Assistant(reply) = message {
                        reply.native = None;
                    }
                }
            }
            Entry::Session { .. } => {}
        }
    }

    pub fn has_started(&self) -> bool {
        !self.conversation.system.is_empty()
    }

    /// All that has come since the model's last reply.
    pub fn unanswered(&self) -> &[Message] {
        let mut parts =
            self.conversation.messages.rsplit(|message| matches!(message, Message::Assistant(_)));
        parts.next().unwrap_or_default()
    }

    /// Those of the last reply that have no result yet.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let (messages, since) = (&self.conversation.messages, self.unanswered());
        let Some(Message::Assistant(reply)) = messages.iter().rev().nth(since.len()) else {
            return Vec::new();
        };
        let is_open = |call: &&ToolCall| {
            !since.iter().any(
                |message| matches!(message, Message::Tool(result) if result.call_id == call.id),
            )
        };
        reply.calls.iter().filter(is_open).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use choir_models::{AssistantMessage, Native};

    use super::*;

    #[test]
    fn a_call_is_open_until_its_own_result_even_if_an_earlier_reply_used_its_id() {
        let call = |id: &str| ToolCall { id: id.into(), ..ToolCall::default() };
        let native = Some(Native { origin: "here".into(), parts: Vec::new() });
        let message =
            AssistantMessage { text: String::new(), calls: vec![call("a"), call("b")], native };
        let reply = Entry::Reply { message, tokens: 1000 };
        let result = |id: &str| Entry::Message {
            message: Message::Tool(ToolResult { call_id: id.into(), ..ToolResult::default() }),
        };
        let mut log = Log::default();
        [reply.clone(), result("a"), result("b"), reply, result("b")]
            .into_iter()
            .for_each(|entry| log.apply(entry));
        assert_eq!(log.open_calls(), [call("a")]);
        assert_eq!(
            log.conversation.estimated_tokens(),
            1000 + log.unanswered()[0].estimated_tokens()
        );
    }
}
