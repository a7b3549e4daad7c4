//! Who may call `choir daemon`, and what it refuses to be told.

use crate::support::*;

const FAR: u64 = 4_000_000_000;

async fn outcome(client: &Client, method: Method, route: &str, body: &str) -> (u16, String) {
    let reply = Reply::of(client.request(method, route).body(body.to_owned())).await;
    (
        reply.status,
        serde_json::from_slice::<Value>(&reply.body).unwrap_or_default()["error"]
            .as_str()
            .unwrap_or_default()
            .into(),
    )
}

#[tokio::test]
async fn a_token_is_checked_for_signature_expiry_issuer_and_scope() {
    let daemon = Daemon::start(json!([]), &[("JWT_ISSUER", "core")]).await;
    let (stranger, now) = (Client::new(daemon.client.origin.clone()), choir_base::now_ms() / 1000);
    let claims = |scope: &str| json!({"sub": "a", "scope": scope, "exp": FAR, "iss": "core"});
    let changed = |name: &str, value: Value| {
        let mut all = claims("control");
        all[name] = value;
        all.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        jwt(JWT_SECRET, all)
    };
    let unsigned = format!(
        "Bearer eyJhbGciOiJub25lIn0.{}.",
        changed("sub", json!("a")).split('.').nth(1).unwrap()
    );
    assert_eq!(outcome(&stranger, Method::GET, "/health", "").await, (401, "missing_auth".into()));
    let changes = [
        ("exp", json!(now)),
        ("exp", Value::Null),
        ("iss", json!("other")),
        ("iss", Value::Null),
        ("sub", Value::Null),
        ("scope", json!("root")),
    ];
    for token in changes.map(|(name, value)| changed(name, value)).into_iter().chain([
        jwt("another secret", claims("control")),
        unsigned,
        "Bearer x".into(),
    ]) {
        assert_eq!(
            outcome(&stranger.with("authorization", &token), Method::GET, "/stream", "").await,
            (401, "invalid_auth".into()),
            "{token}"
        );
    }
    for (scope, open) in [("control", 6), ("admin", 6), ("user", 4), ("observer", 2)] {
        let client = stranger.with("authorization", &jwt(JWT_SECRET, claims(scope)));
        for (place, route) in ["/health", "/stream", "/abort", "/prompt", "/init", "/credentials"]
            .into_iter()
            .enumerate()
        {
            let (_, error) =
                outcome(&client, if place < 2 { Method::GET } else { Method::POST }, route, "")
                    .await;
            assert_eq!(error == "insufficient_scope", place >= open, "{scope} {route}");
        }
    }
    let brief =
        stranger.with("authorization", &changed("exp", json!(choir_base::now_ms() / 1000 + 3)));
    assert_eq!(brief.page("/stream?follow=1").await.ok().text(), "");
}

#[tokio::test]
async fn with_no_secret_it_serves_only_programs_on_loopback_and_allowed_pages() {
    let daemon = Daemon::start(json!([]), &[("JWT_SECRET", "")]).await;
    let local = Client::new(daemon.client.origin.clone());
    local.page("/health").await.ok();
    let page = local.with("origin", "http://app.example");
    for caller in [&page, &local.with("host", "rebound.example")] {
        assert_eq!(outcome(caller, Method::POST, "/abort", "").await, (403, "wrong_origin".into()));
    }
    daemon
        .post(
            "/init",
            json!({"workspace": {"repos": []}, "cors": {"allowedOrigins": ["http://app.example"]}}),
        )
        .await
        .ok();
    for (method, status) in [(Method::OPTIONS, 204), (Method::POST, 200)] {
        let reply = Reply::of(page.request(method, "/abort")).await;
        assert_eq!(
            (reply.status, reply.header("access-control-allow-origin")),
            (status, "http://app.example")
        );
    }
    for (variables, part) in [
        (&[("JWT_SECRET", ""), ("HOST", "0.0.0.0")][..], "Set SANDBOX_DAEMON_JWT_SECRET"),
        (&[("JWT_ENABLED", "false"), ("HOST", "0.0.0.0")], "listen on 127.0.0.1"),
        (&[("JWT_SECRET", ""), ("JWT_ENABLED", "true")], "so set SANDBOX_DAEMON_JWT_SECRET"),
        (&[("AGENT_MODE", "mock")], "no mock mode"),
        (&[("PI_ARGS", "[1]")], "JSON array of strings"),
    ] {
        assert_has(
            text_of(&daemon_command(daemon.folder.path(), variables).output().unwrap()),
            part,
        );
    }
}

