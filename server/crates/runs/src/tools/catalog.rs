//! The tools as the model is told of them, and their arguments as the server reads them.

use choir_api::{Event, ExecMode, ExecRequest};
use choir_models::{ToolCall, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

pub enum Tool {
    Read(Read),
    List(List),
    Search(Search),
    Edit(Edit),
    Write(Write),
    Execute(ExecRequest),
}

#[derive(Deserialize)]
pub struct Read {
    pub path: String,
    pub first_line: Option<usize>,
    pub lines: Option<usize>,
}

#[derive(Deserialize)]
pub struct List {
    pub path: Option<String>,
}

#[derive(Deserialize)]
pub struct Search {
    pub pattern: String,
    pub path: Option<String>,
    pub glob: Option<String>,
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    pub old_text: String,
    pub new_text: String,
    pub replace_all: Option<bool>,
}

#[derive(Deserialize)]
pub struct Write {
    pub path: String,
    pub content: String,
}

/// Such calls can run side by side, and need no checkpoint.
pub fn only_reads(name: &str) -> bool {
    matches!(name, "read" | "list" | "search")
}

impl Tool {
    /// The error is for the model.
    pub fn parse(call: &ToolCall) -> Result<Self, String> {
        let arguments = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let parsed = match call.name.as_str() {
            "read" => serde_json::from_str(arguments).map(Self::Read),
            "list" => serde_json::from_str(arguments).map(Self::List),
            "search" => serde_json::from_str(arguments).map(Self::Search),
            "edit" => serde_json::from_str(arguments).map(Self::Edit),
            "write" => serde_json::from_str(arguments).map(Self::Write),
            Event::EXECUTE_TOOL => {
                serde_json::from_str(arguments).map(|mut request: ExecRequest| {
                    // A model that gives no mode and no arguments has written a line.
                    let is_line = request.args.as_ref().is_none_or(Vec::is_empty);
                    request.mode = request.mode.or(is_line.then_some(ExecMode::Shell));
                    Self::Execute(request)
                })
            }
            _ => {
                let names: Vec<String> = specs().into_iter().map(|spec| spec.name).collect();
                return Err(format!("There is no such tool. The tools are: {}.", names.join(", ")));
            }
        };
        parsed.map_err(|error| format!("The arguments are not valid: {error}."))
    }

    /// What the call is about, for the transcript.
    pub fn subject(&self) -> String {
        match self {
            Self::Read(Read { path, .. })
            | Self::Edit(Edit { path, .. })
            | Self::Write(Write { path, .. }) => path.clone(),
            Self::List(list) => list.path.clone().unwrap_or(".".into()),
            Self::Search(search) => search.pattern.clone(),
            Self::Execute(request) => request.display_line(),
        }
    }
}

pub fn specs() -> Vec<ToolSpec> {
    let spec = |name: &str, description: &str, required: &[&str], properties: Value| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let of = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let path = of("string", "Relative to the workspace.");
    vec![
        spec(
            "read",
            "Read a text file. A long one comes in parts.",
            &["path"],
            json!({
                "path": path,
                "first_line": of("integer", "From 1."),
                "lines": of("integer", "How many to read."),
            }),
        ),
        spec(
            "list",
            "List a folder. The names of folders end in a slash.",
            &[],
            json!({"path": path}),
        ),
        spec(
            "search",
            "Find lines by regular expression, in files that git would not ignore.",
            &["pattern"],
            json!({
                "pattern": of("string", "Rust regex syntax. Start with (?i) to ignore case."),
                "path": path,
                "glob": of("string", "Only files that match, such as *.rs."),
            }),
        ),
        spec(
            "edit",
            "Replace exact text in a file.",
            &["path", "old_text", "new_text"],
            json!({
                "path": path,
                "old_text": of("string", "It must occur exactly once, unless replace_all is set."),
                "new_text": of("string", "What takes its place."),
                "replace_all": of("boolean", "Replace every occurrence."),
            }),
        ),
        spec(
            "write",
            "Make a file, or replace all of one. Missing folders are made.",
            &["path", "content"],
            json!({
                "path": path,
                "content": of("string", "The whole file."),
            }),
        ),
        spec(
            Event::EXECUTE_TOOL,
            "Run a command with no input, and wait for it to end.",
            &["command"],
            json!({
                "command": of("string", "A program in exec mode, or a bash line in shell mode."),
                "args": {"type": "array", "items": {"type": "string"}},
                "mode": {"type": "string", "enum": ["exec", "shell"]},
                "cwd": path,
                "timeout_ms": of("integer", "Two minutes by default, and an hour at most."),
            }),
        ),
    ]
}
