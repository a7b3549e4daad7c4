//! An ACP agent's tool calls. Each arrives in pieces, and each agent fills in other fields.

use std::collections::HashMap;

use choir_types::format::shell_quoted;
use serde_json::{Value, json};

use super::diff::hunks_of;
use crate::event::exit_code_in;
use crate::{Act, AgentEvent, Call, CallResult, items_of, text_at, texts_in};

const OPEN_CALLS: usize = 200;
/// One call of Codex's can patch many files, and each is shown as a call.
const FILES_A_CALL: usize = 50;

#[derive(Default)]
pub struct OpenCalls(HashMap<String, OpenCall>);

#[derive(Default)]
struct OpenCall {
    /// All that its updates have said.
    fields: Value,
    is_told: bool,
    has_printed: bool,
}

impl OpenCalls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn asked(&mut self, update: Value) -> Option<Call> {
        self.merged(update).map(|open| call_in(&open.fields))
    }

    pub fn updated(&mut self, update: Value) -> Option<Vec<AgentEvent>> {
        let id = text_at(&update, "/toolCallId")?;
        let printed = text_at(&update, "/_meta/terminal_output_delta/data");
        let open = self.merged(update)?;
        let fields = &open.fields;
        let has_ended = fields["status"] == "completed" || fields["status"] == "failed";
        let mut events = Vec::new();
        if has_ended || (!open.is_told && (printed.is_some() || is_described(fields))) {
            events.extend(steps_in(fields).into_iter().map(|(call, _)| AgentEvent::Calls(call)));
            open.is_told = true;
        }
        open.has_printed |= printed.is_some();
        events.extend(printed.map(|text| AgentEvent::Printed { id: id.clone(), text }));
        if has_ended {
            events.extend(self.0.remove(&id)?.results().map(AgentEvent::Returned));
        }
        Some(events)
    }

    /// `None` for a late word on a call that has ended.
    fn merged(&mut self, update: Value) -> Option<&mut OpenCall> {
        let id = text_at(&update, "/toolCallId")?;
        if !self.0.contains_key(&id)
            && (update["sessionUpdate"] == "tool_call_update" || self.0.len() >= OPEN_CALLS)
        {
            return None;
        }
        let Value::Object(update) = update else { return None };
        let open = self.0.entry(id).or_default();
        for (name, value) in update {
            // Of `_meta`, only the exit is wanted later.
            if !value.is_null() && (name != "_meta" || value["terminal_exit"].is_object()) {
                open.fields[name] = value;
            }
        }
        Some(open)
    }
}

impl OpenCall {
    fn results(self) -> impl Iterator<Item = CallResult> {
        let fields = &self.fields;
        let failed = fields["status"] == "failed";
        let exit_code = exit_code_in(&fields["_meta"]["terminal_exit"]["exit_code"])
            .or(exit_code_in(&fields["rawOutput"]["exit_code"]));
        let mut output = (!self.has_printed).then(|| {
            text_at(fields, "/rawOutput")
                .unwrap_or_else(|| texts_in(&fields["content"], "/content/text"))
        });
        steps_in(fields).into_iter().map(move |(call, step)| CallResult {
            id: call.id,
            output: output.take().unwrap_or_default(),
            failed,
            exit_code: exit_code.filter(|_| step["kind"] == "execute"),
            patch: if failed { String::new() } else { hunks_of(&step) },
        })
    }
}

/// Claude announces a call while its model is still writing the arguments.
fn is_described(fields: &Value) -> bool {
    fields["status"] == "in_progress"
        || match call_in(fields).act {
            Act::Read(_) | Act::Search(_) | Act::Write(_) | Act::Shell(_) => true,
            Act::Edit(_) => diffs_in(fields).next().is_some(),
            Act::Other(_) => false,
        }
}

pub fn diffs_in(fields: &Value) -> impl Iterator<Item = &Value> {
    items_of(&fields["content"]).filter(|block| block["type"] == "diff")
}

