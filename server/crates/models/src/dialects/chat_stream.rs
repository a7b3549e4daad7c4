//! Putting a chat completion together, with the extra fields that its server will want back.

use serde_json::{Map, Value};

use super::{Assembler, append, chat, text_of};
use crate::failure::Failure;
use crate::{Ending, Progress, Reply, ToolCall, Usage};

const CALLS_A_REPLY: usize = 500;
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
const DETAILS: &str = "reasoning_details";
/// Gemini's signature, on a call or on a message.
const EXTRA: &str = "extra_content";

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    calls: Vec<Pieces>,
    extra_fields: Map<String, Value>,
    details: Vec<Value>,
    refusal: String,
    finished: bool,
}

#[derive(Default)]
struct Pieces {
    index: Option<u64>,
    call: ToolCall,
    extra: Option<Value>,
}

impl Assembler for Stream {
    fn take(&mut self, event: &Value, report: &dyn Fn(Progress)) -> Result<(), Failure> {
        let choice = &event["choices"][0];
        if let Some(failed) = [event, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(Failure::of_event(failed));
        }
        self.reply.usage.count(&event["usage"]);
        self.reply.usage.count(&choice["usage"]);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finished = true;
            self.reply.ending = ending_of(reason)?;
        }
        let delta = &choice["delta"];
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.extend_call(piece);
            if self.calls.len() > CALLS_A_REPLY {
                return Err(Failure::Cut(format!(
                    "The model made more than {CALLS_A_REPLY} calls at once"
                )));
            }
        }
        let mut thought = "";
        for (field, more) in
            REASONING_FIELDS.iter().filter_map(|it| Some((it, delta[it].as_str()?)))
        {
            append(self.extra_fields.entry(*field).or_insert(Value::Null), more);
            thought = if thought.is_empty() { more } else { thought };
        }
        report(Progress::Thinking(thought.into()));
        for piece in delta[DETAILS].as_array().into_iter().flatten().filter(|it| it.is_object()) {
            if thought.is_empty() {
                report(Progress::Thinking(format!(
                    "{}{}",
                    text_of(&piece["text"]),
                    text_of(&piece["summary"])
                )));
            }
            self.extend_details(piece);
        }
        self.extra_fields.extend(
            delta.get(EXTRA).filter(|it| !it.is_null()).map(|it| (EXTRA.into(), it.clone())),
        );
        self.refusal += text_of(&delta["refusal"]);
        self.reply.message.text += text_of(&delta["content"]);
        report(Progress::Text(format!(
            "{}{}",
            text_of(&delta["content"]),
            text_of(&delta["refusal"])
        )));
        Ok(())
    }

    fn usage(&self) -> Usage {
        self.reply.usage
    }

    fn finish(self: Box<Self>, saw_done: bool) -> Option<(Reply, Vec<Value>)> {
        let Self { mut reply, calls, mut extra_fields, details, refusal, finished } = *self;
        let mut extras = Vec::new();
        for Pieces { mut call, extra, .. } in calls {
            if call.id.is_empty() || reply.message.calls.iter().any(|other| other.id == call.id) {
                call.id = choir_base::new_id();
            }
            reply.message.calls.push(call);
            extras.push(extra);
        }
        let mut message = chat::assistant(&reply.message.text, &reply.message.calls);
        for (at, extra) in extras.into_iter().enumerate() {
            extra.into_iter().for_each(|extra| message["tool_calls"][at][EXTRA] = extra);
        }
        if !details.is_empty() {
            // It repeats the details, without their signatures.
            extra_fields.remove("reasoning");
            extra_fields.insert(DETAILS.into(), details.into());
        }
        message.as_object_mut()?.extend(extra_fields);
        if !refusal.is_empty() {
            reply.ending = Ending::Refused(refusal);
        }
        (finished || saw_done).then_some((reply, vec![message]))
    }
}

fn ending_of(reason: &str) -> Result<Ending, Failure> {
    let reason = reason.to_lowercase();
    Ok(match reason.as_str() {
        "length" => Ending::TooLong,
        "model_length" => Ending::WindowFull,
        "error" | "abort" | "insufficient_system_resource" => {
            return Err(Failure::passing(format!(
                "The model server stopped midway, with {reason}"
            )));
        }
        _ if reason.contains("malformed_function_call") => Ending::BadCalls,
        _ if reason.starts_with("content_filter") => {
            Ending::Refused("Its content filter stopped the reply.".into())
        }
        _ => Ending::Complete,
    })
}

impl Stream {
    /// Some servers give no index, or the same one for every call, so a new id also starts a call.
    fn extend_call(&mut self, piece: &Value) {
        let (index, id) = (piece["index"].as_u64(), text_of(&piece["id"]));
        let continues =
            |known: &Pieces| known.index == index && (id.is_empty() || id == known.call.id);
        let at = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            let call = ToolCall { id: id.into(), ..ToolCall::default() };
            self.calls.push(Pieces { index, call, extra: None });
            self.calls.len() - 1
        });
        let (Pieces { call, extra, .. }, function) = (&mut self.calls[at], &piece["function"]);
        if let Some(name) = function["name"].as_str().filter(|name| *name != call.name) {
            call.name += name;
        }
        match &function["arguments"] {
            Value::String(more) => call.arguments += more,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
        *extra = piece.get(EXTRA).filter(|it| !it.is_null()).cloned().or(extra.take());
    }

    /// OpenRouter sends a text or a summary in pieces, and its signature with the last of them.
    fn extend_details(&mut self, piece: &Value) {
        let continues = |last: &&mut Value| {
            (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
                && piece["type"] != "reasoning.encrypted"
                && text_of(&last["signature"]).is_empty()
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            return self.details.push(piece.clone());
        };
        for (name, value) in piece.as_object().into_iter().flatten() {
            match name.as_str() {
                "text" | "summary" => append(&mut last[name], text_of(value)),
                _ if value.is_null() || value == "" => {}
                _ => last[name] = value.clone(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn calls_from(pieces: &[Value]) -> Vec<(String, String)> {
        let mut stream = Box::<Stream>::default();
        for piece in pieces {
            assert!(
                stream
                    .take(&json!({"choices": [{"delta": {"tool_calls": [piece]}}]}), &drop)
                    .is_ok()
            );
        }
        let calls = stream.finish(true).unwrap().0.message.calls;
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
