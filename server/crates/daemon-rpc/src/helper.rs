//! The messages of the agent's helpers: commands of our own binary that drive a browser or an MCP
//! server inside the sandbox. A request is one line of JSON, and gets one line of [`Reply`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub failed: bool,
    /// In base64.
    pub pictures: Vec<String>,
    /// For [`McpRequest::Connect`].
    pub tools: Vec<McpTool>,
}

#[derive(Serialize, Deserialize)]
pub enum BrowserRequest {
    Open(String),
    Click(String),
    /// With no field, where the focus is.
    Type {
        field: Option<String>,
        text: String,
    },
    Press(String),
    Look,
}

#[derive(Serialize, Deserialize)]
pub enum McpRequest {
    Connect(McpServer),
    Call { tool: String, arguments: Map<String, Value> },
}

/// As `choir.toml` and `.mcp.json` declare it: with either a `command` or a `url`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

impl McpServer {
    pub const NEEDS: &str = "An MCP server has either a `command` or a `url`.";

    pub fn is_complete(&self) -> bool {
        self.command.is_some() != self.url.is_some()
    }

    /// A command with spaces and no arguments is a shell line.
    pub fn shell_line(&self) -> Option<&str> {
        self.command
            .as_deref()
            .filter(|line| self.args.is_empty() && line.contains(char::is_whitespace))
    }
}

#[derive(Serialize, Deserialize)]
pub struct McpTool {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
    /// Both by the server's own word.
    pub read_only: bool,
    pub destructive: bool,
}
