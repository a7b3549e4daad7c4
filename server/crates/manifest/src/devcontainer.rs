//! Reading a devcontainer.json. Whatever of it is not used is named.

use choir_types::format::shell_quoted;
use choir_types::inspect::HOME;
use choir_types::{Declaration, Service, WsPath, check_variable, headline};
use serde_json::{Map, Value};

use crate::environment::checked_image;

/// In the order that they are looked for.
pub const FILES: [&str; 2] = [".devcontainer/devcontainer.json", ".devcontainer.json"];
const CREATE_COMMANDS: [&str; 3] = ["onCreateCommand", "updateContentCommand", "postCreateCommand"];
const START_COMMANDS: [&str; 1] = ["postStartCommand"];
const USED: [&str; 7] =
    ["$schema", "name", "image", "containerEnv", "remoteEnv", "forwardPorts", "appPort"];
/// These say what the base is, so nothing could run without them.
const OTHER_BASES: [(&str, &str); 3] = [
    ("dockerComposeFile", "Docker Compose"),
    ("build", "a Dockerfile"),
    ("dockerFile", "a Dockerfile"),
];
const NAMED_KEYS: usize = 50;

/// The error is a sentence that begins with the file's name.
pub fn parse(source: &str, text: &str) -> Result<Declaration, String> {
    let read = jsonc_parser::parse_to_serde_value(text, &Default::default());
    let keys: Map<String, Value> = read.map_err(|error| {
        format!("{source}, line {}: {}.", error.line_display(), headline(&error.kind().to_string()))
    })?;
    declaration(source, &keys).map_err(|why| format!("{source}: {why}"))
}

fn declaration(source: &str, keys: &Map<String, Value>) -> Result<Declaration, String> {
    let is_known = |key: &str| {
        USED.iter().chain(&CREATE_COMMANDS).chain(&START_COMMANDS).any(|known| *known == key)
    };
    let unused = keys.iter().filter(|(key, value)| !is_known(key) && !is_empty(value));
    let mut unsupported: Vec<String> =
        unused.take(NAMED_KEYS).map(|(key, value)| remark(key, value)).collect();
    let Some(image) = keys.get("image") else {
        let base = OTHER_BASES.iter().find(|(key, _)| keys.contains_key(*key));
        let cause = base.map_or("It names no `image`".into(), |(key, base)| {
            format!("It needs {base} (`{key}`), which is not supported")
        });
        return Err(format!(
            "{cause}. Declare an `[environment]` in choir.toml. {}",
            unsupported.join(" ")
        )
        .trim_end()
        .into());
    };
    let mut declared = Declaration {
        source: source.into(),
        image: Some(checked_image(image.as_str().ok_or("`image` must be text.")?)?),
        setup: script(keys, &CREATE_COMMANDS)?,
        ..Declaration::default()
    };
    for (name, value) in
        ["containerEnv", "remoteEnv"].iter().filter_map(|key| keys.get(*key)?.as_object()).flatten()
    {
        let text = value.as_str().map_or_else(|| value.to_string(), substituted);
        let text = text.replace(&format!("${{containerEnv:{name}}}"), &format!("${{{name}}}"));
        check_variable(name, &text)?;
        if value.is_null() || text.contains("${localEnv:") || text.contains("${containerEnv:") {
            unsupported.push(format!("The variable `{name}` is not set, since its value comes from elsewhere. Set it under Variables."));
        } else {
            let earlier = declared.variables.remove(name);
            let own = format!("${{{name}}}");
            declared.variables.insert(
                name.clone(),
                earlier.map_or(text.clone(), |earlier| text.replace(&own, &earlier)),
            );
        }
    }
    for given in ["forwardPorts", "appPort"].iter().filter_map(|key| keys.get(*key)) {
        for port in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
            let text = port.as_str().map_or_else(|| port.to_string(), Into::into);
            match text.trim_start_matches("localhost:").parse() {
                Ok(port) => declared.ports.push(port),
                Err(_) => {
                    unsupported.push(format!("The port `{}` is not forwarded.", headline(&text)))
                }
            }
        }
    }
    declared.services.extend(script(keys, &START_COMMANDS)?.map(|command| Service {
        name: START_COMMANDS[0].into(),
        command,
        port: None,
        ready: None,
        start_seconds: 30,
        once: true,
    }));
    Ok(Declaration { unsupported, ..declared })
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

