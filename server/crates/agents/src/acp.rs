//! The Agent Client Protocol, version 1, as a [`Session`]. The agent uses its own tools for files
//! and commands, since it is in the sandbox with them.

use std::collections::{HashMap, VecDeque};

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    Act, Call, HUGE_LINE, Happening, Input, Output, OutputPipe, Session, lines, text_at, texts_in,
};

const INITIALIZE: &str = "initialize";
const NEW_SESSION: &str = "session/new";
const SET_MODE: &str = "session/set_mode";
/// The mode in which Claude and Gemini ask, and do not decide for themselves.
const ASKING_MODE: &str = "default";
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;
const OPEN_CALLS: usize = 200;

pub struct AcpSession {
    lines: mpsc::Sender<Value>,
    output: BoxStream<'static, Output>,
    folder: String,
    /// One request is open at a time.
    last_id: u64,
    last_method: &'static str,
    session: Option<Value>,
    /// It waits for the session.
    unsent_prompt: Option<(String, Vec<Value>)>,
    takes_images: bool,
    /// Each with all that its updates have said.
    open_calls: HashMap<String, Value>,
    /// The protocol has no turns. One is taken to begin with whatever follows the last call's end.
    is_between_turns: bool,
    untold: VecDeque<Happening>,
}

impl AcpSession {
    /// `folder` is the workspace, as the agent sees it.
    pub fn new(input: Input, output: OutputPipe, folder: String) -> Self {
        let (lines, output) = lines::connect(input, output);
        let mut session = Self {
            lines,
            output,
            folder,
            last_id: 0,
            last_method: "",
            session: None,
            unsent_prompt: None,
            takes_images: false,
            open_calls: HashMap::new(),
            is_between_turns: true,
            untold: VecDeque::new(),
        };
        session.request(INITIALIZE, json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "choir", "version": env!("CARGO_PKG_VERSION")}}));
        session
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        if let Err(mpsc::error::TrySendError::Full(_)) = self.lines.try_send(message) {
            self.fail("It is not reading what it is sent.");
        }
    }

    fn request(&mut self, method: &'static str, params: Value) {
        (self.last_id, self.last_method) = (self.last_id + 1, method);
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
    }

    fn fail(&mut self, why: impl Into<String>) {
        self.untold.push_back(Happening::Done(Err(why.into())));
    }

    fn tell(&mut self, happening: Happening) {
        self.untold.extend(std::mem::take(&mut self.is_between_turns).then_some(Happening::Turn));
        self.untold.push_back(happening);
    }

    fn read(&mut self, mut message: Value) -> Option<()> {
        let (id, mut params) = (message["id"].take(), message["params"].take());
        match message["method"].as_str() {
            Some("session/update") => {
                self.untold.push_back(Happening::Progress);
                self.read_update(params["update"].take())?;
            }
            Some("session/request_permission") => {
                let question = json!({"id": id, "options": params["options"]});
                match self.merged(params["toolCall"].take()) {
                    Some(call) => self.tell(Happening::Asks(call_in(&call), question)),
                    None => self.answer(&question, Some("")),
                }
            }
            Some(_) if id.is_null() => {}
            Some(_) => self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Choir does not offer this."}})),
            None if id == self.last_id => self.read_reply(&message),
            None => {}
        }
        Some(())
    }

    fn read_reply(&mut self, reply: &Value) {
        let (result, error) = (&reply["result"], &reply["error"]);
        if error["code"] == AUTH_REQUIRED {
            return self.fail("It needs a sign-in. Choose a model in Settings whose API it speaks, or sign in to it in Terminal.");
        } else if !error.is_null() {
            let detail = error.get("data").map(|data| format!(" {data}")).unwrap_or_default();
            return self.fail(text_at(error, "/message").unwrap_or_default() + &detail);
        }
        match (self.last_method, result["stopReason"].as_str()) {
            (INITIALIZE, _) if result["protocolVersion"] != 1 => self.fail(format!(
                "It speaks version {} of ACP, and Choir speaks version 1.",
                result["protocolVersion"]
            )),
            (INITIALIZE, _) => {
                self.takes_images =
                    result["agentCapabilities"]["promptCapabilities"]["image"] == true;
                self.request(NEW_SESSION, json!({"cwd": self.folder, "mcpServers": []}))
            }
            (NEW_SESSION, _) => {
                self.session = Some(result["sessionId"].clone());
                let modes = &result["modes"];
                let can_ask = modes["availableModes"]
                    .as_array()
                    .is_some_and(|all| all.iter().any(|mode| mode["id"] == ASKING_MODE));
                if can_ask && modes["currentModeId"] != ASKING_MODE {
                    self.request(
                        SET_MODE,
                        json!({"sessionId": result["sessionId"], "modeId": ASKING_MODE}),
                    );
                } else {
                    self.send_first_prompt();
                }
            }
            (SET_MODE, _) => self.send_first_prompt(),
            (_, Some("end_turn")) => self.untold.push_back(Happening::Done(Ok(()))),
            (_, Some("refusal")) => self.fail("Its model declined this task. Try other words."),
            (_, reason) => self.fail(format!(
                "It stopped early, with {}. Send a follow-up to go on.",
                reason.unwrap_or("no reason")
            )),
        }
    }

    fn send_first_prompt(&mut self) {
        self.unsent_prompt.take().into_iter().for_each(|(text, images)| self.prompt(&text, images));
    }

    fn read_update(&mut self, update: Value) -> Option<()> {
        match update["sessionUpdate"].as_str()? {
            "agent_message_chunk" => self.tell(Happening::Text(text_at(&update, "/content/text")?)),
            "tool_call" | "tool_call_update" => {
                let known = self.merged(update)?;
                let (call, has_ended) = (
                    call_in(&known),
                    known["status"] == "completed" || known["status"] == "failed",
                );
                let id = call.id.clone();
                // It is first announced with no arguments, while its model is still writing them.
                if has_ended || !matches!(call.act, Act::Other(_)) {
                    self.tell(Happening::Calls(call));
                }
                if has_ended {
                    self.open_calls.remove(&id);
                    let output = known["rawOutput"]
                        .as_str()
                        .map_or_else(|| texts_in(&known["content"], "/content/text"), String::from);
                    self.tell(Happening::Returned {
                        id,
                        output,
                        failed: known["status"] == "failed",
                    });
                    self.is_between_turns = self.open_calls.is_empty();
                }
            }
            _ => {}
        }
        Some(())
    }

    /// `None` for a late word on a call that has ended.
    fn merged(&mut self, update: Value) -> Option<Value> {
        let id = text_at(&update, "/toolCallId")?;
        if !self.open_calls.contains_key(&id)
            && (update["sessionUpdate"] == "tool_call_update"
                || self.open_calls.len() >= OPEN_CALLS)
        {
            return None;
        }
        let known = self.open_calls.entry(id).or_default();
        for (name, value) in update.as_object()?.iter().filter(|(_, value)| !value.is_null()) {
            known[name] = value.clone();
        }
        Some(known.clone())
    }
}

