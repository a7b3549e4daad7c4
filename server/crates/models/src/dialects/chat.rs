//! A request for chat completions, as OpenAI and each server that is compatible with it wants it.

use serde_json::{Value, json};

use super::turns::{self, Answer, Shown, Turn};
use super::{Need, Request};
use crate::vendor::Vendor;
use crate::{Picture, ToolCall};

/// What Gemini takes for a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn body(request: &Request) -> Value {
    let Request { model, profile, conversation, .. } = request;
    let system = json!({"role": "system", "content": conversation.system});
    let turns = turns::of(request).into_iter().flat_map(|turn| messages(request, turn));
    let mut body =
        json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
    body["messages"] = std::iter::once(system).chain(turns).collect();
    if !conversation.tools.is_empty() {
        body["tools"] = conversation
            .tools
            .iter()
            .map(|tool| json!({"type": "function", "function": tool}))
            .collect();
    }
    match (request.effort(), profile.vendor) {
        _ if profile.must_skip_reasoning => body["reasoning_effort"] = json!("none"),
        (Some(effort), Vendor::OpenRouter) => body["reasoning"] = json!({"effort": effort}),
        (Some(effort), _) => body["reasoning_effort"] = json!(effort),
        (None, _) => {}
    }
    match (model.entered.output_tokens, profile.vendor) {
        (Some(most), Vendor::OpenAi) => body["max_completion_tokens"] = json!(most),
        (Some(most), _) => body["max_tokens"] = json!(most),
        // Their own defaults are too small for a long file. It counts against the window, even for a summary.
        (None, Vendor::DeepSeek | Vendor::Kimi) if profile.output.is_some() => {
            body["max_tokens"] = json!(profile.reply_tokens().min(profile.window / 10))
        }
        (None, _) => {}
    }
    if profile.vendor == Vendor::OpenRouter && model.name.contains("claude") {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    body
}

fn messages(request: &Request, turn: Turn) -> Vec<Value> {
    match turn {
        Turn::User { results, texts } => {
            // A tool's message holds only text, so its pictures follow in the user's.
            let (mut messages, mut said) = (Vec::new(), Vec::new());
            for Answer { call_id, shown: Shown { text, pictures }, .. } in results {
                if !pictures.is_empty() {
                    said.push(Shown {
                        text: format!("[The picture from call {call_id}.]"),
                        pictures,
                    });
                }
                messages.push(json!({"role": "tool", "tool_call_id": call_id, "content": text}));
            }
            said.extend(texts);
            messages.extend(
                (!said.is_empty()).then(|| json!({"role": "user", "content": content(said)})),
            );
            messages
        }
        Turn::Native(parts) => {
            parts.iter().map(|message| completed(request, message.clone())).collect()
        }
        Turn::Foreign { text, calls } => vec![completed(request, assistant(text, &calls))],
    }
}

fn content(said: Vec<Shown>) -> Value {
    if said.iter().all(|shown| shown.pictures.is_empty()) {
        return said.into_iter().map(|shown| shown.text).collect::<Vec<_>>().join("\n\n").into();
    }
    let image =
        |picture: &Picture| json!({"type": "image_url", "image_url": {"url": picture.data_url()}});
    let text = |text| json!({"type": "text", "text": text});
    said.into_iter()
        .flat_map(|shown| shown.pictures.iter().map(image).chain([text(shown.text)]))
        .collect()
}

pub fn assistant(text: &str, calls: &[ToolCall]) -> Value {
    let mut message = json!({"role": "assistant", "content": text});
    let call = |call: &ToolCall| {
        let function =
            json!({"name": turns::sendable_name(&call.name), "arguments": call.arguments_json()});
        json!({"id": call.id, "type": "function", "function": function})
    };
    // The API refuses an empty list.
    if !calls.is_empty() {
        message["tool_calls"] = calls.iter().map(call).collect();
    }
    message
}

/// With what this server demands of every reply, even of one that another model wrote.
fn completed(Request { profile, needs, .. }: &Request, mut message: Value) -> Value {
    if message.get("reasoning_content").is_none() {
        if profile.vendor == Vendor::DeepSeek {
            message["reasoning_content"] = json!("");
        } else if profile.vendor == Vendor::Kimi || needs.contains(&Need::ReasoningContent) {
            // Kimi can take an empty one for a missing one.
            message["reasoning_content"] = json!(" ");
        }
    }
    if (profile.vendor == Vendor::Gemini || needs.contains(&Need::ThoughtSignature))
        && let Some(first) = message.pointer_mut("/tool_calls/0")
        && first.get("extra_content").is_none()
    {
        first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
    }
    message
}
