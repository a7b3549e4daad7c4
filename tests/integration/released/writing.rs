//! Makes a data folder with every kind of record, as a crash in the middle of a run leaves it.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use super::{MODEL_ADDRESS, deep_history, relay_to, succeed};
use crate::support::*;

/// The first two are only on PostgreSQL, and the last lives for the moment of a restore.
const EMPTY_TABLES: [&str; 3] = ["join_tokens", "nodes", "pending_rewinds"];
/// Their answers depend on the hour, the settings or what is running.
const PASSING: &[&str] = &[
    "/projects",
    "/programs",
    "/approvals",
    "/audit/export",
    "/browse",
    "/disk-checkpoints",
    "/events",
    "/files/{path}",
    "/git/blame",
    "/git/file",
    "/git/glance",
    "/history",
    "/pull-request",
    "/pull-request/files",
    "/settings/github",
    "/isolation",
    "/passkeys",
    "/ports",
    "/recoveries",
    "/recovery-means",
    "/sandbox",
    "/sandboxes",
    "/session",
    "/sessions",
    "/socket",
    "/terminals",
    "/uploads/{upload}",
    "/list",
    "/recovery/progress",
];

pub async fn write(folder: &Path) {
    let (outside, settings) = with_services();
    let model = ModelServer::start(json!([{"text": "One."}, {"text": "Two."}, shell("echo two > notes.txt"), {"text": "Done."}, shell("touch half-done; sleep 600")])).await;
    let _relay = relay_to(&model).await;
    let mut server = Server::unprivileged(&settings);
    server.serve();
    let (session, key) = server.admin("first").await;
    let choice = json!({"api": "openai", "url": format!("http://{MODEL_ADDRESS}/v1"), "model": "scripted", "key": MODEL_KEY});
    session.put("/settings/model", choice).await.ok();
    let deep_history = deep_history::write(&session).await;
    let ids = belongings(&session, &outside).await;
    let workspace = Workspace { client: session.clone(), id: ids[0].1.clone() };
    let id_of = |part: &str| ids.iter().find(|(name, _)| name.contains(part)).unwrap().1.clone();
    session.choose("refuse").await;
    // git's sample hooks are not ours to keep.
    let id = session.items("/projects").await[0]["workspace_id"].as_str().unwrap().into();
    Workspace { client: session.clone(), id }.sh("rm -r .git/hooks").await;
    workspace.sh("mkdir empty; ln -s notes.txt link; echo run > $'odd\\xff'; chmod 755 odd*; echo home > ~/login").await;
    workspace.write(".mcp.json", r#"{"mcpServers": {"notes": {"command": "true"}}}"#).await.ok();
    let run = workspace.start(json!({"prompt": "Change the notes"})).await;
    session.choose("once").await;
    run.ends("succeeded").await;
    session.put(&workspace.route("/layout"), json!({"layout": {"windows": []}})).await.ok();
    session.put(&filled("/workspaces/{id}/frontends/{frontend}/pin", &ids), json!({})).await.ok();
    workspace.sh("mkdir -p ~/.codex; echo {} > ~/.codex/auth.json").await;
    let shared = json!({"agent": "codex", "shared": true});
    session.put(&workspace.route("/agent-sign-ins"), shared).await.ok();
    let drive = workspace.post("/drive-passwords", json!({"name": "Laptop"})).await.json();
    let token = server.cli(&["token", "create", "--user", "first", "--scope", "control"]);

    let id =
        session.post("/desktop", json!({})).await.json()["workspace_id"].as_str().unwrap().into();
    let desktop = Workspace { client: session.clone(), id };
    desktop.write("choir.toml", "[frontends.desktop]\nfolder = 'public'").await.ok();
    desktop.frontend("desktop").promote_with(&key).await;
    session.post("/recovery-codes", json!({})).await.ok();
    session.post("/touch/options", json!({})).await.ok();
    server.cli(&["user", "add", "second"]);
    outside.fail(json!({"path": "/messages", "status": 500, "times": 99})).await;
    session.post("/channels", json!({"kind": "whatsapp", "address": "447700900123"})).await.ok();

    let (state, mut answers) = (workspace.state().await, serde_json::Map::new());
    for Operation { method, path, .. } in operations(&server).await {
        let is_lasting =
            path == "/runs/{id}/events" || !PASSING.iter().any(|end| path.ends_with(end));
        if method == Method::GET && is_lasting {
            let route = filled(&path, &ids);
            let reply = session.get(&route).await;
            let answer = serde_json::from_slice(&reply.body).ok().filter(|_| reply.status == 200);
            answers.extend(answer.map(|answer| (route, answer)));
        }
    }
    // Whether one is ready depends on the moment.
    answers[&workspace.route("/environment")]["services"] = json!([]);
    assert!(answers.len() > 30, "{:?}", answers.keys().collect::<Vec<_>>());

    let busy = session.workspace().await;
    busy.sh(r#"curl -s $OPENAI_BASE_URL/embeddings -H "authorization: Bearer $OPENAI_API_KEY" -d '{"input": "a"}'"#).await;
    let cut_off = busy.start(json!({"prompt": "Begin something"})).await;
    busy.wait_for_file("half-done").await;
    server.recover("first").await;
    assert_eq!(empty_tables(&server).await, EMPTY_TABLES);
    let backup = server.host_folder("backups").join("backup.tar.gz");
    server.cli(&["backup", backup.to_str().unwrap()]);
    fs::write(folder.join("backup.tar.gz"), fs::read(backup).unwrap()).unwrap();

    let known = json!({
        "passkey": key.saved(), "token": token, "drive_password": drive["token"], "workspace": workspace.id,
        "snapshot": id_of("{snapshot}"), "checkpoint": id_of("{checkpoint}"), "cut_off": cut_off.id,
        "state": state, "answers": answers, "deep_history": deep_history,
    });
    fs::write(folder.join("known.json"), known.to_string() + "\n").unwrap();
    fs::write(folder.join("openapi.json"), session.get("/openapi.json").await.ok().body).unwrap();
    server.stop(Signal::KILL);
    // `shared` is made from this machine's settings at each start.
    let mut tar = Command::new("tar");
    tar.args(["--exclude=./shared", "--numeric-owner", "-czf"]).arg(folder.join("data.tar.gz"));
    succeed(tar.arg(".").current_dir(server.path("data")));
}

async fn empty_tables(server: &Server) -> Vec<String> {
    let (mut database, mut empty) = (server.database().await, Vec::new());
    let all = sqlx::query_scalar::<_, String>(
        "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name",
    );
    for table in all.fetch_all(&mut database).await.unwrap() {
        let first = sqlx::query(sqlx::AssertSqlSafe(format!("SELECT 1 FROM {table}")));
        empty.extend(first.fetch_optional(&mut database).await.unwrap().is_none().then_some(table));
    }
    empty
}
