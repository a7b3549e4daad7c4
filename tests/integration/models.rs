//! Model calls that fail, and the key.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn a_wrong_key_is_named_as_the_cause_and_is_not_repeated() {
    let model = ModelServer::start(json!([])).await;
    let mut settings = model.settings("openai");
    settings.push(("CHOIR_MODEL_KEY", "sk-wrong-key".into()));
    let server = Server::start(&settings);
    let workspace = server.user("first").workspace().await;
    let error = workspace.start(json!({"prompt": "Hello"})).await.ends("failed").await;
    assert_has(&error, "key was refused. Check it in Settings");
    assert!(!(error + &server.log()).contains("sk-wrong-key"));
    assert_eq!(model.requests().await.len(), 1);
}

#[tokio::test]
async fn a_cut_stream_and_a_busy_server_are_retried_and_nothing_runs_twice() {
    for api in ["anthropic", "openai"] {
        let mut cut = shell("echo lost >> a");
        (cut["text"], cut["cut"]) = (json!("Half a thought"), json!(true));
        let busy = |status| json!({"status": status, "headers": {"retry-after": "0"}});
        let (_server, workspace, _model) = agent(
            api,
            json!([cut, busy(429), busy(529), shell("echo once >> a"), {"text": "Done."}]),
        )
        .await;
        let run = workspace.run(json!({"prompt": "Work"})).await;
        let retries = run.events("model_retry").await;
        assert_has(&retries[0]["reason"], "cut off midway");
        assert_eq!((&retries[1]["wait_ms"], &retries[2]["wait_ms"]), (&json!(0), &json!(0)));
        assert_eq!(workspace.read("a").await, "once\n");
    }
}

#[tokio::test]
async fn a_stream_that_is_always_cut_fails_clearly_and_keeps_the_work_so_far() {
    let mut replies = vec![json!({"text": "Half", "cut": true}); 5];
    replies.insert(0, shell("touch kept"));
    let (_server, workspace, _model) = agent("openai", json!(replies)).await;
    let run = workspace.start(json!({"prompt": "Work"})).await;
    assert_has(
        run.ends("failed").await,
        "cut off midway, 5 times in a row. Check the model server",
    );
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["kept"]);
}

#[tokio::test]
async fn the_model_key_is_in_no_sandbox_event_or_log() {
    let look = "cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null | tr '\\0' '\\n'; grep -rsa sk-test /etc /tmp /workspace; echo looked";
    let quoting = json!({"status": 500, "message": format!("bad {MODEL_KEY}"), "headers": {"retry-after": "0"}});
    let (server, workspace, model) =
        agent("openai", json!([quoting, shell(look), {"text": "Done.", "hold": true}])).await;
    let run = workspace.start(json!({"prompt": "Look"})).await;
    run.wait_for("model_text").await;
    let of_process = |pid| {
        ["environ", "cmdline"]
            .map(|part| fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default())
            .concat()
    };
    let processes = String::from_utf8_lossy(
        &server.descendants().into_iter().flat_map(of_process).collect::<Vec<_>>(),
    )
    .into_owned();
    model.release().await;
    run.ends("succeeded").await;

    let events = workspace.client.events("").await.to_string();
    let settings = workspace.client.get("/settings/model").await.text();
    for (place, control) in [
        (processes, "internal\0brain"),
        (events, "HOME=/home/choir"),
        (server.log(), "/runs"),
        (settings, "scripted"),
    ] {
        assert_has(&place, control);
        assert!(!place.contains(MODEL_KEY), "{place}");
    }
}

#[tokio::test]
async fn a_users_own_key_is_sealed_and_never_follows_a_new_url() {
    let model = ModelServer::start(json!([{"text": "Hello."}])).await;
    let mut server = Server::start(&[]);
    server.cli(&["user", "add", "admin", "--admin"]);
    let (admin, url) = (server.token("admin", "control"), model.url_for("openai"));
    let own = json!({"api": "openai", "url": url, "model": "own-model", "key": MODEL_KEY});
    assert_has(
        server
            .user("member")
            .put("/settings/model", own.clone())
            .await
            .error(400, "invalid_request"),
        "Only an admin",
    );
    admin.put("/settings/model", own).await.ok();
    server.crash_and_restart();
    admin.workspace().await.run(json!({"prompt": "Hello"})).await;

    let stored = ["data/choir.db", "data/choir.db-wal"]
        .map(|file| fs::read(server.path(file)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("own-model") && !stored.contains(MODEL_KEY));
    for (url, has_key) in [(url.clone(), true), (format!("{url}/elsewhere"), false)] {
        assert_eq!(
            admin.put("/settings/model", json!({"api": "openai", "url": url})).await.json()["current"]
                ["has_key"],
            has_key
        );
    }
}
