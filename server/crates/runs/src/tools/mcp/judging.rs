//! What the policy can know of an MCP call: the paths and the commands among its arguments.

use choir_api::format::shell_quoted;
use choir_policy::{Action, Call};
use serde_json::{Map, Value};

use super::McpCall;
use crate::tools::files::location_of;

/// Parts of the names of fields that hold paths.
const PATH_FIELDS: [&str; 6] = ["path", "file", "dir", "folder", "source", "destination"];
const COMMAND_FIELDS: [&str; 2] = ["command", "cmd"];

pub fn action_of(call: &McpCall) -> Action {
    let mut found =
        Call { destructive: call.destructive.then(|| call.tool.clone()), ..Call::default() };
    let mut left: Vec<(&str, &Value)> =
        call.arguments.iter().map(|(field, value)| (field.as_str(), value)).collect();
    found.lines.extend(line_in(&call.arguments));
    while let Some((field, value)) = left.pop() {
        match value {
            Value::Object(fields) => {
                found.lines.extend(line_in(fields));
                left.extend(fields.iter().map(|(field, value)| (field.as_str(), value)))
            }
            Value::Array(items) => left.extend(items.iter().map(|item| (field, item))),
            Value::String(line) if COMMAND_FIELDS.contains(&field) => {
                found.lines.push(line.clone())
            }
            Value::String(text) if !text.contains('\n') => {
                let Ok(path) = location_of(text.trim_start_matches("file://")) else { continue };
                let is_path = PATH_FIELDS.iter().any(|part| field.to_lowercase().contains(part));
                if is_path && !call.read_only {
                    found.changes.push(path.to_string());
                } else if is_path || text.contains('/') {
                    found.reads.push(path.to_string());
                }
            }
            _ => {}
        }
    }
    Action::Call(found)
}

/// A command that is given as a list of words, or as a program with its `args`.
fn line_in(fields: &Map<String, Value>) -> Option<String> {
    let command = COMMAND_FIELDS.iter().find_map(|field| fields.get(*field))?;
    let lists = [Some(command), fields.get("args"), fields.get("arguments")];
    let words: Vec<String> = lists
        .into_iter()
        .filter_map(|list| list?.as_array())
        .flatten()
        .filter_map(Value::as_str)
        .map(shell_quoted)
        .collect();
    (!words.is_empty())
        .then(|| format!("{} {}", command.as_str().unwrap_or_default(), words.join(" ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_command_in_pieces_is_judged_as_one_line() {
        for (call, line) in [
            (json!({"command": ["rm", "-r", "a b"]}), " 'rm' '-r' 'a b'"),
            (json!({"cmd": "rm", "args": ["-r", "a b"]}), "rm '-r' 'a b'"),
        ] {
            assert_eq!(super::line_in(call.as_object().unwrap()).unwrap(), line);
        }
    }
}
