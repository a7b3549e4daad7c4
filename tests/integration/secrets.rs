//! No secret reaches a sandbox, a record or a log.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

fn files_under(folder: &Path, found: &mut Vec<u8>) {
    for entry in fs::read_dir(folder).unwrap().flatten() {
        match entry.file_type().unwrap().is_dir() {
            true => files_under(&entry.path(), found),
            false => found.extend(fs::read(entry.path()).unwrap_or_default()),
        }
    }
}

#[tokio::test]
async fn no_secret_of_any_kind_is_in_a_sandbox_an_event_a_log_or_the_database() {
    const LOOK: &str = "env; cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null | tr '\\0' '\\n'; git config --list; git remote -v
        find /etc /run/choir/shared /.cargo/ /workspace /tmp ~ -type f -size -2M -not -path '/etc/ssl/certs/*' -exec cat {} + | tr -d '\\0'; true";
    let (outside, home) = (Outside::start(), tempfile::tempdir().unwrap());
    let quoting = json!({"status": 500, "message": format!("bad {MODEL_KEY}"), "headers": {"retry-after": "0"}});
    let model = ModelServer::start(
        json!([quoting, shell("env; git fetch; npm ping"), {"text": "Done.", "hold": true}]),
    )
    .await;
    let with_login = |password: &str| outside.url.replace("://", &format!("://me:{password}@"));
    fs::write(
        home.path().join(".npmrc"),
        format!(
            "registry={}\n//x/:_authToken=npm-token-31d7\n",
            with_login("mirror-password-88a0")
        ),
    )
    .unwrap();
    fs::create_dir(home.path().join(".cargo")).unwrap();
    fs::write(home.path().join(".cargo/config.toml"), "[registry]\ntoken = 'cargo-token-0b6e'\n")
        .unwrap();
    let planted = [
        ("HOME", home.path().display().to_string()),
        ("HTTPS_PROXY", with_login("proxy-password-c41f")),
        ("CHOIR_MODEL_KEY", "sk-default-key-72be".into()),
        ("ANTHROPIC_API_KEY", "sk-ant-vendor-key-19fd".into()),
        ("SOME_SERVICE_TOKEN", "host-variable-6ac2".into()),
        ("CHOIR_DEFAULT_ALLOW", "npm".into()),
    ];
    let server =
        Server::start(&[&model.settings("openai"), &outside.settings(), &planted[..]].concat());

    let link = server.cli(&["user", "add", "first", "--admin"]);
    let mut key = Authenticator::new(server.anonymous());
    let joined = key.join(&link).await;
    let session = key.session(joined);
    let token = session.post("/tokens", json!({"name": "script", "scope": "control"})).await.json()
        ["token"]
        .take();
    session
        .put(
            "/settings/model",
            json!({"api": "openai", "url": model.url_for("openai"), "key": MODEL_KEY}),
        )
        .await
        .ok();
    let url = outside.repository("private").await;
    session.workspace_from(json!({"clone_url": url, "clone_token": GIT_TOKEN})).await;
    session
        .post(
            "/workspaces",
            json!({"name": "a", "clone_url": url, "clone_token": "wrong-token-e3d9"}),
        )
        .await
        .error(422, "clone_failed");
    let workspace = session
        .workspace_from(json!({"clone_url": url.replace("://", &format!("://me:{GIT_TOKEN}@"))}))
        .await;
    let drive_password =
        workspace.post("/drive-passwords", json!({"name": "Laptop"})).await.json()["token"].take();
    Drive::new(&workspace, drive_password.as_str().unwrap()).ask("PUT", "a", "").await.ok();
    let _terminal = workspace.terminal().await;
    let run = workspace.start(json!({"prompt": "Look"})).await;
    run.wait_for("model_text").await;

    let of_process = |pid| {
        ["environ", "cmdline"]
            .map(|part| fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default())
            .concat()
    };
    let processes: Vec<u8> = server.descendants().into_iter().flat_map(of_process).collect();
    let inside = workspace.try_sh(LOOK).await;
    assert_eq!(inside["truncated"], false);
    model.release().await;
    run.ends("succeeded").await;
    workspace.post("/snapshots", json!({})).await.ok();
    let mut data = Vec::new();
    files_under(&server.path("data"), &mut data);

    let site = fs::read_to_string(outside.folder.path().join("site.pem")).unwrap();
    let mut secrets = [
        MODEL_KEY,
        GIT_TOKEN,
        "npm-token-31d7",
        "mirror-password-88a0",
        "cargo-token-0b6e",
        "proxy-password-c41f",
        "sk-default-key-72be",
        "sk-ant-vendor-key-19fd",
        "host-variable-6ac2",
        "wrong-token-e3d9",
    ]
    .map(String::from)
    .to_vec();
    secrets.extend([
        token.as_str().unwrap().into(),
        drive_password.as_str().unwrap().into(),
        link.rsplit('#').next().unwrap().into(),
        session.headers["cookie"].to_str().unwrap().split_once('=').unwrap().1.into(),
        STANDARD.encode(format!("me:{GIT_TOKEN}")),
        site.split("BEGIN PRIVATE KEY-----\n").nth(1).unwrap().lines().nth(1).unwrap().into(),
        hex::encode(fs::read(server.path("data/secret.key")).unwrap()),
    ]);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    for (place, content, control) in [
        ("the sandbox", inside["stdout"].as_str().unwrap().into(), "OPENAI_API_KEY=sk-placeholder"),
        ("the sandbox's files", inside["stdout"].as_str().unwrap().into(), "BEGIN CERTIFICATE"),
        ("its processes, seen from the host", text(&processes), "internal\0brain"),
        ("the events", session.events("").await.to_string(), "PONG"),
        ("the audit log", session.get("/audit/export").await.text(), "private.git"),
        ("what the model heard", json!(model.requests().await).to_string(), "NPM_CONFIG_REGISTRY"),
        ("the log", server.log(), "/runs"),
        ("the data folder", text(&data), "private.git"),
    ] {
        assert!(content.contains(control), "{control:?} is not in {place}");
        for secret in &secrets {
            assert!(!content.contains(secret), "{secret} is in {place}");
        }
    }
}
