//! What a token for `/mcp` may do.

use serde::{Deserialize, Serialize};

use crate::WorkspaceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Read,
    Write,
    Exec,
    Runs,
    History,
}

impl Capability {
    pub const ALL: [Self; 5] = [Self::Read, Self::Write, Self::Exec, Self::Runs, Self::History];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Read => "Read and search files",
            Self::Write => "Write and edit files",
            Self::Exec => "Run commands, which can read and write too",
            Self::Runs => "Give the agent tasks, and read and cancel runs",
            Self::History => "Take checkpoints, undo and restore",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct McpAccess {
    pub capabilities: Vec<Capability>,
    pub workspaces: Vec<WorkspaceId>,
}
