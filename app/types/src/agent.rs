//! The agents that Choir can install, and what any agent says of its work.

use serde::{Deserialize, Serialize};

pub struct AgentPreset {
    /// What a run's `agent` says.
    pub name: &'static str,
    pub title: &'static str,
    /// On npm, at the version that is installed.
    pub package: &'static str,
    pub command: &'static str,
}

/// All but pi speak ACP.
pub const AGENTS: [AgentPreset; 4] = [
    AgentPreset {
        name: "pi",
        title: "pi",
        package: "@earendil-works/pi-coding-agent@1.10.0",
        command: "pi",
    },
    AgentPreset {
        name: "claude",
        title: "Claude",
        package: "@agentclientprotocol/claude-agent-acp@0.101.0",
        command: "claude-agent-acp",
    },
    AgentPreset {
        name: "codex",
        title: "Codex",
        package: "@agentclientprotocol/codex-acp@2.13.0",
        command: "codex-acp",
    },
    AgentPreset {
        name: "gemini",
        title: "Gemini",
        package: "@google/gemini-cli@0.72.0",
        command: "gemini --acp",
    },
];

/// How hard a model thinks. One that lacks a level gets the nearest that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "Low",
            Self::Medium => "Medium",
            Self::High => "High",
            Self::Xhigh => "Extra high",
            Self::Max => "Maximum",
        }
    }
}

/// How full the model's context window is, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ContextUse {
    pub used: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PlanStep {
    pub text: String,
    #[serde(default)]
    pub status: PlanStatus,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
}

/// What a prompt can start with, after a slash: a command or a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}
