//! A project's obvious test command, for a workspace that declares no verifier.

use choir_api::WsPath;
use choir_history::History;
use choir_manifest::{FILE, Manifest};
use choir_workspaces::{Result, Workspace, WorkspaceError, span};

const READ_BYTES: u64 = 256 * 1024;
/// The first whose file is there wins.
const BY_FILE: [(&str, &str); 9] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("gradlew", "./gradlew test"),
    ("mvnw", "./mvnw test"),
    ("pom.xml", "mvn test"),
    ("mix.exs", "mix test"),
    (".rspec", "bundle exec rspec"),
    ("deno.json", "deno test"),
    ("Package.swift", "swift test"),
];
const PACKAGE_MANAGERS: [(&str, &str); 3] =
    [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock", "bun run test")];

pub async fn test_command(workspace: &Workspace) -> Result<Option<String>> {
    let Some(newest) = workspace.history.newest_checkpoint().await? else { return Ok(None) };
    let (_, tree) = span(&workspace.history.stored_checkpoint(&newest.id).await?)?;
    let read = move |history: &mut History| {
        let names = history.top_names(tree)?;
        let text = |name: &str| {
            let content =
                history.file_part(tree, &WsPath::parse(name.as_bytes()).ok()?, 0, READ_BYTES);
            Some(String::from_utf8_lossy(&content.ok()?).into_owned())
        };
        Ok(obvious(&names, |name| text(name).unwrap_or_default()))
    };
    workspace.history.read(read).await
}

/// `names` are those at the top of the workspace.
fn obvious(names: &[String], text: impl Fn(&str) -> String) -> Option<String> {
    let has = |name: &str| names.iter().any(|one| one == name);
    let first = |all: &[(&str, &'static str)]| all.iter().find(|it| has(it.0)).map(|it| it.1);
    let package = serde_json::from_str::<serde_json::Value>(
        text("package.json").trim_start_matches('\u{feff}'),
    );
    // `npm init` writes one that always fails.
    let is_real = |script: &str| !script.contains("no test specified");
    if package.is_ok_and(|package| package["scripts"]["test"].as_str().is_some_and(is_real)) {
        return Some(first(&PACKAGE_MANAGERS).unwrap_or("npm test").into());
    } else if let Some(command) = first(&BY_FILE) {
        return Some(command.into());
    }
    let python = first(&[
        ("uv.lock", "uv run"),
        ("poetry.lock", "poetry run"),
        (".venv", ".venv/bin/python -m"),
    ]);
    let python = python.unwrap_or("python3 -m");
    let settings =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    if has("pytest.ini")
        || has("conftest.py")
        || settings.iter().any(|it| text(it).contains("pytest"))
    {
        Some(format!("{python} pytest"))
    } else if text("Makefile").lines().any(|line| line.starts_with("test:")) {
        Some("make test".into())
    } else {
        let is_test = |name: &String| name.starts_with("test") && name.ends_with(".py");
        names.iter().any(is_test).then(|| "python3 -m unittest".into())
    }
}

/// Adds the workspace's first verifier to `choir.toml`, as a save of the person's.
pub async fn declare(workspace: &Workspace, command: &str) -> Result<()> {
    let path = WsPath::parse_mounted(FILE)?;
    let add = |old: &[u8]| {
        let parse = |text: &[u8]| {
            Manifest::parse(text).map_err(|it| WorkspaceError::BadManifest(it.to_string()))
        };
        if !parse(old)?.verifiers.is_empty() {
            return Err(WorkspaceError::BadRequest(format!(
                "{FILE} has a verifier already. Add others there."
            )));
        }
        let gap = if old.is_empty() {
            ""
        } else if old.ends_with(b"\n") {
            "\n"
        } else {
            "\n\n"
        };
        let table = format!("{gap}[verifiers.tests]\ncommand = {}\n", toml::Value::from(command));
        let table = if old.ends_with(b"\r\n") { table.replace('\n', "\r\n") } else { table };
        let new = [old, table.as_bytes()].concat();
        parse(&new).map(|_| new)
    };
    workspace.files.edit(&path, "Declared a verifier", add).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_follows_the_projects_own_files() {
        let scripts = r#"{"scripts": {"test": "mocha"}}"#;
        let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        for (files, command) in [
            (&[("package.json", scripts), ("yarn.lock", "")][..], Some("yarn test")),
            (&[("package.json", placeholder), ("Cargo.toml", "")], Some("cargo test")),
            (
                &[("pyproject.toml", "[tool.pytest]"), (".venv", "")],
                Some(".venv/bin/python -m pytest"),
            ),
            (&[("Makefile", "all:\ntest: all\n")], Some("make test")),
            (&[("package.json", placeholder), ("Makefile", "all:\n")], None),
        ] {
            let names: Vec<String> = files.iter().map(|file| file.0.into()).collect();
            let text = |name: &str| files.iter().filter(|it| it.0 == name).map(|it| it.1).collect();
            assert_eq!(obvious(&names, text).as_deref(), command);
        }
    }
}
