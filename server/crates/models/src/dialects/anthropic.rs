//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::turns::{self, Answer, Shown, Turn};
use super::{Assembler, Request, append, text_of};
use crate::failure::Failure;
use crate::{Ending, Picture, Progress, Reply, ToolCall, Usage};

pub fn body(request: &Request) -> Value {
    let Request { model, profile, conversation, .. } = request;
    let mut messages: Vec<Value> = turns::of(request).into_iter().map(message).collect();
    // The newest mark writes the cache. The one before finds it, however many blocks came between.
    for message in messages.iter_mut().rev().filter(|message| message["role"] == "user").take(2) {
        if let Some(block) = message["content"].as_array_mut().and_then(|blocks| blocks.last_mut())
        {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    let mut body = json!({
        "model": model.name,
        "max_tokens": profile.reply_tokens(),
        "stream": true,
        "system": conversation.system,
    });
    body["messages"] = messages.into();
    if !conversation.tools.is_empty() {
        let tools = conversation.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        });
        body["tools"] = tools.collect();
    }
    if profile.thinks_adaptively {
        // Its notes between calls are thinking, so by default a run would look silent.
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    if let Some(effort) = request.effort() {
        body["output_config"] = json!({"effort": effort});
    }
    body
}

fn message(turn: Turn) -> Value {
    let (role, content): (_, Vec<Value>) = match turn {
        Turn::User { results, texts } => {
            let result = |Answer { call_id, failed, shown }| {
                let content = if shown.pictures.is_empty() {
                    json!(shown.text)
                } else {
                    blocks(shown).collect()
                };
                json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": failed})
            };
            (
                "user",
                results.into_iter().map(result).chain(texts.into_iter().flat_map(blocks)).collect(),
            )
        }
        Turn::Native(blocks) => ("assistant", blocks.into()),
        Turn::Foreign { text, calls } => {
            let calls = calls.iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_object()})
            });
            ("assistant", text_block(text).into_iter().chain(calls).collect())
        }
    };
    json!({"role": role, "content": content})
}

fn blocks(Shown { text, pictures }: Shown) -> impl Iterator<Item = Value> {
    let image = |Picture { media_type, base64 }: &Picture| json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}});
    pictures.iter().map(image).chain(text_block(&text))
}

/// The API refuses one that is blank.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    /// Each with the JSON of its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    stopped: bool,
}

impl Assembler for Stream {
    fn take(&mut self, event: &Value, report: &dyn Fn(Progress)) -> Result<(), Failure> {
        let (index, delta) = (event["index"].as_u64().unwrap_or_default(), &event["delta"]);
        let tell = |part: &Value| {
            report(Progress::Thinking(text_of(&part["thinking"]).into()));
            report(Progress::Text(text_of(&part["text"]).into()));
        };
        match text_of(&event["type"]) {
            "error" => return Err(Failure::of_event(event)),
            "message_start" => self.reply.usage.count(&event["message"]["usage"]),
            "message_stop" => self.stopped = true,
            "message_delta" => {
                self.reply.usage.count(&event["usage"]);
                self.reply.ending = match text_of(&delta["stop_reason"]) {
                    "max_tokens" => Ending::TooLong,
                    "model_context_window_exceeded" => Ending::WindowFull,
                    "pause_turn" => Ending::Paused,
                    "schema_enforcement_failed" => Ending::BadCalls,
                    "refusal" => {
                        let details = &delta["stop_details"];
                        let why = details["explanation"].as_str().or(details["category"].as_str());
                        Ending::Refused(why.unwrap_or_default().into())
                    }
                    _ => std::mem::take(&mut self.reply.ending),
                };
            }
            "content_block_start" if event["content_block"].is_object() => {
                tell(&event["content_block"]);
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                // Notes between calls are blocks of their own, and would otherwise run together.
                let has_thought = |part: &Value| !text_of(&part["thinking"]).is_empty();
                let newest = self.blocks.iter().rfind(|(_, (block, _))| has_thought(block));
                if has_thought(delta) && newest.is_some_and(|(at, _)| *at != index) {
                    report(Progress::Thinking("\n\n".into()));
                }
                tell(delta);
                if let Some((block, input)) = self.blocks.get_mut(&index) {
                    input.push_str(text_of(&delta["partial_json"]));
                    for field in ["text", "thinking", "signature"] {
                        delta[field].as_str().inspect(|more| append(&mut block[field], more));
                    }
                }
            }
            // The API adds event types over time, and asks that unknown ones be passed over.
            _ => {}
        }
        Ok(())
    }

    fn usage(&self) -> Usage {
        self.reply.usage
    }

    fn finish(self: Box<Self>, _: bool) -> Option<(Reply, Vec<Value>)> {
        let Self { mut reply, blocks, stopped } = *self;
        let mut parts = Vec::new();
        for (mut block, input) in blocks.into_values() {
            match text_of(&block["type"]) {
                "text" if text_of(&block["text"]).trim().is_empty() => continue,
                "text" => reply.message.text += text_of(&block["text"]),
                "tool_use" => {
                    let arguments =
                        if input.is_empty() { block["input"].to_string() } else { input };
                    let (id, name) = (text_of(&block["id"]).into(), text_of(&block["name"]).into());
                    let call = ToolCall { id, name, arguments };
                    block["input"] = call.arguments_object();
                    reply.message.calls.push(call);
                }
                _ => {}
            }
            parts.push(block);
        }
        // A reply that was cut while it thought ends in a block that may not be sent back.
        while parts.pop_if(|block| text_of(&block["type"]).ends_with("thinking")).is_some() {}
        stopped.then_some((reply, parts))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn each_thinking_block_is_a_paragraph_and_goes_back_as_it_came() {
        let (mut stream, shown) = (Box::<Stream>::default(), RefCell::new(String::new()));
        let report = |progress| {
            if let Progress::Thinking(more) = progress {
                shown.borrow_mut().push_str(&more);
            }
        };
        for (index, pieces) in [["On", "e."], ["Tw", "o."]].into_iter().enumerate() {
            let start = json!({"type": "content_block_start", "index": index, "content_block": {"type": "thinking", "thinking": ""}});
            let deltas = pieces.map(|piece| json!({"type": "content_block_delta", "index": index, "delta": {"thinking": piece}}));
            assert!([start].iter().chain(&deltas).all(|event| stream.take(event, &report).is_ok()));
        }
        assert_eq!(*shown.borrow(), "One.\n\nTwo.");
        assert_eq!(stream.blocks[&1].0["thinking"], "Two.");
    }
}
