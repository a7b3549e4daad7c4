//! What an ACP agent says unasked: its session's updates, and what pays for its model.

use choir_types::ContextUse;
use serde_json::Value;

use super::AcpSession;
use crate::event::{NAME_BYTES, commands_in, plan_in, shortened};
use crate::{AgentEvent, text_at};

const FAILURE_BYTES: usize = 4000;

impl AcpSession {
    pub(super) fn read_update(&mut self, update: Value) -> Option<()> {
        let event = match update["sessionUpdate"].as_str()? {
            "available_commands_update" => {
                AgentEvent::Commands(commands_in(&update["availableCommands"]))
            }
            "current_mode_update" | "config_option_update" => {
                self.settings.read(&update);
                AgentEvent::Mode(self.settings.mode_name().filter(|_| self.is_open)?)
            }
            "usage_update" => AgentEvent::Context(ContextUse {
                used: update["used"].as_u64()?,
                size: update["size"].as_u64().filter(|size| *size > 0)?,
            }),
            "notice" => {
                let parts = ["/title", "/description"].map(|part| text_at(&update, part));
                AgentEvent::Notice(parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
            }
            // What comes before a prompt is the history that `session/load` replays.
            _ if !self.is_at_work => return None,
            "plan" => AgentEvent::Plan(plan_in(&update["entries"])),
            _ => return self.read_work(update),
        };
        self.untold.push_back(event);
        Some(())
    }

    fn read_work(&mut self, update: Value) -> Option<()> {
        match update["sessionUpdate"].as_str()? {
            "agent_message_chunk" => {
                let text = text_at(&update, "/content/text")?;
                match &mut self.failure {
                    Some(why) => *why = shortened(&format!("{why}{text}"), FAILURE_BYTES),
                    None => self.tell(AgentEvent::Text(text)),
                }
            }
            "agent_thought_chunk" => {
                self.tell(AgentEvent::Thinking(text_at(&update, "/content/text")?))
            }
            "tool_call" | "tool_call_update" => {
                let events = self.calls.updated(update)?;
                let has_ended = matches!(events.last(), Some(AgentEvent::Returned(_)));
                events.into_iter().for_each(|event| self.tell(event));
                self.is_between_turns |= has_ended && self.calls.is_empty();
            }
            "session_info_update" => self.read_codex(&update["_meta"]["codex"]),
            _ => {}
        }
        Some(())
    }

    /// Codex ends a failed prompt with `end_turn`. Only this says so, and a message says why.
    fn read_codex(&mut self, news: &Value) {
        match news["threadStatus"]["type"].as_str() {
            Some("systemError") => _ = self.failure.get_or_insert_default(),
            Some("active") => self.failure = None,
            _ => {}
        }
        if news["error"]["willRetry"] == true {
            let parts = ["/error/message", "/error/additionalDetails"].map(|at| text_at(news, at));
            let reason = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
            self.tell(AgentEvent::Retrying { reason, wait: None });
        }
    }

    pub(super) fn read_credentials(&mut self, status: &Value) -> Option<()> {
        let is_sign_in = match status["kind"].as_str()? {
            "account" => true,
            "api_key" => false,
            _ => return None,
        };
        let label = shortened(status["label"].as_str()?, NAME_BYTES);
        self.untold.push_back(AgentEvent::Credentials { label, is_sign_in });
        Some(())
    }
}
