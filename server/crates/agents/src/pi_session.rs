//! pi's events as a [`Session`].

use std::time::Duration;

use choir_types::{ContextUse, SlashCommand};
use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use serde_json::{Value, json};

use crate::event::{commands_in, exit_code_in};
use crate::pi::{Delivery, GATE_TITLE, Pi, PiError, Prompt};
use crate::{
    Act, AgentEvent, Call, CallResult, HUGE_LINE, Input, Message, Output, OutputPipe, Session,
    text_at, texts_in,
};

/// pi must be started with this, or it never asks.
pub const GATE_EXTENSION: &str = include_str!("gate.mjs");

const UNREADABLE: &str = "Choir could not read this call. Its arguments must be valid Unicode.";
/// A slash command in pi's terminal, and a command of the protocol here.
const COMPACT: &str = "compact";

enum Request {
    Commands,
    State,
    Compact,
    Prompt,
}

pub struct PiSession {
    pi: Pi,
    output: BoxStream<'static, Output>,
    unanswered: FuturesUnordered<BoxFuture<'static, (Request, Result<Value, PiError>)>>,
    commands: Vec<SlashCommand>,
    context_tokens: Option<u64>,
    /// From a prompt until `Done`.
    is_at_work: bool,
    /// A steer can cross pi's word that it has finished, and start it again.
    starts: u32,
    settles: u32,
    /// pi refuses a message while it compacts, so steers wait here.
    held: Option<Vec<Message>>,
    /// Of the latest reply. A failed model call shows only there.
    failure: Option<String>,
}

impl PiSession {
    /// pi's flags have chosen the session.
    pub fn new(input: Input, output: OutputPipe) -> Self {
        let (pi, output) = Pi::connect(input, output);
        let session = Self {
            pi,
            output,
            unanswered: FuturesUnordered::new(),
            commands: Vec::new(),
            context_tokens: None,
            is_at_work: false,
            starts: 0,
            settles: 0,
            held: None,
            failure: None,
        };
        session.ask(Request::Commands, json!({}));
        session
    }

    fn ask(&self, request: Request, arguments: Value) {
        let kind = match request {
            Request::Commands => "get_commands",
            Request::State => "get_state",
            Request::Compact => COMPACT,
            Request::Prompt => "prompt",
        };
        self.unanswered.push(self.pi.ask(kind, arguments).map(|answer| (request, answer)).boxed());
    }

    fn send(&self, Message { text, images }: Message, delivery: Delivery) {
        let prompt =
            Prompt { message: text, images: Some(images), streaming_behavior: Some(delivery) };
        self.ask(Request::Prompt, json!(prompt));
    }

    fn send_held(&mut self) {
        self.held.take().into_iter().flatten().for_each(|message| self.steer(message));
    }

    fn read_answer(&mut self, request: Request, data: Value) -> Option<AgentEvent> {
        match request {
            Request::Commands => {
                let description = "Summarise the conversation, to free its context".into();
                self.commands = commands_in(&data["commands"]);
                self.commands.insert(0, SlashCommand { name: COMPACT.into(), description });
                self.ask(Request::State, json!({}));
                return Some(AgentEvent::Commands(self.commands.clone()));
            }
            Request::State => {
                self.context_tokens = data["model"]["contextWindow"].as_u64();
                // It makes an empty session of an id that it does not have.
                let resumed = data["messageCount"].as_u64() > Some(0);
                let session = text_at(&data, "/sessionId").unwrap_or_default();
                return Some(AgentEvent::Opened { session, resumed });
            }
            Request::Compact => {
                self.send_held();
                return self.context_of(&data["estimatedTokensAfter"]);
            }
            // A command that an extension handles starts nothing.
            Request::Prompt => self.starts += u32::from(data["disposition"] == "started"),
        }
        None
    }

    fn read(&mut self, record: Value) -> Option<AgentEvent> {
        let (update, message) = (&record["assistantMessageEvent"], &record["message"]);
        Some(match record["type"].as_str()? {
            "turn_start" => AgentEvent::Turn,
            "message_update" if update["type"] == "text_delta" => {
                AgentEvent::Text(text_at(update, "/delta")?)
            }
            "message_update" if update["type"] == "thinking_delta" => {
                AgentEvent::Thinking(text_at(update, "/delta")?)
            }
            "message_end" if message["role"] == "assistant" => {
                self.failure = failure_of(message);
                self.context_of(&message["usage"]["totalTokens"])?
            }
            "tool_execution_start" => AgentEvent::Calls(call_in(&record)?),
            "extension_ui_request" if record["title"] == GATE_TITLE => {
                let asked = record["placeholder"].as_str().and_then(|text| text.parse().ok());
                let Some(call) = asked.as_ref().and_then(call_in) else {
                    self.pi.answer(&record["id"], UNREADABLE);
                    return None;
                };
                AgentEvent::Asks(call, record["id"].clone())
            }
            "extension_ui_request" if record["method"] == "notify" => {
                AgentEvent::Notice(text_at(&record, "/message")?)
            }
            "tool_execution_end" => AgentEvent::Returned(result_in(&record)?),
            "auto_retry_start" => AgentEvent::Retrying {
                reason: text_at(&record, "/errorMessage").unwrap_or_default(),
                wait: record["delayMs"].as_u64().map(Duration::from_millis),
            },
            "compaction_start" => {
                self.held.get_or_insert_default();
                AgentEvent::Progress
            }
            "compaction_end" => {
                self.send_held();
                AgentEvent::Compacted(text_at(&record, "/result/summary")?)
            }
            "agent_settled" => {
                self.settles += 1;
                return None;
            }
            _ => AgentEvent::Progress,
        })
    }

