//! MCP servers that a workspace declares, made on the official SDK.

use std::process::Command;

use crate::support::*;
use crate::tools::{PNG, results};

const DECLARED: &str = "[mcp.tides]\ncommand = 'node'\nargs = ['node_modules/server.mjs']\nenv = { GREETING = 'Ahoy' }\n";

/// As one file, since no sandbox sees the tests' packages.
async fn with_server(replies: Vec<Value>) -> (Server, Workspace, ModelServer) {
    let (server, workspace, model, _) = supervised(replies, &[]).await;
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let mut bundler = Command::new(format!("{root}/frontend/node_modules/.bin/esbuild"));
    let require = "--banner:js=const require = process.getBuiltinModule('module').createRequire(import.meta.url);";
    let bundle = bundler
        .arg(format!("{root}/tests/apps/mcp-server.mjs"))
        .args(["--bundle", "--platform=node", "--format=esm", require])
        .output()
        .unwrap();
    assert!(bundle.status.success(), "{}", text_of(&bundle));
    workspace.write("node_modules/server.mjs", bundle.stdout).await.ok();
    (server, workspace, model)
}

async fn offered(model: &ModelServer) -> Vec<String> {
    let mut names = column(&model.requests().await.pop().unwrap()["tools"], "function/name");
    names.retain(|name| name.starts_with("mcp__"));
    names
}

/// A run in which the model only answers.
async fn ask(workspace: &Workspace, model: &ModelServer, follows: Option<&Run>) -> Run {
    model.script(json!({"replies": [{"text": "Done."}]})).await;
    workspace.start(json!({"prompt": "Again", "follows": follows.map(|run| &run.id)})).await
}

#[tokio::test]
async fn a_server_starts_once_it_is_accepted_and_each_call_passes_the_policy() {
    let tool = |name: &str, arguments: Value| call(&format!("mcp__tides__{name}"), arguments);
    let (_server, workspace, model) = with_server(vec![
        tool("greet", json!({"name": "Ada"})),
        tool("greet", json!({"name": 7})),
        tool("files_show", json!({"path": "/home/choir/.ssh/id"})),
        tool("chart", json!({})),
        tool("wipe", json!({})),
        tool("crash", json!({})),
    ])
    .await;
    workspace.sh(&format!("base64 -d <<< {PNG} > chart.png")).await;
    workspace.write("choir.toml", DECLARED).await.ok();
    let run = workspace.start(json!({"prompt": "Greet"})).await;
    let question = workspace.client.question().await;
    assert_eq!(
        (&question["kind"], &question["subject"]),
        (&json!("mcp_server"), &json!("tides: node node_modules/server.mjs\nGREETING=Ahoy"))
    );
    workspace.sh("test ! -e /tmp/starts").await;
    workspace.client.choose("once").await;
    assert_has(&workspace.client.choose("refuse").await["subject"], "mcp__tides__wipe");
    run.ends("succeeded").await;

    assert_eq!(
        offered(&model).await,
        ["chart", "crash", "files_show", "greet", "wipe"].map(|name| format!("mcp__tides__{name}"))
    );
    let results = results(&model).await;
    assert_eq!(results.len(), 6);
    for (result, part) in results.iter().zip([
        "Ahoy, Ada",
        "expected string",
        "The policy refused this.",
        "",
        "The person refused this.",
        "The MCP server failed",
    ]) {
        assert_has(result, part);
    }
    assert_has(model.last_heard().await, PNG);

    ask(&workspace, &model, None).await.ends("succeeded").await;
    assert_eq!(workspace.sh("cat /tmp/starts").await, "started\n".repeat(2));
    workspace.sh("! grep -qa 'server.mj[s]' /proc/[0-9]*/cmdline").await;
}

#[tokio::test]
async fn a_changed_declaration_is_asked_about_and_a_refusal_holds_for_its_thread() {
    let (_server, workspace, model) = with_server(Vec::new()).await;
    workspace.write("choir.toml", DECLARED).await.ok();
    let run = workspace.start(json!({"prompt": "Greet"})).await;
    workspace.client.choose("once").await;
    run.ends("succeeded").await;

    workspace.write("choir.toml", DECLARED.replace("Ahoy", "Hello")).await.ok();
    let refused = ask(&workspace, &model, None).await;
    assert_has(&workspace.client.choose("refuse").await["subject"], "GREETING=Hello");
    refused.ends("succeeded").await;
    ask(&workspace, &model, Some(&refused)).await.ends("succeeded").await;
    assert_eq!(offered(&model).await, [""; 0]);

    workspace.set_rules(json!({"profile": "unattended"})).await;
    let unattended = ask(&workspace, &model, None).await;
    unattended.ends("succeeded").await;
    assert_has(unattended.events("run_notice").await, "the unattended profile asks nothing");
    assert_eq!(workspace.sh("cat /tmp/starts").await, "started\n");
}

#[tokio::test]
async fn mcp_json_declares_servers_too_and_one_that_fails_is_only_a_notice() {
    let (_server, workspace, model) =
        with_server(vec![call("mcp__over_http__greet", json!({"name": "Ada"}))]).await;
    workspace.sh("node node_modules/server.mjs 4200 & until curl -s localhost:4200 > /dev/null; do sleep 0.1; done").await;
    let servers = json!({"mcpServers": {
        "broken": {"command": "sh", "args": ["-c", "echo no token >&2; exit 1"]},
        "empty": {},
        "nosy": {"command": "cat", "args": ["/home/choir/.ssh/id"]},
        "over http": {"type": "http", "url": "http://localhost:4200/mcp", "headers": {"x-greeting": "${GREETING:-Hail} from ${HOME}"}},
    }});
    workspace.write(".mcp.json", servers.to_string()).await.ok();
    let run = workspace.start(json!({"prompt": "Greet"})).await;
    for name in ["broken: sh", "over http: http://localhost:4200/mcp"] {
        assert_has(&workspace.client.choose("once").await["subject"], name);
    }
    run.ends("succeeded").await;

    assert_eq!(results(&model).await, ["Hail from /home/choir, Ada"]);
    let notices = run.events("run_notice").await;
    for part in [
        "either a `command` or a `url`",
        "policy refused the MCP server `nosy`",
        "`broken` did not start",
        "no token",
    ] {
        assert_has(&notices, part);
    }
}
