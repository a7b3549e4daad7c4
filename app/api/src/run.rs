//! Runs and their receipts.

use serde::{Deserialize, Serialize};

use crate::{
    Approval, Check, Confinement, Contact, Effort, FileChange, MessageRef, ModelId, RunId,
    ThreadId, WorkItemId, WorkspaceId, WsPath,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    /// For an approval, or for the answer to a question of the agent's.
    Waiting,
    Verifying,
    Succeeded,
    Failed,
    Cancelled,
    /// The server or the sandbox stopped under it.
    Interrupted,
}

impl RunStatus {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Waiting | Self::Verifying)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "Queued",
            Self::Running => "Running",
            Self::Waiting => "Waiting",
            Self::Verifying => "Verifying",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
            Self::Cancelled => "Cancelled",
            Self::Interrupted => "Interrupted",
        }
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
    /// Only the workspace's verifiers.
    Verifiers,
    /// An MCP client's calls.
    Mcp,
    /// pi or an ACP agent, in the sandbox.
    Agent,
    /// Builds and applies the declared environment.
    Environment,
}

/// What has become of the throwaway copy in which a run worked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum CopyState {
    /// It is the run's `workspace_id`. In the other states, that is the original.
    Open,
    Merged,
    Dropped,
    /// Its work went into a pull request.
    Published,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Attached {
    pub encoded_path: WsPath,
}

/// Give `prompt`, `command`, `work_item_id` or `verify`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewRun {
    pub prompt: Option<String>,
    pub command: Option<String>,
    /// For a prompt: `pi`, `claude`, `codex`, `gemini`, or one that choir.toml declares. By default
    /// that of the run that it follows, or else the built-in one.
    pub agent: Option<String>,
    /// Files of the workspace that go with the prompt, as encoded paths. The model is shown the pictures.
    #[serde(default)]
    pub attachments: Vec<WsPath>,
    /// On lines of the workspace's files. Each is added to the prompt with its line, and they can stand for one.
    #[serde(default)]
    pub comments: Vec<crate::LineComment>,
    /// Work in a throwaway copy of the workspace, beside any other run.
    #[serde(default)]
    pub in_copy: bool,
    /// The run whose conversation this prompt continues.
    pub follows: Option<RunId>,
    /// In place of `follows`: go back to just before this message, and send this one instead. No file changes.
    pub replaces: Option<MessageRef>,
    /// A saved model. By default that of the run that it follows, or else the user's default.
    pub model_id: Option<ModelId>,
    /// By default that of the run that it follows, or else the model's own.
    pub effort: Option<Effort>,
    /// Lowers the server's budget for this run.
    pub max_turns: Option<u32>,
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
    /// With this, the run proposes a change to it, and writes nothing.
    pub draft: Option<Draft>,
    /// With no prompt, the item's own text is the prompt. A follow-up inherits it.
    pub work_item_id: Option<WorkItemId>,
    /// Run every verifier, and nothing else.
    #[serde(default)]
    pub verify: bool,
}

/// An editor's text, saved or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Draft {
    pub encoded_path: WsPath,
    pub text: String,
    pub selection: Option<String>,
    /// The cursor's, from 1.
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Proposal {
    pub encoded_path: WsPath,
    /// The draft, with the change made.
    pub text: String,
    /// The change, as a unified diff. Empty if there is none.
    pub patch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Run {
    pub id: RunId,
    pub thread_id: ThreadId,
    pub workspace_id: WorkspaceId,
    pub driver: Driver,
    pub agent: Option<String>,
    /// The prompt, or the command.
    pub input: String,
    #[serde(default)]
    pub attachments: Vec<WsPath>,
    pub copy: Option<CopyState>,
    pub follows: Option<RunId>,
    /// If it is a steer, the run follows that steer's run only as far as the steer.
    pub replaces: Option<MessageRef>,
    pub model_id: Option<ModelId>,
    pub effort: Option<Effort>,
    pub work_item_id: Option<WorkItemId>,
    pub status: RunStatus,
    /// Why it did not succeed.
    pub error: Option<String>,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub undone_at: Option<i64>,
}

impl Driver {
    pub fn is_agent(self) -> bool {
        self.takes_prompts() || self == Self::Mcp
    }

    pub fn takes_prompts(self) -> bool {
        matches!(self, Self::Brain | Self::Agent)
    }
}

impl Run {
    pub fn title(&self) -> String {
        match self.driver {
            Driver::Brain
            | Driver::Verifiers
            | Driver::Mcp
            | Driver::Agent
            | Driver::Environment => crate::headline(&self.input),
            Driver::Command => crate::headline(&format!("$ {}", self.input.trim())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    /// The part of the input that the model's server had cached.
    #[serde(default)]
    pub cached: u64,
    /// The part of the input that it wrote to its cache.
    #[serde(default)]
    pub cache_written: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// What counts towards a run's `max_tokens`.
    pub fn uncached(self) -> u64 {
        self.total().saturating_sub(self.cached)
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_written = self.cache_written.saturating_add(other.cache_written);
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
    #[serde(default)]
    pub git: Vec<crate::GitChange>,
    pub commands: Vec<CommandRecord>,
    /// The last result of each verifier.
    pub checks: Vec<Check>,
    /// Absent if none was started.
    #[serde(default)]
    pub proof: Option<crate::Proof>,
    pub model: Option<String>,
    pub turns: u32,
    pub tokens: Tokens,
    pub duration_ms: i64,
    /// Of the model calls whose price is known.
    pub cost_usd: f64,
    /// Whether it made a model call whose price is unknown.
    pub unpriced: bool,
    pub hosts: Vec<Contact>,
    /// Each secret that the gate added, with the host that got it.
    #[serde(default)]
    pub secrets: Vec<crate::SecretUse>,
    pub approvals: Vec<Approval>,
    /// What the policy refused outright.
    pub denied: Vec<Remark>,
    /// What undo cannot reverse.
    pub irreversible: Vec<Remark>,
    /// For a run that was given a draft, once it has succeeded.
    pub proposal: Option<Proposal>,
    /// Absent if it never reached a sandbox.
    pub isolation: Option<Confinement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Remark {
    pub subject: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Steering {
    pub message: String,
    /// As for a run.
    #[serde(default)]
    pub attachments: Vec<crate::WsPath>,
}