    fn context_of(&self, used: &Value) -> Option<AgentEvent> {
        let used = used.as_u64().filter(|used| *used > 0)?;
        Some(AgentEvent::Context(ContextUse { used, size: self.context_tokens? }))
    }
}

fn failure_of(reply: &Value) -> Option<String> {
    match reply["stopReason"].as_str()? {
        "error" => text_at(reply, "/errorMessage").or(Some("Its model call failed.".into())),
        "length" => {
            Some("Its reply was cut at the output limit. Send a follow-up to go on.".into())
        }
        _ => None,
    }
}

fn call_in(record: &Value) -> Option<Call> {
    let (path, name) = (text_at(record, "/args/path"), record["toolName"].as_str()?);
    let act = match (name, path, text_at(record, "/args/command")) {
        ("bash", _, Some(line)) => Act::Shell(line),
        ("read", Some(path), _) => Act::Read(path),
        ("edit", Some(path), _) => Act::Edit(path),
        ("write", Some(path), _) => Act::Write(path),
        ("grep" | "find" | "ls", path, _) => Act::Search(path.unwrap_or_default()),
        _ => Act::Other(name.into()),
    };
    Some(Call {
        id: text_at(record, "/toolCallId")?,
        details: format!("{:#}", record["args"]),
        act,
    })
}

fn result_in(record: &Value) -> Option<CallResult> {
    let result = &record["result"];
    let patch = result["details"]["patch"].as_str().unwrap_or_default();
    Some(CallResult {
        id: text_at(record, "/toolCallId")?,
        output: texts_in(&result["content"], "/text"),
        failed: record["isError"] == true,
        exit_code: exit_code_in(&result["structuredContent"]["exit_code"]),
        patch: patch.find("\n@@ ").map(|header| patch[header + 1..].into()).unwrap_or_default(),
    })
}

impl Session for PiSession {
    fn prompt(&mut self, mut message: Message) {
        self.is_at_work = true;
        match message.command(&self.commands) {
            Some((COMPACT, focus)) => {
                self.held.get_or_insert_default();
                return self.ask(Request::Compact, json!({"customInstructions": focus}));
            }
            // To pi, only a space ends a command's name.
            Some((name, rest)) => message.text = format!("/{name} {rest}"),
            None => {}
        }
        self.send(message, Delivery::FollowUp);
    }

    fn steer(&mut self, message: Message) {
        match &mut self.held {
            Some(held) => held.push(message),
            None => self.send(message, Delivery::Steer),
        }
    }

    fn answer(&mut self, question: &Value, refusal: Option<&str>) {
        self.pi.answer(question, refusal.unwrap_or("allow"));
    }

    fn hears_refusals(&self) -> bool {
        true
    }

    fn next(&mut self) -> BoxFuture<'_, Option<AgentEvent>> {
        Box::pin(async move {
            loop {
                if self.is_at_work && self.unanswered.is_empty() && self.settles >= self.starts {
                    (self.is_at_work, self.starts, self.settles) = (false, 0, 0);
                    return Some(AgentEvent::Done(self.failure.take().map_or(Ok(()), Err)));
                }
                let event = tokio::select! {
                    biased;
                    Some((request, answer)) = self.unanswered.next() => match answer {
                        Ok(data) => self.read_answer(request, data),
                        // The end of its output says more.
                        Err(PiError::Gone) => {
                            self.is_at_work = false;
                            None
                        }
                        Err(error) => Some(AgentEvent::Done(Err(error.to_string()))),
                    },
                    output = self.output.next() => match output? {
                        Output::Object(record) => self.read(record),
                        Output::Junk(line) => Some(AgentEvent::Junk(line)),
                        Output::HugeLine => Some(AgentEvent::Done(Err(HUGE_LINE.into()))),
                    },
                };
                if event.is_some() {
                    return event;
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_steer_that_crosses_the_end_is_waited_for() {
        let ((input, _unread), (mut pi, output)) = (tokio::io::duplex(999), tokio::io::duplex(999));
        let mut session = PiSession::new(Box::new(input), Box::new(output));
        session.unanswered.clear();
        session.prompt(Message::new("Work"));
        session.steer(Message::new("One more thing"));
        let started =
            |id| json!({"type": "response", "id": id, "data": {"disposition": "started"}});
        let (settled, turn) = (json!({"type": "agent_settled"}), json!({"type": "turn_start"}));
        let printed = format!("{}\n{settled}\n{}\n{turn}\n{settled}\n", started("1"), started("2"));
        pi.write_all(printed.as_bytes()).await.unwrap();
        assert_eq!(session.next().await, Some(AgentEvent::Turn));
        assert_eq!(session.next().await, Some(AgentEvent::Done(Ok(()))));
    }
}
