//! The agents that Choir can install.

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Steering {
    pub message: String,
    /// As for a run.
    #[serde(default)]
    pub attachments: Vec<crate::WsPath>,
}
