//! The built-in tools as the model is told of them. Every word here is paid for in each request.

use choir_api::Event;
use choir_models::ToolSpec;
use serde_json::{Value, json};

/// Not for an MCP client, which may be a program that wants the text itself.
const NUMBERED: &str = " Each line starts with its number and a tab, which are not in the file.";

/// Each with an example of a right call. Fields are in the order that a model writes them, since
/// llama.cpp's grammar allows no other.
pub fn all() -> Vec<(ToolSpec, &'static str)> {
    let object = |required: &[&str], properties: Value| json!({"type": "object", "properties": properties, "required": required});
    let spec = |name: &str, description: &str, required: &[&str], properties: Value| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: object(required, properties),
    };
    let of = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let change = object(
        &["old_text", "new_text"],
        json!({"old_text": text, "new_text": text, "replace_all": flag}),
    );
    vec![
        (
            spec(
                "read",
                &format!("Read a text file, or see a picture.{NUMBERED}"),
                &["path"],
                json!({
                    "path": of("string", "Relative to the workspace, or a full path."),
                    "first_line": of("integer", "From 1."),
                    "lines": of("integer", "How many to read."),
                }),
            ),
            r#"{"path": "src/main.py", "first_line": 1, "lines": 200}"#,
        ),
        (spec("list", "List a folder.", &[], json!({"path": text})), r#"{"path": "src"}"#),
        (
            spec(
                "search",
                "Find lines by regular expression. Skips what git ignores, unless path names it.",
                &["pattern"],
                json!({
                    "pattern": of("string", "Start with (?i) to ignore case."),
                    "path": text,
                    "glob": of("string", "Such as *.rs"),
                    "include_ignored": flag,
                }),
            ),
            r#"{"pattern": "def main", "glob": "*.py"}"#,
        ),
        (
            spec(
                "edit",
                "Replace exact text in a file. For several changes, put the further ones in edits. They are made in order, all or none.",
                &["path", "old_text", "new_text"],
                json!({
                    "path": text,
                    "old_text": of("string", "Must occur once, unless replace_all is true."),
                    "new_text": text,
                    "replace_all": flag,
                    "edits": {"type": "array", "items": change},
                }),
            ),
            r#"{"path": "a.py", "old_text": "x = 1", "new_text": "x = 2"}, or for several changes {"path": "a.py", "old_text": "x = 1", "new_text": "x = 2", "edits": [{"old_text": "y = 1", "new_text": "y = 2"}]}"#,
        ),
        (
            spec(
                "write",
                "Make a file, or replace all of one. Missing folders are made.",
                &["path", "content"],
                json!({"path": text, "content": text}),
            ),
            r#"{"path": "a.txt", "content": "one\ntwo\n"}"#,
        ),
        (
            spec(
                Event::EXECUTE_TOOL,
                "Run a command with no input, and wait for it to end.",
                &["command"],
                json!({
                    "command": of("string", "A bash line, or a program with args."),
                    "args": {"type": "array", "items": text},
                    "mode": {"type": "string", "enum": ["exec", "shell"]},
                    "cwd": text,
                    "timeout_ms": of("integer", "Two minutes by default, an hour at most."),
                    "background": of("boolean", "Leave it running as a job, with no time limit. For servers."),
                }),
            ),
            r#"{"command": "npm test"}, or {"command": "ls", "args": ["-l"], "timeout_ms": 5000}"#,
        ),
        (
            spec(
                "job",
                "Read a background job's new output, or stop it. With no id, list the jobs.",
                &[],
                json!({
                    "id": {"type": "integer"},
                    "wait_ms": of("integer", "Wait this long for it to end."),
                    "stop": flag,
                }),
            ),
            r#"{"id": 1}, or {"id": 1, "stop": true}"#,
        ),
        (
            spec(
                "bisect",
                "Find the change in the workspace's history that broke a command which fails now.",
                &["command"],
                json!({
                    "command": of("string", "A quick bash line."),
                    "keep": {"type": "array", "items": text, "description": "New test files that it needs."},
                }),
            ),
            r#"{"command": "npm test"}"#,
        ),
        (
            spec("fetch", "Get a web page as text.", &["url"], json!({"url": text})),
            r#"{"url": "https://example.com/docs"}"#,
        ),
        (
            spec(
                "browser",
                "Try a web app in a browser that stays open. Each call returns a picture, the page's text and the console.",
                &["action"],
                json!({
                    "action": {"type": "string", "enum": ["open", "click", "type", "press", "look"]},
                    "url": of("string", "To open, such as http://localhost:3000"),
                    "target": of("string", "What to click or type in: its text, label or CSS selector."),
                    "text": of("string", "What to type, or a key to press, such as Enter."),
                }),
            ),
            r#"{"action": "open", "url": "http://localhost:3000"}, {"action": "click", "target": "Save"}, {"action": "type", "target": "Name", "text": "Ada"} or {"action": "press", "text": "Enter"}"#,
        ),
    ]
}

/// Those that Choir's own MCP server offers too.
pub fn specs() -> Vec<ToolSpec> {
    all()
        .into_iter()
        .map(|(spec, _)| ToolSpec { description: spec.description.replace(NUMBERED, ""), ..spec })
        .filter(|spec| !["bisect", "fetch", "browser"].contains(&&*spec.name))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specs_leave_room_for_a_small_model_and_are_plain() {
        let wire = |spec: &ToolSpec| json!({"type": "function", "function": {"name": spec.name, "description": spec.description, "parameters": spec.parameters}});
        let sent = Value::from_iter(all().iter().map(|(spec, _)| wire(spec))).to_string();
        assert!(sent.len() <= 5000, "{} bytes", sent.len());
        assert!(["oneOf", "anyOf", "$ref"].iter().all(|word| !sent.contains(word)));
        assert_eq!(sent.matches(r#""array""#).count(), sent.matches(r#""items""#).count());
    }
}
