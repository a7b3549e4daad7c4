//! What an agent reports, in either protocol. Lists and labels are cut to size as they are read.

use std::time::Duration;

use choir_types::{PlanStatus, PlanStep, SlashCommand};
use serde_json::Value;

use crate::items_of;

const COMMANDS: usize = 200;
const PLAN_STEPS: usize = 100;
/// Of a command's name, a mode's, or an account's.
pub(crate) const NAME_BYTES: usize = 100;
/// Of a command's description, or a step of a plan.
const LINE_BYTES: usize = 300;

#[derive(Debug, PartialEq)]
pub enum AgentEvent {
    /// It can be prompted now. `resumed` says that the session holds the earlier conversation.
    Opened {
        session: String,
        resumed: bool,
    },
    /// Its model begins a reply.
    Turn,
    Text(String),
    Thinking(String),
    /// It may be told twice.
    Calls(Call),
    /// Nothing happens until it is answered.
    Asks(Call, Value),
    /// More of what a call has printed.
    Printed {
        id: String,
        text: String,
    },
    Returned(CallResult),
    /// The whole plan.
    Plan(Vec<PlanStep>),
    Commands(Vec<SlashCommand>),
    /// The name of the mode that it is in.
    Mode(String),
    Context(choir_types::ContextUse),
    /// What pays for its model.
    Credentials {
        label: String,
        is_sign_in: bool,
    },
    /// Its model call failed, and will be made again.
    Retrying {
        reason: String,
        wait: Option<Duration>,
    },
    /// Holds the summary.
    Compacted(String),
    /// From the agent's program, and not from its model.
    Notice(String),
    /// It is at work, on something that Choir does not show.
    Progress,
    /// A line that is no part of the protocol.
    Junk(String),
    Done(Result<(), String>),
}

#[derive(Debug, PartialEq)]
pub struct Call {
    pub id: String,
    /// What it would run or change, as fully as the agent has said.
    pub details: String,
    pub act: Act,
}

/// Each holds a path, or else a line or a title.
#[derive(Debug, PartialEq)]
pub enum Act {
    Read(String),
    Search(String),
    Edit(String),
    Write(String),
    Shell(String),
    Other(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct CallResult {
    pub id: String,
    /// Empty if it came as [`AgentEvent::Printed`].
    pub output: String,
    pub failed: bool,
    pub exit_code: Option<i32>,
    /// The hunks of a unified diff. Empty if there are none.
    pub patch: String,
}

pub(crate) fn shortened(text: &str, bytes: usize) -> String {
    match text.len() > bytes {
        true => format!("{}…", &text[..text.floor_char_boundary(bytes - '…'.len_utf8())]),
        false => text.into(),
    }
}

pub(crate) fn commands_in(list: &Value) -> Vec<SlashCommand> {
    let can_be_typed =
        |name: &&str| (1..=NAME_BYTES).contains(&name.len()) && !name.contains(char::is_whitespace);
    let command = |listed: &Value| {
        Some(SlashCommand {
            name: listed["name"].as_str().filter(can_be_typed)?.into(),
            description: shortened(listed["description"].as_str().unwrap_or_default(), LINE_BYTES),
        })
    };
    items_of(list).filter_map(command).take(COMMANDS).collect()
}

pub(crate) fn plan_in(entries: &Value) -> Vec<PlanStep> {
    let step = |entry: &Value| {
        let status = match entry["status"].as_str() {
            Some("in_progress") => PlanStatus::InProgress,
            Some("completed") => PlanStatus::Completed,
            _ => PlanStatus::Pending,
        };
        Some(PlanStep { text: shortened(entry["content"].as_str()?, LINE_BYTES), status })
    };
    items_of(entries).filter_map(step).take(PLAN_STEPS).collect()
}

pub(crate) fn exit_code_in(number: &Value) -> Option<i32> {
    number.as_i64()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn commands_and_plans_are_cut_to_size() {
        let long = "é".repeat(LINE_BYTES);
        let mut listed = vec![json!({"name": "two words"}), json!({"name": long}), json!(7)];
        listed.extend(vec![json!({"name": "go", "description": long, "content": long}); 999]);
        let (commands, plan) = (commands_in(&json!(listed)), plan_in(&json!(listed)));
        assert_eq!((commands.len(), plan.len()), (COMMANDS, PLAN_STEPS));
        assert_eq!(commands[0].name, "go");
        for text in [&commands[0].description, &plan[0].text] {
            assert!(text.len() <= LINE_BYTES && text.ends_with("é…"));
        }
    }
}
