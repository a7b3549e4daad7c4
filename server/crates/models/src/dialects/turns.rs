//! A conversation as turns that alternate, with only what this model can be sent.

use serde_json::Value;

use super::Request;
use crate::{Message, Picture, ToolCall, ToolResult};

const NO_PICTURES: &str = "\n[A picture is left out here, because this model cannot see pictures.]";

pub enum Turn<'a> {
    User {
        results: Vec<Answer<'a>>,
        texts: Vec<Shown<'a>>,
    },
    /// What this model's own server sent.
    Native(&'a [Value]),
    Foreign {
        text: &'a str,
        calls: Vec<ToolCall>,
    },
}

pub struct Answer<'a> {
    pub call_id: String,
    pub failed: bool,
    pub shown: Shown<'a>,
}

pub struct Shown<'a> {
    pub text: String,
    pub pictures: &'a [Picture],
}

impl Picture {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

pub fn of<'a>(request: &Request<'a>) -> Vec<Turn<'a>> {
    let shown = |text: &str, pictures: &'a [Picture]| match pictures {
        [_, ..] if !request.profile.takes_pictures => {
            Shown { text: format!("{text}{NO_PICTURES}"), pictures: &[] }
        }
        _ => Shown { text: text.into(), pictures },
    };
    let (origin, mut turns) = (request.model.origin(), Vec::new());
    // The last reply's calls: each one's own id, and the one that is sent.
    let mut ids: Vec<(&str, String)> = Vec::new();
    for message in &request.conversation.messages {
        if !matches!(
            (message, turns.last()),
            (Message::Assistant(_), _) | (_, Some(Turn::User { .. }))
        ) {
            turns.push(Turn::User { results: Vec::new(), texts: Vec::new() });
        }
        let place = turns.len();
        match (message, turns.last_mut()) {
            (Message::Assistant(reply), _) => {
                let native = reply.native.as_ref().filter(|native| native.origin == origin);
                // Another vendor's ids may repeat, or break this one's rules. Nine letters and digits suit all.
                let id = |(at, call): (usize, &'a ToolCall)| {
                    (
                        call.id.as_str(),
                        native.map_or_else(|| format!("c{place:05}{at:03}"), |_| call.id.clone()),
                    )
                };
                ids = reply.calls.iter().enumerate().map(id).collect();
                let renamed = |(call, (_, id)): (&ToolCall, &(&str, String))| ToolCall {
                    id: id.clone(),
                    name: sendable_name(&call.name),
                    arguments: call.arguments_json().into(),
                };
                turns.push(match native {
                    Some(native) => Turn::Native(&native.parts),
                    None => Turn::Foreign {
                        text: &reply.text,
                        calls: reply.calls.iter().zip(&ids).map(renamed).collect(),
                    },
                });
            }
            (Message::User { text, pictures }, Some(Turn::User { texts, .. })) => {
                texts.push(shown(text, pictures))
            }
            (
                Message::Tool(ToolResult { call_id, text, failed, pictures }),
                Some(Turn::User { results, .. }),
            ) => {
                let place_of = |id: &str| ids.iter().position(|(_, sent)| sent == id);
                if let Some((_, call_id)) = ids.iter().find(|(own, _)| own == call_id) {
                    results.push(Answer {
                        call_id: call_id.clone(),
                        failed: *failed,
                        shown: shown(text, pictures),
                    });
                    // Some servers pair results with calls by their order.
                    results.sort_by_key(|result| place_of(&result.call_id));
                }
            }
            (Message::User { .. } | Message::Tool(_), _) => {}
        }
    }
    turns
}

/// A weak model may have called a tool by a name that an API refuses.
pub fn sendable_name(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() { "unnamed".into() } else { name.chars().take(64).map(plain).collect() }
}
