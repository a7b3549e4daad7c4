//! OpenAI's Responses API, with nothing stored on its side.

use serde_json::{Value, json};

use super::turns::{self, Answer, Shown, Turn};
use super::{Assembler, Need, Request, text_of};
use crate::failure::Failure;
use crate::{Ending, Picture, Progress, Reply, ToolCall, Usage};

pub fn body(request: &Request) -> Value {
    let Request { model, profile, conversation, needs, .. } = request;
    let tools = conversation.tools.iter().map(|tool| {
        // Strict is the default, and would make every argument a required one.
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
    });
    let mut body = json!({"model": model.name, "instructions": conversation.system, "stream": true, "store": false});
    body["input"] = turns::of(request).into_iter().flat_map(items).collect();
    body["tools"] = tools.collect();
    if profile.may_reason {
        body["include"] = json!(["reasoning.encrypted_content"]);
        if !needs.contains(&Need::NoReasoningSummary) {
            body["reasoning"]["summary"] = json!("auto");
        }
    }
    if let Some(effort) = request.effort() {
        body["reasoning"]["effort"] = json!(effort);
    }
    if let Some(most) = model.entered.output_tokens {
        body["max_output_tokens"] = json!(most);
    }
    body
}

fn items(turn: Turn) -> Vec<Value> {
    match turn {
        Turn::User { results, texts } => {
            let result = |Answer { call_id, shown, .. }| {
                let output = if shown.pictures.is_empty() {
                    json!(shown.text)
                } else {
                    parts(shown).collect()
                };
                json!({"type": "function_call_output", "call_id": call_id, "output": output})
            };
            let content: Vec<Value> = texts.into_iter().flat_map(parts).collect();
            let said = (!content.is_empty()).then(|| json!({"role": "user", "content": content}));
            results.into_iter().map(result).chain(said).collect()
        }
        Turn::Native(items) => items.into(),
        Turn::Foreign { text, calls } => {
            let said = (!text.trim().is_empty())
                .then(|| json!({"type": "message", "role": "assistant", "content": text}));
            let call = |ToolCall { id, name, arguments }| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            said.into_iter().chain(calls.into_iter().map(call)).collect()
        }
    }
}

fn parts(Shown { text, pictures }: Shown) -> impl Iterator<Item = Value> {
    let image = |picture: &Picture| json!({"type": "input_image", "image_url": picture.data_url(), "detail": "auto"});
    pictures.iter().map(image).chain([json!({"type": "input_text", "text": text})])
}

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    items: Vec<Value>,
    ended: bool,
}

impl Assembler for Stream {
    fn take(&mut self, event: &Value, report: &dyn Fn(Progress)) -> Result<(), Failure> {
        let (delta, response) = (|| text_of(&event["delta"]).to_owned(), &event["response"]);
        match text_of(&event["type"]).trim_start_matches("response.") {
            "error" => return Err(Failure::of_event(event)),
            "failed" => return Err(Failure::of_event(response)),
            "" if event["error"].is_object() => return Err(Failure::of_event(event)),
            "output_text.delta" | "refusal.delta" => report(Progress::Text(delta())),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                report(Progress::Thinking(delta()))
            }
            "reasoning_summary_part.added" if event["summary_index"] != 0 => {
                report(Progress::Thinking("\n\n".into()))
            }
            // Only now does it hold its encrypted content.
            "output_item.done" if event["item"].is_object() => {
                self.items.push(event["item"].clone())
            }
            ending @ ("completed" | "incomplete") => {
                self.ended = true;
                self.reply.usage.count(&response["usage"]);
                self.reply.ending =
                    match (ending, text_of(&response["incomplete_details"]["reason"])) {
                        ("completed", _) => Ending::Complete,
                        (_, "content_filter") => {
                            Ending::Refused("Its content filter stopped the reply.".into())
                        }
                        _ => Ending::TooLong,
                    };
            }
            _ => {}
        }
        Ok(())
    }

    fn usage(&self) -> Usage {
        self.reply.usage
    }

    fn finish(self: Box<Self>, _: bool) -> Option<(Reply, Vec<Value>)> {
        let Self { mut reply, mut items, ended } = *self;
        // Reasoning is refused without the item that followed it.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        for item in &mut items {
            if item["type"] == "function_call" {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|it| text_of(&item[it]).into());
                let call = ToolCall { id, name, arguments };
                item["arguments"] = call.arguments_json().into();
                reply.message.calls.push(call);
            } else if item["type"] == "message" {
                for part in item["content"].as_array().into_iter().flatten() {
                    reply.message.text += text_of(&part["text"]);
                    if let Some(refusal) = part["refusal"].as_str() {
                        reply.ending = Ending::Refused(refusal.into());
                    }
                }
            }
        }
        ended.then_some((reply, items))
    }
}
