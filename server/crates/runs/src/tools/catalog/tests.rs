//! What is made of a model's arguments, right and wrong.

use serde_json::json;

use super::*;

fn parse(name: &str, arguments: impl ToString) -> Result<Tool, String> {
    Tool::parse(&ToolCall {
        id: String::new(),
        name: name.into(),
        arguments: arguments.to_string(),
    })
    .unwrap()
}

#[test]
fn each_mistake_is_named_beside_a_right_call() {
    for (tool, arguments, part) in [
        ("read", r#"{"path": "a"#, "stops before its end"),
        ("write", "{'path': 'a'}", "not JSON"),
        ("read", r#""{\"path\": \"a\"}""#, "a JSON object, not a string"),
        (
            "read",
            r#"{"path": "a", "lines": "20"}"#,
            "`lines` must be a number, not a string. Leave out the quotes",
        ),
        ("read", r#"{"path": "a", "first_line": -5}"#, "not negative"),
        ("read", r#"{"filePath": "a"}"#, "no field `filePath`. Call it `path`"),
        ("read", r#"{"path": "a", "offset": 9}"#, "Call it `first_line`"),
        ("write", r#"{"path": "a"}"#, "`content` is missing"),
        ("edit", r#"{"path": "a", "old_text": "x"}"#, "missing field `new_text`"),
        (
            "edit",
            r#"{"path": "a", "edits": "[{}]"}"#,
            "`edits` must be a list, not a string. Leave out",
        ),
        (
            "edit",
            r#"{"path": "a", "edits": [{"oldText": "x"}]}"#,
            "`edits[0].oldText`. Call it `old_text`",
        ),
        ("execute", r#"{"command": ["ls"]}"#, "`command` must be a string, not a list"),
        ("execute", r#"{"command": "ls", "mode": "bash"}"#, r#"one of ["exec","shell"]"#),
        ("execute", r#"{"command": "ls", "background": "true"}"#, "true or false"),
        ("browser", r#"{"action": "click"}"#, "`target` is missing"),
        ("browser", r#"{"action": "open", "url": "file:///etc/passwd"}"#, "http://"),
    ] {
        let mistake = parse(tool, arguments).err().expect(arguments);
        assert!(mistake.contains(part) && mistake.contains("looks like this: {"), "{mistake}");
    }
}

#[test]
fn every_example_is_a_right_call() {
    for (spec, examples) in specs::all() {
        let first: Value =
            serde_json::Deserializer::from_str(examples).into_iter().next().unwrap().unwrap();
        assert!(parse(&spec.name, first).is_ok(), "{}", spec.name);
    }
}

#[test]
fn nulls_whole_floats_and_harmless_extras_are_taken() {
    let arguments = json!({"path": "a", "first_line": 3.0, "lines": null, "why": "to see"});
    assert!(matches!(
        parse("read", arguments),
        Ok(Tool::Read(Read { first_line: Some(3), lines: None, .. }))
    ));
}

#[test]
fn an_edits_first_change_can_be_beside_the_list_or_in_it_or_both() {
    let [a, b] = ["a", "b"].map(|old| json!({"old_text": old, "new_text": "x"}));
    for arguments in [
        json!({"path": "f", "old_text": "a", "new_text": "x", "edits": [b]}),
        json!({"path": "f", "old_text": "a", "new_text": "x", "edits": [a, b]}),
        json!({"path": "f", "old_text": "", "new_text": "", "edits": [a, b]}),
        json!({"path": "f", "edits": [a, b]}),
    ] {
        let Ok(Tool::Edit(edit)) = parse("edit", &arguments) else { panic!("{arguments}") };
        assert!(edit.edits.iter().map(|change| &change.old_text).eq(["a", "b"]), "{arguments}");
    }
}

#[test]
fn a_shell_line_gets_its_arguments_unless_it_takes_them_by_position() {
    for (command, args, line) in [
        ("bash", json!(["-lc", "touch x"]), "bash -lc 'touch x'"),
        ("git commit\n", json!(["-m", "$(a)"]), "git commit -m '$(a)'"),
        ("awk '{print $1}'", json!(["f"]), "awk '{print $1}' f"),
        (r#"echo "it's $1""#, json!(["a"]), r#"echo "it's $1""#),
        ("ls ${@}", json!(["a"]), "ls ${@}"),
    ] {
        let parsed = parse("execute", json!({"command": command, "args": args, "mode": "shell"}));
        assert!(
            matches!(parsed, Ok(Tool::Execute(request)) if request.command == line),
            "{command}"
        );
    }
}
