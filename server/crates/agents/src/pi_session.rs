//! pi's events as a [`Session`].

use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use serde_json::Value;

use crate::pi::{Delivery, GATE_TITLE, Pi, PiError, Prompt, Taken};
use crate::{
    Act, Call, HUGE_LINE, Happening, Input, Output, OutputPipe, Session, text_at, texts_in,
};

/// pi must be started with this, or it never asks.
pub const GATE_EXTENSION: &str = include_str!("gate.mjs");

const UNREADABLE: &str = "Choir could not read this call. Its arguments must be valid Unicode.";

pub struct PiSession {
    pi: Pi,
    output: BoxStream<'static, Output>,
    untaken: FuturesUnordered<BoxFuture<'static, Result<Taken, PiError>>>,
    /// A note can cross pi's word that it has finished, and start it again.
    starts: u32,
    settles: u32,
    /// Of the latest reply. A failed model call shows only there.
    failure: Option<String>,
}

impl PiSession {
    pub fn new(input: Input, output: OutputPipe) -> Self {
        let (pi, output) = Pi::connect(input, output);
        Self { pi, output, untaken: FuturesUnordered::new(), starts: 0, settles: 0, failure: None }
    }

    fn send(&mut self, text: &str, images: Option<Vec<Value>>, delivery: Delivery) {
        // pi would take a leading slash for a command of its own.
        let message = if text.starts_with('/') { format!(" {text}") } else { text.into() };
        self.untaken.push(
            self.pi.prompt(&Prompt { message, images, streaming_behavior: Some(delivery) }).boxed(),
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
            "extension_ui_request" if record["title"] == GATE_TITLE => {
                let asked = record["placeholder"].as_str().and_then(|text| text.parse().ok());
                let Some(call) = asked.as_ref().and_then(call_in) else {
                    self.pi.answer(&record["id"], UNREADABLE);
                    return None;
                };
                Happening::Asks(call, record["id"].clone())
            }
            "tool_execution_end" => Happening::Returned {
                id: text_at(&record, "/toolCallId")?,
                output: texts_in(&record["result"]["content"], "/text"),
                failed: record["isError"] == true,
            },
            "agent_settled" => {
                self.settles += 1;
                return None;
            }
            _ => Happening::Progress,
        })
    }

    fn note_answer(&mut self, answer: Result<Taken, PiError>) -> Option<Happening> {
        match answer {
            Ok(taken) => self.starts += u32::from(taken.starts_work),
            Err(PiError::Gone) => {}
            Err(error) => return Some(Happening::Done(Err(error.to_string()))),
        }
        None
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
    fn prompt(&mut self, text: &str, images: Vec<Value>) {
        self.send(text, Some(images), Delivery::FollowUp);
    }

    fn steer(&mut self, text: &str) -> bool {
        self.send(text, None, Delivery::Steer);
        true
    }

    fn answer(&mut self, question: &Value, refusal: Option<&str>) {
        self.pi.answer(question, refusal.unwrap_or("allow"));
    }

    fn next(&mut self) -> BoxFuture<'_, Option<Happening>> {
        Box::pin(async move {
            loop {
                if self.untaken.is_empty() && self.settles >= self.starts.max(1) {
                    (self.starts, self.settles) = (0, 0);
                    return Some(Happening::Done(self.failure.take().map_or(Ok(()), Err)));
                }
                let happening = tokio::select! {
                    biased;
                    Some(answer) = self.untaken.next() => self.note_answer(answer),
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn a_note_that_crosses_the_end_is_waited_for() {
        let ((input, _unread), (mut pi, output)) = (tokio::io::duplex(999), tokio::io::duplex(999));
        let mut session = PiSession::new(Box::new(input), Box::new(output));
        session.prompt("Work", Vec::new());
        session.steer("One more thing");
        let started =
            |id| json!({"type": "response", "id": id, "data": {"disposition": "started"}});
        let (settled, turn) = (json!({"type": "agent_settled"}), json!({"type": "turn_start"}));
        let printed = format!("{}\n{settled}\n{}\n{turn}\n{settled}\n", started("0"), started("1"));
        pi.write_all(printed.as_bytes()).await.unwrap();
        assert!(matches!(session.next().await, Some(Happening::Turn)));
        assert!(matches!(session.next().await, Some(Happening::Done(Ok(())))));
    }
}
