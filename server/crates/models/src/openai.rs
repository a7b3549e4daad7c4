//! Chat completions, as OpenAI and the servers compatible with it speak them.

use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::client::Assembler;
use crate::failure::Failure;
use crate::{Conversation, Ending, Message, Model, Picture, Reply, ToolCall};

const CALLS_A_REPLY: usize = 500;

pub fn request(
    http: &reqwest::Client,
    model: &Model,
    conversation: &Conversation,
) -> reqwest::RequestBuilder {
    let system = json!({"role": "system", "content": conversation.system});
    let messages = std::iter::once(system).chain(conversation.illustrated().flat_map(messages));
    let tools = conversation.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    let request = http.post(format!("{}/chat/completions", model.url)).json(&json!({
        "model": model.name,
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": tools.collect::<Vec<_>>(),
        "messages": messages.collect::<Vec<_>>(),
    }));
    match &model.key {
        Some(key) => request.bearer_auth(key.expose_secret()),
        None => request,
    }
}

fn messages((message, pictures): (&Message, Vec<&Picture>)) -> Vec<Value> {
    match message {
Message::User(prompt) if !pictures.is_empty() => {
let images = pictures.iter().map(|Picture { media_type, base64, .. }| {
json!({"type": "image_url", "image_url": {"url": format!("data:{media_type};base64,{base64}")}})
});
let parts: Vec<_> = images.chain([json!({"type": "text", "text": prompt})]).collect();
vec![json!({"role": "user", "content": parts})]
}
        Message::User(prompt) => vec![json!({"role": "user", "content": prompt})],
        Message::Assistant(said) => {
            let mut message = json!({"role": "assistant", "content": said.text});
            let calls = said.calls.iter().map(|call| {
                let function = json!({"name": call.name, "arguments": call.arguments_object().to_string()});
                json!({"id": call.id, "type": "function", "function": function})
            });
            // The API refuses an empty list.
            if !said.calls.is_empty() {
                message["tool_calls"] = calls.collect();
            }
            vec![message]
        }
        Message::ToolResults(results) => results
            .iter()
            .map(|result| json!({"role": "tool", "tool_call_id": result.call_id, "content": result.text}))
            .collect(),
    }
}

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    /// Each with the index that its pieces carry.
    calls: Vec<(Option<u64>, ToolCall)>,
    finished: bool,
}

impl Assembler for Stream {
    fn take(&mut self, event: &Value) -> Result<Option<String>, Failure> {
        if !event["error"].is_null() {
            return Err(Failure::of_event(event));
        }
        crate::relay::count(&mut self.reply.tokens, &event["usage"]);
        let choice = &event["choices"][0];
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finished = true;
            self.reply.ending = match reason {
                "length" => Ending::TooLong,
                "content_filter" => Ending::Refused,
                _ => Ending::Complete,
            };
        }
        let delta = &choice["delta"];
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.extend_call(piece);
            if self.calls.len() > CALLS_A_REPLY {
                return Err(Failure::passing(format!(
                    "The model made more than {CALLS_A_REPLY} calls at once"
                )));
            }
        }
        let text = delta["content"].as_str().or(delta["refusal"].as_str()).unwrap_or_default();
        self.reply.said.text += text;
        Ok((!text.is_empty()).then(|| text.into()))
    }

    fn finish(mut self: Box<Self>, saw_done: bool) -> Option<Reply> {
        for (_, mut call) in self.calls {
            if call.id.is_empty() {
                call.id = choir_store::new_id();
            }
            self.reply.said.calls.push(call);
        }
        (self.finished || saw_done).then_some(self.reply)
    }
}

impl Stream {
    /// Some servers give no index, or the same one for every call, so a new id also starts a call.
    fn extend_call(&mut self, piece: &Value) {
        let (index, id) = (piece["index"].as_u64(), piece["id"].as_str().unwrap_or_default());
        let continues = |(known, call): &(Option<u64>, ToolCall)| {
            *known == index && (id.is_empty() || id == call.id)
        };
        let at = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            self.calls.push((index, ToolCall { id: id.into(), ..ToolCall::default() }));
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[at].1, &piece["function"]);
        if let Some(name) = function["name"].as_str().filter(|name| *name != call.name) {
            call.name += name;
        }
        match &function["arguments"] {
            Value::String(more) => call.arguments += more,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls_from(pieces: &[Value]) -> Vec<(String, String)> {
        let mut stream = Box::<Stream>::default();
        for piece in pieces {
            assert!(stream.take(&json!({"choices": [{"delta": {"tool_calls": [piece]}}]})).is_ok());
        }
        let calls = stream.finish(true).unwrap().said.calls;
        calls.into_iter().map(|call| (call.name, call.arguments)).collect()
    }

    #[test]
    fn calls_are_kept_apart_whether_interleaved_or_unnumbered() {
        let expected = [("a".into(), "{1}".into()), ("b".into(), "{2}".into())];
        let interleaved = [
            json!({"index": 0, "id": "x", "function": {"name": "a", "arguments": "{"}}),
            json!({"index": 1, "id": "y", "function": {"name": "b", "arguments": "{"}}),
            json!({"index": 0, "function": {"arguments": "1}"}}),
            json!({"index": 1, "function": {"name": "b", "arguments": "2}"}}),
        ];
        assert_eq!(calls_from(&interleaved), expected);
        let unnumbered = [
            json!({"id": "x", "function": {"name": "a", "arguments": "{1}"}}),
            json!({"id": "y", "function": {"name": "b", "arguments": "{"}}),
            json!({"function": {"arguments": "2}"}}),
        ];
        assert_eq!(calls_from(&unnumbered), expected);
    }
}
