//! Runs and their receipts.

use serde::{Deserialize, Serialize};

use crate::{FileChange, RunId, WorkspaceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
    /// The server or the sandbox stopped under it.
    Interrupted,
}

impl RunStatus {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    /// The built-in agent.
    Brain,
    /// A shell line of the person's own.
    Command,
}

/// Give `prompt` or `command`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewRun {
    pub prompt: Option<String>,
    pub command: Option<String>,
    /// The run whose conversation this prompt continues.
    pub follows: Option<RunId>,
    /// Lowers the server's budget for this run.
    pub max_turns: Option<u32>,
    pub max_tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Run {
    pub id: RunId,
    pub workspace_id: WorkspaceId,
    pub driver: Driver,
    /// The prompt, or the command.
    pub input: String,
    pub follows: Option<RunId>,
    pub status: RunStatus,
    /// Why it did not succeed.
    pub error: Option<String>,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub undone_at: Option<i64>,
}

impl Run {
    pub fn title(&self) -> String {
        match self.driver {
            Driver::Brain => crate::headline(&self.input),
            Driver::Command => crate::headline(&format!("$ {}", self.input.trim())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct CommandRecord {
    pub command: String,
    /// Absent if it was stopped or never started.
    pub exit_code: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub run_id: RunId,
    pub status: RunStatus,
    pub files: Vec<FileChange>,
    pub commands: Vec<CommandRecord>,
    pub model: Option<String>,
    pub turns: u32,
    pub tokens: Tokens,
    pub duration_ms: i64,
}
