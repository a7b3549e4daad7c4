//! Anthropic's Messages API.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::client::Assembler;
use crate::failure::Failure;
use crate::relay::count;
use crate::{Conversation, Ending, Message, Model, Picture, Reply, ToolCall};

const MAX_REPLY_TOKENS: u64 = 16_384;

pub fn request(
    http: &reqwest::Client,
    model: &Model,
    conversation: &Conversation,
) -> reqwest::RequestBuilder {
    let mut messages: Vec<Value> = conversation.illustrated().map(message).collect();
    // Each turn repeats the last one's conversation, and a cached prefix costs far less.
    if let Some(block) =
        messages.last_mut().and_then(|last| last["content"].as_array_mut()?.last_mut())
    {
        block["cache_control"] = json!({"type": "ephemeral"});
    }
    let tools = conversation.tools.iter().map(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    });
    let request = http
        .post(format!("{}/v1/messages", model.url.trim_end_matches("/v1")))
        .header("anthropic-version", "2023-06-01")
        .json(&json!({
            "model": model.name,
            "max_tokens": MAX_REPLY_TOKENS.min(model.context_tokens / 4),
            "stream": true,
            "system": conversation.system,
            "tools": tools.collect::<Vec<_>>(),
            "messages": messages,
        }));
    match &model.key {
        Some(key) => request.header("x-api-key", key.expose_secret()),
        None => request,
    }
}

fn message((message, pictures): (&Message, Vec<&Picture>)) -> Value {
    let text = |text: &str| json!({"type": "text", "text": text});
    let (role, content): (_, Vec<Value>) = match message {
        Message::User(prompt) => {
            let image = |one: &Picture| json!({"type": "image", "source": {"type": "base64", "media_type": one.media_type, "data": one.base64}});
            ("user", pictures.into_iter().map(image).chain([text(prompt)]).collect())
        }
        Message::Assistant(said) => {
            // The API refuses a text block that is blank.
            let spoken = (!said.text.trim().is_empty()).then(|| text(&said.text));
            let calls = said.calls.iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_object()})
            });
            ("assistant", said.thinking.iter().cloned().chain(spoken).chain(calls).collect())
        }
        Message::ToolResults(results) => {
            let results = results.iter().map(|result| {
                json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.text, "is_error": result.failed})
            });
            ("user", results.collect())
        }
    };
    json!({"role": role, "content": content})
}

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    calls: BTreeMap<u64, ToolCall>,
    thinking: BTreeMap<u64, Value>,
    stopped: bool,
}

impl Assembler for Stream {
    fn take(&mut self, event: &Value) -> Result<Option<String>, Failure> {
        let index = event["index"].as_u64().unwrap_or_default();
        let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let mut text = String::new();
        match (event["type"].as_str(), block["type"].as_str().or(delta["type"].as_str())) {
            (Some("error"), _) => return Err(Failure::of_event(event)),
            (Some("message_start"), _) => count(&mut self.reply.tokens, &event["message"]["usage"]),
            (Some("message_stop"), _) => self.stopped = true,
            (Some("message_delta"), _) => {
                count(&mut self.reply.tokens, &event["usage"]);
                self.reply.ending = match delta["stop_reason"].as_str() {
                    Some("max_tokens" | "model_context_window_exceeded") => Ending::TooLong,
                    Some("refusal") => Ending::Refused,
                    _ => self.reply.ending,
                };
            }
            (_, Some("text")) => text = string(&block["text"]),
            (_, Some("text_delta")) => text = string(&delta["text"]),
            (_, Some("tool_use")) => {
                let (id, name) = (string(&block["id"]), string(&block["name"]));
                self.calls.insert(index, ToolCall { id, name, arguments: String::new() });
            }
            (_, Some("input_json_delta")) => {
                if let Some(call) = self.calls.get_mut(&index) {
                    call.arguments += &string(&delta["partial_json"]);
                }
            }
            (_, Some("thinking" | "redacted_thinking")) => {
                drop(self.thinking.insert(index, block.clone()))
            }
            (_, Some(kind @ ("thinking_delta" | "signature_delta"))) => {
                let field = kind.trim_end_matches("_delta");
                if let Some(block) = self.thinking.get_mut(&index) {
                    block[field] = (string(&block[field]) + &string(&delta[field])).into();
                }
            }
            // The API adds event types over time, and asks that unknown ones be passed over.
            _ => {}
        }
        self.reply.said.text += &text;
        Ok((!text.is_empty()).then_some(text))
    }

    fn finish(mut self: Box<Self>, _: bool) -> Option<Reply> {
        self.reply.said.calls = self.calls.into_values().collect();
        self.reply.said.thinking = self.thinking.into_values().collect();
        self.stopped.then_some(self.reply)
    }
}
