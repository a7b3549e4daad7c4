//! The requests of the agent's tools.

use bytes::Bytes;
use choir_types::WsPath;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub enum Location {
    Workspace(WsPath),
    /// A full path, as the sandbox sees it.
    Outside(String),
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Workspace(path) => write!(f, "{path}"),
            Self::Outside(path) => f.write_str(path),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub pattern: String,
    pub location: Location,
    pub glob: Option<String>,
    pub include_ignored: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Matches {
    /// Each is `path:line:text`.
    pub lines: Vec<String>,
    pub more: bool,
    pub skipped_ignored: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BackgroundJob {
    pub id: u32,
    pub command: String,
    /// `None` while it runs.
    pub exit_code: Option<i32>,
}

/// What it has printed since it was last read.
#[derive(Serialize, Deserialize)]
pub struct BackgroundOutput {
    pub output: Bytes,
    /// How many bytes before those are lost.
    pub dropped: usize,
    pub exit_code: Option<i32>,
}
