//! A call to a built-in tool, as the server reads it.

use choir_api::{Event, ExecMode, ExecRequest, headline};
use choir_daemon_rpc::helper::BrowserRequest;
use choir_models::ToolCall;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{checked, invalid};
use super::mcp::McpCall;
use super::specs;

pub enum Tool {
    Read(Read),
    List(List),
    Search(Search),
    Edit(Edit),
    Write(Write),
    Execute(ExecRequest),
    Background(ExecRequest),
    Job(Job),
    Bisect(Bisect),
    Fetch(String),
    Browser(BrowserRequest),
    Mcp(McpCall),
}

#[derive(Deserialize)]
pub struct Read {
    pub path: String,
    pub first_line: Option<usize>,
    pub lines: Option<usize>,
}

#[derive(Deserialize)]
pub struct List {
    #[serde(default)]
    pub path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    pub pattern: String,
    pub path: String,
    pub glob: Option<String>,
    pub include_ignored: bool,
}

#[derive(Deserialize)]
pub struct Edit {
    pub path: String,
    #[serde(default)]
    pub edits: Vec<Change>,
}

#[derive(PartialEq, Deserialize)]
pub struct Change {
    pub old_text: String,
    pub new_text: String,
    #[serde(default)]
    pub replace_all: bool,
}

#[derive(Deserialize)]
pub struct Write {
    pub path: String,
    pub content: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: Option<u32>,
    pub wait_ms: u64,
    pub stop: bool,
}

#[derive(Deserialize)]
pub struct Bisect {
    pub command: String,
    #[serde(default)]
    pub keep: Vec<String>,
}

/// Such calls can run side by side, and need no checkpoint.
pub fn only_reads(name: &str) -> bool {
    matches!(name, "read" | "list" | "search")
}

impl Tool {
    /// `None` if no built-in tool has that name. The error is for the model.
    pub fn parse(call: &ToolCall) -> Option<Result<Self, String>> {
        let (mut spec, example) =
            specs::all().into_iter().find(|(spec, _)| spec.name == call.name)?;
        if spec.name == "edit" {
            // A small model skips a field that is not required, but `edits` alone is a right call too.
            spec.parameters["required"] = ["path"].into();
        }
        let fields = checked::<Value>(&spec, &call.arguments, example);
        Some(
            fields.and_then(|fields| {
                Self::of(&call.name, &fields).map_err(|why| invalid(&why, example))
            }),
        )
    }

    fn of(name: &str, fields: &Value) -> Result<Self, String> {
        fn typed<'a, T: Deserialize<'a>>(fields: &'a Value) -> Result<T, String> {
            T::deserialize(fields).map_err(|error| format!("{error}."))
        }
        // Some models fill in every field, with an empty string for those that they do not mean.
        let given =
            |field: &str| fields[field].as_str().filter(|text| !text.is_empty()).map(String::from);
        let needed = |field: &str| given(field).ok_or(format!("`{field}` is missing."));
        Ok(match name {
            "read" => Self::Read(typed(fields)?),
            "list" => Self::List(typed(fields)?),
            "search" => Self::Search(Search { glob: given("glob"), ..typed(fields)? }),
            "edit" => {
                let mut edit: Edit = typed(fields)?;
                if edit.edits.is_empty() || given("old_text").is_some() {
                    let first = typed(fields)?;
                    edit.edits.retain(|repeated| *repeated != first);
                    edit.edits.insert(0, first);
                }
                Self::Edit(edit)
            }
            "write" => Self::Write(typed(fields)?),
            Event::EXECUTE_TOOL if fields["background"] == true => {
                Self::Background(as_meant(typed(fields)?))
            }
            Event::EXECUTE_TOOL => Self::Execute(as_meant(typed(fields)?)),
            "job" => Self::Job(typed(fields)?),
            "bisect" => Self::Bisect(typed(fields)?),
            "fetch" => Self::Fetch(web_address(needed("url")?)?),
            _ => Self::Browser(match fields["action"].as_str().unwrap_or_default() {
                "open" => BrowserRequest::Open(web_address(needed("url")?)?),
                "click" => BrowserRequest::Click(needed("target")?),
                "type" => BrowserRequest::Type {
                    field: given("target"),
                    text: fields["text"].as_str().ok_or("`text` is missing.")?.into(),
                },
                "press" => BrowserRequest::Press(needed("text")?),
                _ => BrowserRequest::Look,
            }),
        })
    }

    /// What the call is about, for the transcript.
    pub fn subject(&self) -> String {
        match self {
            Self::List(List { path }) if path.is_empty() => ".".into(),
            Self::Read(Read { path, .. })
            | Self::List(List { path })
            | Self::Edit(Edit { path, .. })
            | Self::Write(Write { path, .. }) => path.clone(),
            Self::Search(search) => search.pattern.clone(),
            Self::Execute(request) | Self::Background(request) => request.display_line(),
            Self::Job(Job { id: None, .. }) => "list".into(),
            Self::Job(Job { id: Some(id), stop, .. }) => {
                format!("{} {id}", if *stop { "stop" } else { "read" })
            }
            Self::Bisect(bisect) => bisect.command.clone(),
            Self::Fetch(url) => url.clone(),
            Self::Browser(BrowserRequest::Open(url)) => format!("open {url}"),
            Self::Browser(BrowserRequest::Click(target)) => format!("click {target}"),
            Self::Browser(BrowserRequest::Type { field: None, text }) => format!("type {text:?}"),
            Self::Browser(BrowserRequest::Type { field: Some(field), text }) => {
                format!("type {text:?} in {field}")
            }
            Self::Browser(BrowserRequest::Press(key)) => format!("press {key}"),
            Self::Browser(BrowserRequest::Look) => "look".into(),
            Self::Mcp(call) => Value::from(call.arguments.clone()).to_string(),
        }
    }
}

/// Before the policy sees it, so that it judges what really runs.
fn as_meant(request: ExecRequest) -> ExecRequest {
    let has_arguments = request.args.as_ref().is_some_and(|args| !args.is_empty());
    match request.mode {
        None if !has_arguments => ExecRequest { mode: Some(ExecMode::Shell), ..request },
        // As `$1` and so on, they would be dropped without a word.
        Some(ExecMode::Shell) if has_arguments && !uses_positionals(&request.command) => {
            let request = ExecRequest { command: request.command.trim_end().into(), ..request };
            ExecRequest { command: request.display_line(), args: None, ..request }
        }
        None | Some(ExecMode::Shell | ExecMode::Exec) => request,
    }
}

fn uses_positionals(line: &str) -> bool {
    let (mut characters, mut quote) = (line.chars(), None);
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            (_, Some('\'')) => {}
            ('\\', _) => _ = characters.next(),
            ('$', _)
                if characters
                    .as_str()
                    .trim_start_matches('{')
                    .starts_with(|next| "123456789@*".contains(next)) =>
            {
                return true;
            }
            _ => {}
        }
    }
    false
}

fn web_address(url: String) -> Result<String, String> {
    let url = url.trim();
    match url.split_once("://").map(|(scheme, _)| scheme.to_lowercase()).as_deref() {
        Some("http" | "https") => Ok(url.into()),
        None if url.starts_with("localhost") || url.starts_with("127.0.0.1") => {
            Ok(format!("http://{url}"))
        }
        _ => Err(format!(
            "`url` must start with http:// or https://, and {:?} does not. Serve a file before you open it.",
            headline(url)
        )),
    }
}

#[cfg(test)]
mod tests;