#[tokio::test]
async fn a_bad_body_is_a_clear_400() {
    let daemon = Daemon::start(json!([]), &[]).await;
    for (route, body, error) in [
        ("/credentials", "{", "invalid_json"),
        ("/credentials", "{}", "invalid_credentials_payload"),
        (
            "/credentials",
            r#"{"version": "1", "extra": {"env": {"A=B": "c"}}}"#,
            "invalid_credentials_payload",
        ),
        ("/init", &"[".repeat(100_000), "invalid_json"),
        ("/init", r#"{"workspace": {"repos": [{"id": "a"}]}}"#, "invalid_init_payload"),
        (
            "/init",
            r#"{"workspace": {"repos": []}, "gitCheckpoint": {"mode": "mock"}}"#,
            "invalid_init_payload",
        ),
        (
            "/init",
            r#"{"workspace": {"repos": []}, "agent": {"mode": "mock"}}"#,
            "invalid_init_payload",
        ),
        (
            "/init",
            r#"{"workspace": {"repos": []}, "gitCheckpoint": {"mode": "per-turn", "remote": "--exec=x"}}"#,
            "invalid_init_payload",
        ),
        ("/prompt", "{", "invalid_prompt_payload"),
        ("/prompt", r#"{"message": "a", "streamingBehavior": "now"}"#, "invalid_prompt_payload"),
    ] {
        assert_eq!(
            outcome(&daemon.client, Method::POST, route, body).await,
            (400, error.into()),
            "{body:.80}"
        );
    }
    assert!(
        !daemon
            .post("/credentials", json!({"version": "1", "llm": MODEL_KEY}))
            .await
            .text()
            .contains(MODEL_KEY)
    );
    assert_eq!(
        Reply::of(daemon.client.request(Method::POST, "/abort").body("{")).await.json(),
        json!({"success": true, "command": "abort"})
    );
}

#[tokio::test]
async fn init_clones_inside_the_root_alone() {
    let daemon = Daemon::start(json!([]), &[]).await;
    let source = daemon.repository("tides");
    daemon.sh("mkdir outside work/full; touch work/full/a; ln -s ../outside work/link; git -C tides.git branch other");
    let init = async |source: &str, path: &str| {
        daemon.post("/init", json!({"workspace": {"repos": [{"id": "app", "source": source, "path": path, "branch": "other"}]}})).await
    };
    for (source, path, part) in [
        (source.as_str(), "../outside/a", "outside the workspace root"),
        (&source, "link/a", "outside the workspace root"),
        (&source, "new/../link/a", "outside the workspace root"),
        (&source, "full", "not a git repository"),
        ("--upload-pack=touch ../outside/ran", "a", "git failed"),
    ] {
        let reply = init(source, path).await;
        assert_eq!(reply.status, 500);
        [part, r#""repoId":"app""#, "repo_clone_error"]
            .into_iter()
            .for_each(|part| assert_has(reply.text(), part));
    }
    assert_eq!(
        (daemon.sh("ls outside").as_str(), daemon.events("repo_clone_error").await.len()),
        ("", 5)
    );
    for _ in 0..2 {
        assert_eq!(
            init(&source, "deep/app").await.json()["workspace"]["repos"],
            json!([{"id": "app", "path": "deep/app", "currentBranch": "other"}])
        );
    }
    assert_eq!(daemon.events("repo_cloned").await.len(), 1);
}
