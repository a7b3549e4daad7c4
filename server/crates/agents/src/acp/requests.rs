//! What Choir asks of an ACP agent, and what follows from each reply.

use serde_json::{Value, json};

use super::AcpSession;
use crate::{AgentEvent, Message, Session, text_at};

const AUTH_REQUIRED: i64 = -32000;

pub enum Request {
    Initialize,
    NewSession,
    Resume,
    Load,
    SetTitle,
    SetMode,
    SetModeOption,
    SetOption,
    Prompt,
    /// It is kept until the agent has taken it.
    Steer(Message),
}

impl Request {
    pub fn method(&self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::NewSession => "session/new",
            Self::Resume => "session/resume",
            Self::Load => "session/load",
            Self::SetTitle => "session/set_title",
            Self::SetMode => "session/set_mode",
            Self::SetModeOption | Self::SetOption => "session/set_config_option",
            Self::Prompt => "session/prompt",
            Self::Steer(_) => "_session/steering",
        }
    }
}

impl AcpSession {
    pub(super) fn read_reply(&mut self, request: Request, result: &Value, error: &Value) {
        match request {
            Request::Steer(message) => {
                if result["outcome"] != "injected" {
                    self.postponed.get_or_insert_default().append(message);
                }
                self.go_on();
            }
            _ if error["code"] == AUTH_REQUIRED => self.fail(
                "It needs a sign-in. Choose a model in Settings whose API it speaks, or sign in to it in Terminal.",
            ),
            Request::SetTitle => self.configure(&Value::Null),
            // Each agent has its own error for a session that it does not have.
            Request::Resume | Request::Load if !error.is_null() => self.open(Request::NewSession),
            Request::SetOption if !error.is_null() => {
                let why = error["message"].as_str().unwrap_or_default();
                let notice = format!("It kept its own model or effort. {why}");
                self.untold.push_back(AgentEvent::Notice(notice));
                self.configure(result);
            }
            _ if !error.is_null() => {
                let detail = error.get("data").map(|data| format!(" {data}")).unwrap_or_default();
                self.fail(text_at(error, "/message").unwrap_or_default() + &detail);
            }
            Request::Initialize => self.read_introduction(result),
            Request::NewSession => {
                self.session = text_at(result, "/sessionId").unwrap_or_default();
                self.settings.read(result);
                // Otherwise Codex pays a model of its own choice for a title that nobody sees.
                match self.options.title.take() {
                    Some(title) => self.request(Request::SetTitle, json!({"title": title})),
                    None => self.configure(&Value::Null),
                }
            }
            Request::Resume | Request::Load => {
                self.is_resumed = true;
                self.configure(result);
            }
            Request::SetMode | Request::SetModeOption | Request::SetOption => self.configure(result),
            Request::Prompt => self.read_end(result["stopReason"].as_str()),
        }
    }

    fn read_introduction(&mut self, agent: &Value) {
        let (version, can) = (&agent["protocolVersion"], &agent["agentCapabilities"]);
        if *version != 1 {
            return self
                .fail(format!("It speaks version {version} of ACP, and Choir speaks version 1."));
        }
        self.takes_images = can["promptCapabilities"]["image"] == true;
        self.takes_steers = agent["_meta"]["steering"]["supported"] == true;
        self.options.title.take_if(|_| !can["sessionCapabilities"]["title"].is_object());
        self.session = self.options.resume.clone().unwrap_or_default();
        self.open(match self.options.resume {
            Some(_) if can["sessionCapabilities"]["resume"].is_object() => Request::Resume,
            Some(_) if can["loadSession"] == true => Request::Load,
            _ => Request::NewSession,
        });
    }

    fn open(&mut self, request: Request) {
        self.request(request, json!({"cwd": self.options.folder, "mcpServers": []}));
    }

    /// Makes one change at a time, and then says that the session is open.
    fn configure(&mut self, news: &Value) {
        self.settings.read(news);
        if let Some((request, params)) = self.settings.next_change(&self.options) {
            return self.request(request, params);
        }
        self.is_open = true;
        let (session, resumed) = (self.session.clone(), self.is_resumed);
        self.untold.extend(self.settings.mode_name().map(AgentEvent::Mode));
        self.untold.push_back(AgentEvent::Opened { session, resumed });
    }

    fn read_end(&mut self, stop_reason: Option<&str>) {
        match (self.failure.take(), stop_reason) {
            (Some(why), _) if why.trim().is_empty() => self.fail("It gave no reason."),
            (Some(why), _) => self.fail(why.trim()),
            (None, Some("end_turn")) => self.go_on(),
            (None, Some("refusal")) => self.fail("Its model declined this task. Try other words."),
            (None, reason) => self.fail(format!(
                "It stopped early, with {}. Send a follow-up to go on.",
                reason.unwrap_or("no reason")
            )),
        }
    }

    /// A steer can cross the end of the prompt, so the work is done when both are answered.
    fn go_on(&mut self) {
        if !self.is_at_work || !self.unanswered.is_empty() {
            return;
        }
        self.is_at_work = false;
        match self.postponed.take() {
            Some(message) => self.prompt(message),
            None => self.untold.push_back(AgentEvent::Done(Ok(()))),
        }
    }
}