fn call_in(known: &Value) -> Call {
    let title = text_at(known, "/title").unwrap_or_default();
    let only_place = known["locations"]
        .as_array()
        .filter(|places| places.len() == 1)
        .and_then(|places| text_at(&places[0], "/path"));
    let folder = text_at(known, "/rawInput/cwd").or_else(|| text_at(known, "/rawInput/workdir"));
    // The protocol has one kind for changing a part of a file and for replacing all of it.
    let is_whole_file = known["rawInput"]["content"].is_string()
        || (known["content"][0]["type"] == "diff" && known["content"][0]["oldText"].is_null());
    let act = match (known["kind"].as_str(), only_place, text_at(known, "/rawInput/command")) {
        (Some("execute"), _, Some(line)) => Act::Shell(match folder {
            Some(folder) => format!("cd {}\n{line}", choir_api::format::shell_quoted(&folder)),
            None => line,
        }),
        (Some("read"), Some(path), _) => Act::Read(path),
        (Some("search"), Some(path), _) => Act::Search(path),
        (Some("edit"), Some(path), _) if is_whole_file => Act::Write(path),
        (Some("edit"), Some(path), _) => Act::Edit(path),
        _ => Act::Other(title),
    };
    let details = known
        .get("rawInput")
        .or(known.get("content"))
        .map(|input| format!("{input:#}"))
        .unwrap_or_default();
    Call { id: text_at(known, "/toolCallId").unwrap_or_default(), details, act }
}

impl Session for AcpSession {
    fn prompt(&mut self, text: &str, images: Vec<Value>) {
        self.is_between_turns = true;
        let Some(session) = self.session.clone() else {
            return self.unsent_prompt = Some((text.into(), images));
        };
        let mut blocks = vec![json!({"type": "text", "text": text})];
        blocks.extend(images.into_iter().filter(|_| self.takes_images));
        self.request("session/prompt", json!({"sessionId": session, "prompt": blocks}));
    }

    fn steer(&mut self, _: &str) -> bool {
        false
    }

    /// Never "always": the agent would remember it, and stop asking.
    fn answer(&mut self, question: &Value, refusal: Option<&str>) {
        let wanted = if refusal.is_some() { "reject_once" } else { "allow_once" };
        let option = question["options"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|option| option["kind"] == wanted);
        let outcome = option.map_or(
            json!({"outcome": "cancelled"}),
            |option| json!({"outcome": "selected", "optionId": option["optionId"]}),
        );
        self.send(json!({"id": question["id"], "result": {"outcome": outcome}}));
    }

    fn next(&mut self) -> BoxFuture<'_, Option<Happening>> {
        Box::pin(async move {
            while self.untold.is_empty() {
                match self.output.next().await? {
                    Output::Object(message) => _ = self.read(message),
                    Output::Junk(line) => return Some(Happening::Junk(line)),
                    Output::HugeLine => self.fail(HUGE_LINE),
                }
            }
            self.untold.pop_front()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_judged_by_its_folder_and_by_how_much_of_a_file_it_replaces() {
        let act = |kind: &str, input: Value| {
            call_in(&json!({"kind": kind, "locations": [{"path": "a"}], "rawInput": input})).act
        };
        let removal = act("execute", json!({"command": "rm -r data", "cwd": "it's"}));
        assert!(matches!(removal, Act::Shell(line) if line == "cd 'it'\\''s'\nrm -r data"));
        assert!(matches!(act("edit", json!({"content": ""})), Act::Write(_)));
        assert!(matches!(act("edit", json!({"old_string": "x"})), Act::Edit(_)));
    }
}
