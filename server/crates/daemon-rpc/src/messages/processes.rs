//! The messages about commands and other processes.

use bytes::Bytes;
use choir_types::{Resource, WsPath};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Status {
    /// Not counting the daemon and the services.
    pub processes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct GateCaller {
    /// Whether it is provably of an open terminal, or of one of the jobs that were named.
    pub is_permitted: bool,
    pub by_agent: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Breach {
    pub resource: Resource,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
pub struct ExecSpec {
    pub program: String,
    pub args: Vec<String>,
    pub cwd: WsPath,
    pub variables: Vec<(String, String)>,
    pub timeout_ms: u64,
    /// Sends both outputs as `Stdout`, in the order that they were written.
    pub merge_output: bool,
    pub takes_input: bool,
    /// Job names are paths, so that ending `run` also ends `run/2`.
    pub job: String,
    pub by_agent: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ExecEvent {
    Stdout(Bytes),
    Stderr(Bytes),
    Exit { code: i32, timed_out: bool },
}