/// One more than [`FILES_A_CALL`], at most.
fn paths_in<'a>(places: impl Iterator<Item = &'a Value>) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for path in places.filter_map(|place| place["path"].as_str()) {
        if paths.len() <= FILES_A_CALL && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The call as it is shown: once for each file that it changes, with the fields of that part.
fn steps_in(fields: &Value) -> Vec<(Call, Value)> {
    let (paths, id) = (paths_in(diffs_in(fields)), text_at(fields, "/toolCallId"));
    if paths.len() < 2 {
        return vec![(call_in(fields), fields.clone())];
    }
    let step = |(place, path): (usize, &str)| {
        let diffs: Vec<_> = diffs_in(fields).filter(|diff| diff["path"] == path).collect();
        let id =
            id.as_ref().map(|id| if place == 0 { id.clone() } else { format!("{id}#{place}") });
        let part = json!({"toolCallId": id, "kind": "edit", "content": diffs});
        (call_in(&part), part)
    };
    paths.into_iter().take(FILES_A_CALL).enumerate().map(step).collect()
}

fn call_in(fields: &Value) -> Call {
    let title = text_at(fields, "/title").unwrap_or_default();
    let paths = Some(paths_in(items_of(&fields["locations"])))
        .filter(|paths| !paths.is_empty())
        .unwrap_or_else(|| paths_in(diffs_in(fields)));
    // The protocol has one kind for changing a part of a file and for replacing all of it.
    // Gemini tells them apart only by the title.
    let is_whole_file = fields["rawInput"]["content"].is_string()
        || diffs_in(fields).any(|diff| diff["oldText"].is_null())
        || title.starts_with("Writing to ");
    let act = match (fields["kind"].as_str(), &paths[..]) {
        (Some("execute"), _) => line_in(fields).map_or(Act::Other(title), Act::Shell),
        (Some("read"), &[path]) => Act::Read(path.into()),
        (Some("search"), &[path]) => Act::Search(path.into()),
        (Some("edit"), &[path]) if is_whole_file => Act::Write(path.into()),
        (Some("edit"), &[path]) => Act::Edit(path.into()),
        _ => Act::Other(title),
    };
    let details = fields
        .get("rawInput")
        .or(fields.get("content"))
        .map(|input| format!("{input:#}"))
        .unwrap_or_default();
    Call { id: text_at(fields, "/toolCallId").unwrap_or_default(), details, act }
}

/// The shell line that it runs, led by a change to its folder.
fn line_in(fields: &Value) -> Option<String> {
    let (line, folder) = match fields.get("rawInput") {
        Some(input) => (
            text_at(input, "/command")?,
            text_at(input, "/cwd").or_else(|| text_at(input, "/workdir")),
        ),
        // Gemini's title is the command, if a text says where it runs.
        None => {
            let explanation = texts_in(&fields["content"], "/content/text");
            (text_at(fields, "/title")?, Some(folder_in(&explanation)?.into()))
        }
    };
    Some(match folder {
        Some(folder) => format!("cd {}\n{line}", shell_quoted(&folder)),
        None => line,
    })
}

/// From `[in DIR] (description) [background]`. `None` if the folder could end in two places.
fn folder_in(explanation: &str) -> Option<&str> {
    let rest = explanation
        .strip_prefix("[in ")
        .or_else(|| explanation.strip_prefix("[current working directory "))?;
    let rest = rest.strip_suffix(" [background]").unwrap_or(rest);
    let ends = rest.match_indices("] (").map(|(end, _)| &rest[..end]);
    let mut folders = ends.chain(rest.strip_suffix(']'));
    folders.next().filter(|_| folders.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_judged_by_its_folder_and_by_how_much_of_a_file_it_replaces() {
        let act = |kind: &str, input: Value| {
            call_in(&json!({"kind": kind, "locations": [{"path": "a"}], "rawInput": input})).act
        };
        let removal = act("execute", json!({"command": "rm -r data", "cwd": "it's"}));
        assert_eq!(removal, Act::Shell("cd 'it'\\''s'\nrm -r data".into()));
        assert_eq!(act("edit", json!({"content": ""})), Act::Write("a".into()));
        assert_eq!(act("edit", json!({"old_string": "x"})), Act::Edit("a".into()));
    }

    #[test]
    fn geminis_title_is_its_command_only_if_the_folder_is_certain() {
        let act = |text: &str| {
            let content = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
            call_in(&json!({"kind": "execute", "title": "rm -r x", "content": content})).act
        };
        let within = |folder: &str| Act::Shell(format!("cd {}\nrm -r x", shell_quoted(folder)));
        assert_eq!(act("[current working directory /workspace]"), within("/workspace"));
        assert_eq!(act("[in app/[id]] (Tidy up) [background]"), within("app/[id]"));
        for unclear in ["[in a] (/../..] (Tidy up)", "[in a] (/../..]", "Tidy up"] {
            assert_eq!(act(unclear), Act::Other("rm -r x".into()));
        }
    }
}
