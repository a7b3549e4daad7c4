//! Commands, terminals and processes in a sandbox.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ExecMode {
    /// `command` is a program, and `args` reach it as they are.
    #[default]
    Exec,
    /// `command` is a bash line, and `args` are its `$1`, `$2` and so on.
    Shell,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ExecRequest {
    pub command: String,
    pub args: Option<Vec<String>>,
    pub mode: Option<ExecMode>,
    pub cwd: Option<String>,
    pub timeout_ms: Option<u64>,
}

impl ExecRequest {
    pub fn shell(line: &str) -> Self {
        Self { command: line.into(), mode: Some(ExecMode::Shell), ..Self::default() }
    }

    /// The command as a person would type it. For display only.
    pub fn display_line(&self) -> String {
        let quoted = self.args.iter().flatten().map(|arg| {
            let plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
            if !arg.is_empty() && arg.chars().all(plain) {
                arg.clone()
            } else {
                crate::format::shell_quoted(arg)
            }
        });
        std::iter::once(self.command.clone()).chain(quoted).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct TerminalSize {
    pub cols: u16,
    pub rows: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct OpenPort {
    pub port: u16,
    pub command: String,
    /// Whether a declared service holds it.
    #[serde(default)]
    pub is_service: bool,
}

/// A process that has a file open for writing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Writer {
    pub path: String,
    /// Absent if it is outside the sandbox, where Choir cannot stop it.
    pub pid: Option<u32>,
    pub command: String,
}

impl Writer {
    pub fn is_among(&self, pids: &[u32]) -> bool {
        self.pid.is_some_and(|pid| pids.contains(&pid))
    }

    /// A sentence that names the first of them.
    pub fn describe(all: &[Self]) -> String {
        let Some((Self { path, pid, command }, others)) = all.split_first() else {
            return String::new();
        };
        let who = pid.map_or(command.clone(), |pid| {
            format!("`{}` (process {pid})", crate::headline(command))
        });
        match others.len() {
            0 => format!("{path} is open for writing in {who}."),
            more => format!("{path} is open for writing in {who}, and files are in {more} more."),
        }
    }
}
