//! The Agent Client Protocol, version 1, as a [`Session`]. The agent uses its own tools for files
//! and commands, since it is in the sandbox with them.
//!
//! It is read as plain JSON. What sets the agents apart is in `_meta` and `rawInput`, which the
//! protocol's schema crate leaves untyped too.

mod calls;
mod diff;
mod requests;
mod settings;
#[cfg(test)]
mod tests;
mod updates;

use std::collections::{HashMap, VecDeque};

use choir_types::Effort;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::calls::OpenCalls;
use self::requests::Request;
use self::settings::Settings;
use crate::{AgentEvent, HUGE_LINE, Input, Message, Output, OutputPipe, Session, items_of, lines};

const METHOD_NOT_FOUND: i64 = -32601;

#[derive(Default)]
pub struct AcpOptions {
    /// The workspace, as the agent sees it.
    pub folder: String,
    /// The session to go on with.
    pub resume: Option<String>,
    /// These three are set where the agent offers the choice.
    pub title: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

pub struct AcpSession {
    lines: mpsc::Sender<Value>,
    output: BoxStream<'static, Output>,
    options: AcpOptions,
    last_id: u64,
    unanswered: HashMap<u64, Request>,
    takes_images: bool,
    takes_steers: bool,
    session: String,
    is_resumed: bool,
    is_open: bool,
    settings: Settings,
    /// From a prompt until `Done`.
    is_at_work: bool,
    /// Steers that it could not take, which become the next prompt.
    postponed: Option<Message>,
    /// Why the prompt has failed, whatever its stop reason will be.
    failure: Option<String>,
    calls: OpenCalls,
    /// The protocol has no turns. One is taken to begin with whatever follows the last call's end.
    is_between_turns: bool,
    untold: VecDeque<AgentEvent>,
}

impl AcpSession {
    pub fn new(input: Input, output: OutputPipe, options: AcpOptions) -> Self {
        let (lines, output) = lines::connect(input, output);
        let mut session = Self {
            lines,
            output,
            options,
            last_id: 0,
            unanswered: HashMap::new(),
            takes_images: false,
            takes_steers: false,
            session: String::new(),
            is_resumed: false,
            is_open: false,
            settings: Settings::default(),
            is_at_work: false,
            postponed: None,
            failure: None,
            calls: OpenCalls::default(),
            is_between_turns: true,
            untold: VecDeque::new(),
        };
        let introduction = json!({
            "protocolVersion": 1,
            // Without these, Claude gives no exit codes, and warnings pass for the model's words.
            "clientCapabilities": {"session": {"notices": {}}, "_meta": {"terminal_output_delta": true}},
            "clientInfo": {"name": "choir", "version": env!("CARGO_PKG_VERSION")},
        });
        session.request(Request::Initialize, introduction);
        session
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        if let Err(mpsc::error::TrySendError::Full(_)) = self.lines.try_send(message) {
            self.fail("It is not reading what it is sent.");
        }
    }

    fn request(&mut self, request: Request, mut params: Value) {
        if !matches!(request, Request::Initialize | Request::NewSession) {
            params["sessionId"] = json!(self.session);
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": request.method(), "params": params}));
        self.unanswered.insert(self.last_id, request);
    }

    fn fail(&mut self, why: impl Into<String>) {
        self.is_at_work = false;
        self.untold.push_back(AgentEvent::Done(Err(why.into())));
    }

    fn tell(&mut self, event: AgentEvent) {
        self.untold.extend(std::mem::take(&mut self.is_between_turns).then_some(AgentEvent::Turn));
        self.untold.push_back(event);
    }

    fn read(&mut self, mut message: Value) -> Option<()> {
        let (id, mut params) = (message["id"].take(), message["params"].take());
        let mut param = |name| params.get_mut(name).map(Value::take).unwrap_or_default();
        match message["method"].as_str() {
            Some("session/update") => {
                self.untold.push_back(AgentEvent::Progress);
                self.read_update(param("update"))?;
            }
            Some("_auth/status_update") => self.read_credentials(&param("authStatus"))?,
            Some("session/request_permission") => {
                let question = json!({"id": id, "options": param("options")});
                match self.calls.asked(param("toolCall")) {
                    Some(call) => self.tell(AgentEvent::Asks(call, question)),
                    None => self.answer(&question, Some("")),
                }
            }
            Some(_) if id.is_null() => {}
            Some(_) => {
                let error =
                    json!({"code": METHOD_NOT_FOUND, "message": "Choir does not offer this."});
                self.send(json!({"id": id, "error": error}));
            }
            None => {
                let request = self.unanswered.remove(&id.as_u64()?)?;
                self.read_reply(request, &message["result"], &message["error"]);
            }
        }
        Some(())
    }

    fn blocks_of(&self, message: &Message) -> Vec<Value> {
        let images = message.images.iter().filter(|_| self.takes_images).cloned();
        std::iter::once(json!({"type": "text", "text": message.text})).chain(images).collect()
    }
}

impl Session for AcpSession {
    fn prompt(&mut self, message: Message) {
        (self.is_at_work, self.is_between_turns) = (true, true);
        self.request(Request::Prompt, json!({"prompt": self.blocks_of(&message)}));
    }

    fn steer(&mut self, message: Message) {
        if !self.takes_steers || self.postponed.is_some() {
            return self.postponed.get_or_insert_default().append(message);
        }
        // Otherwise an agent that has just finished would start a turn that nobody waits for.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let params = json!({"prompt": self.blocks_of(&message), "_meta": meta});
        self.request(Request::Steer(message), params);
    }

    /// Never "always": the agent would remember it, and stop asking.
    fn answer(&mut self, question: &Value, refusal: Option<&str>) {
        let wanted = if refusal.is_some() { "reject_once" } else { "allow_once" };
        let outcome =
            items_of(&question["options"]).find(|option| option["kind"] == wanted).map_or(
                json!({"outcome": "cancelled"}),
                |option| json!({"outcome": "selected", "optionId": option["optionId"]}),
            );
        self.send(json!({"id": question["id"], "result": {"outcome": outcome}}));
    }

    fn hears_refusals(&self) -> bool {
        false
    }

    fn next(&mut self) -> BoxFuture<'_, Option<AgentEvent>> {
        Box::pin(async move {
            while self.untold.is_empty() {
                match self.output.next().await? {
                    Output::Object(message) => _ = self.read(message),
                    Output::Junk(line) => return Some(AgentEvent::Junk(line)),
                    Output::HugeLine => self.fail(HUGE_LINE),
                }
            }
            self.untold.pop_front()
        })
    }
}