fn remark(key: &str, value: &Value) -> String {
    match key {
        "features" => {
            let names = value
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .take(NAMED_KEYS)
                .map(|name| headline(name));
            format!("`features` are not installed: {}.", names.collect::<Vec<_>>().join(", "))
        }
        "remoteUser" | "containerUser" => {
            format!("`{key}` is not used: commands run as `choir`, with no sudo.")
        }
        _ => format!("`{}` is not supported.", headline(key)),
    }
}

fn substituted(text: &str) -> String {
    let folders = ["${containerWorkspaceFolder}", "${localWorkspaceFolder}"];
    let text = folders.iter().fold(text.to_owned(), |text, name| text.replace(name, WsPath::MOUNT));
    text.replace("${containerWorkspaceFolderBasename}", &WsPath::MOUNT[1..])
        .replace("${containerEnv:HOME}", HOME)
}

/// One line, which stops at the first of them that fails.
fn script(keys: &Map<String, Value>, names: &[&str]) -> Result<Option<String>, String> {
    let mut lines = Vec::new();
    for (name, given) in names.iter().filter_map(|name| Some((name, keys.get(*name)?))) {
        let each = given.as_object().map_or(vec![given], |named| named.values().collect());
        for command in each.into_iter().filter(|command| !is_empty(command)) {
            let quoted = |word: &Value| Some(shell_quoted(&substituted(word.as_str()?)));
            let line = match command {
                Value::String(line) => Some(substituted(line)),
                Value::Array(words) => words
                    .iter()
                    .map(quoted)
                    .collect::<Option<Vec<_>>>()
                    .map(|words| words.join(" ")),
                _ => None,
            };
            let line = line.filter(|line| !line.contains('\0'));
            lines.push(line.ok_or(format!("`{name}` must be a line, or a list of words."))?);
        }
    }
    lines.retain(|line| !line.trim().is_empty());
    Ok(match &lines[..] {
        [] | [_] => lines.pop(),
        _ => Some(lines.iter().map(|line| format!("({line}\n)")).collect::<Vec<_>>().join(" && ")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_every_form_of_a_command_are_read_and_the_rest_is_named() {
        let text = r#"// A comment
        { "image": "node:22", /* another */ "features": { "ghcr.io/x/go:1": {} }, "mounts": [],
          "containerEnv": { "URL": "http://a//b", "PATH": "/a:${containerEnv:PATH}" },
          "remoteEnv": { "PATH": "${containerWorkspaceFolder}/bin:${containerEnv:PATH}", "KEY": "${localEnv:KEY}" },
          "postCreateCommand": { "one": ["echo", "it's"] }, "onCreateCommand": "cd a # why",
          "postStartCommand": "serve", "forwardPorts": [3000, "db:5432"], "runArgs": ["--init"], }"#;
        let read = parse("d.json", text).unwrap();
        assert_eq!(
            read.setup.unwrap(),
            format!("(cd a # why\n) && ('echo' {}\n)", shell_quoted("it's"))
        );
        assert_eq!(
            Vec::from_iter(read.variables.into_values()),
            ["/workspace/bin:/a:${PATH}", "http://a//b"]
        );
        assert_eq!((read.ports, &*read.services[0].command), (vec![3000], "serve"));
        assert_eq!(read.unsupported.len(), 4);
        for named in ["ghcr.io/x/go:1", "runArgs", "KEY", "db:5432"] {
            assert!(read.unsupported.concat().contains(named), "{named}");
        }
    }

    #[test]
    fn a_base_that_cannot_be_made_and_a_broken_file_are_refused_with_the_cause() {
        for (text, cause) in [
            (r#"{"dockerComposeFile": "c.yml", "service": "app"}"#.into(), "Docker Compose"),
            (r#"{"build": {"dockerfile": "Dockerfile"}}"#.into(), "a Dockerfile"),
            ("{\n\"image\": }".into(), "line 2"),
            (format!("{{\"a\": {}", "[".repeat(50_000)), "line 1"),
        ] {
            let error = parse("d.json", &text).unwrap_err();
            assert!(error.starts_with("d.json") && error.contains(cause), "{error}");
        }
    }
}
