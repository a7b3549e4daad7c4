//! pi's events as a [`Session`].

use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use serde_json::Value;

use crate::pi::{Delivery, GATE_TITLE, Pi, PiError, Prompt};
use crate::{
    Act, Call, HUGE_LINE, Happening, Input, Output, OutputPipe, Session, text_at, texts_in,
};

/// pi must be started with this, or it never asks.
pub const GATE_EXTENSION: &str = include_str!("gate.mjs");

pub struct PiSession {
    pi: Pi,
    output: BoxStream<'static, Output>,
    untaken: FuturesUnordered<BoxFuture<'static, Result<(), PiError>>>,
    /// Of the latest reply. A failed model call shows only there.
    failure: Option<String>,
}

impl PiSession {
    pub fn new(input: Input, output: OutputPipe) -> Self {
        let (pi, output) = Pi::connect(input, output);
        Self { pi, output, untaken: FuturesUnordered::new(), failure: None }
    }

    fn send(&mut self, text: &str, delivery: Delivery) {
        // pi would take a leading slash for a command of its own.
        let message = if text.starts_with('/') { format!(" {text}") } else { text.into() };
        self.untaken.push(
            self.pi
                .prompt(&Prompt { message, images: None, streaming_behavior: Some(delivery) })
                .boxed(),
        );
    }

    fn read(&mut self, record: Value) -> Option<Happening> {
        Some(match record["type"].as_str()? {
            "turn_start" => Happening::Turn,
            "message_update" if record["assistantMessageEvent"]["type"] == "text_delta" => {
                Happening::Text(text_at(&record, "/assistantMessageEvent/delta")?)
            }
            "message_end" if record["message"]["role"] == "assistant" => {
                self.failure = (record["message"]["stopReason"] == "error").then(|| {
                    text_at(&record, "/message/errorMessage")
                        .unwrap_or("Its model call failed.".into())
                });
                return None;
            }
            "tool_execution_start" => Happening::Calls(call_in(&record)?),
            "extension_ui_request" if record["title"] == GATE_TITLE => Happening::Asks(
                call_in(&record["placeholder"].as_str()?.parse().ok()?)?,
                record["id"].clone(),
            ),
            "tool_execution_end" => Happening::Returned {
                id: text_at(&record, "/toolCallId")?,
                output: texts_in(&record["result"]["content"], "/text"),
                failed: record["isError"] == true,
            },
            "agent_settled" => Happening::Done(self.failure.take().map_or(Ok(()), Err)),
            _ => return None,
        })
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

impl Session for PiSession {
    fn prompt(&mut self, text: &str) {
        self.send(text, Delivery::FollowUp);
    }

    fn steer(&mut self, text: &str) -> bool {
        self.send(text, Delivery::Steer);
        true
    }

    fn answer(&mut self, question: &Value, refusal: Option<&str>) {
        self.pi.answer(question, refusal.unwrap_or("allow"));
    }

    fn next(&mut self) -> BoxFuture<'_, Option<Happening>> {
        Box::pin(async move {
            loop {
                let happening = tokio::select! {
                    biased;
                    Some(taken) = self.untaken.next() => taken.err().filter(|error| !matches!(error, PiError::Gone)).map(|error| Happening::Done(Err(error.to_string()))),
                    output = self.output.next() => match output? {
                        Output::Object(record) => self.read(record),
                        Output::Junk(line) => Some(Happening::Junk(line)),
                        Output::HugeLine => Some(Happening::Done(Err(HUGE_LINE.into()))),
                    },
                };
                if happening.is_some() {
                    return happening;
                }
            }
        })
    }
}
