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
    for api in ["anthropic", "openai", "responses"] {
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
        assert!(retries[0]["retry_at"].as_i64() > run.get("").await["started_at"].as_i64());
        // Only Anthropic has counted the input by the time that a stream is cut.
        let charges = run.events("model_replied").await.as_array().unwrap().len();
        assert_eq!(charges, if api == "anthropic" { 3 } else { 2 });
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
    let change = async |update: Value| admin.put("/settings/model", update).await;
    assert_eq!(
        change(json!({"api": "openai", "url": url})).await.json()["current"]["has_key"],
        true
    );
    let elsewhere = format!("{url}/elsewhere");
    assert_has(
        change(json!({"api": "openai", "url": elsewhere})).await.error(400, "invalid_request"),
        "Enter the key",
    );
    assert_eq!(admin.get("/settings/model").await.json()["current"]["url"], url);
    assert_eq!(
        change(json!({"api": "openai", "url": elsewhere, "key": ""})).await.json()["current"]["has_key"],
        false
    );
}

#[tokio::test]
async fn a_billing_error_is_never_retried() {
    for (api, status, error) in [
        (
            "anthropic",
            429,
            json!({"type": "rate_limit_error", "message": "Limit", "details": {"error_code": "enforced_spend_limit_reached"}}),
        ),
        (
            "responses",
            429,
            json!({"type": "requests", "message": "Limit", "code": "project_spend_limit_exceeded"}),
        ),
        ("openai", 402, json!({"message": "Insufficient Balance"})),
    ] {
        let (_server, workspace, model) =
            agent(api, json!([{"status": status, "body": {"error": error}}])).await;
        assert_has(
            workspace.start(json!({"prompt": "Work"})).await.ends("failed").await,
            "Add credit",
        );
        assert_eq!(model.requests().await.len(), 1);
    }
}

#[tokio::test]
async fn an_empty_cut_or_refused_reply_is_no_success_and_the_thread_goes_on() {
    for (api, refusal) in
        [("anthropic", "refusal"), ("openai", "content_filter"), ("responses", "content_filter")]
    {
        let (_server, workspace, model) = agent(api, json!([])).await;
        let mut refused = shell("touch made");
        refused["stop"] = json!(refusal);
        let mut follows = Value::Null;
        for (replies, why) in [
            (vec![json!({"thinking": "Hm"}); 3], "empty reply"),
            (vec![json!({"thinking": "Hm", "text": "And", "too_long": true}); 3], "length limit"),
            (vec![refused], "declined"),
        ] {
            model.script(json!({"replies": replies})).await;
            let run = workspace.start(json!({"prompt": "Work", "follows": follows})).await;
            assert_has(run.ends("failed").await, why);
            follows = json!(run.id);
        }
        model.script(json!({"replies": [{}, {"text": "Done."}]})).await;
        workspace.run(json!({"prompt": "Once more", "follows": follows})).await;
        assert!(!workspace.has("made").await);
    }
}

#[tokio::test]
async fn anthropics_own_stop_reasons_are_each_acted_on() {
    let mut malformed = shell("touch made");
    malformed["stop"] = json!("schema_enforcement_failed");
    let script = json!([malformed, {"text": "Wait", "stop": "pause_turn"}, {"thinking": "Half", "stop": "model_context_window_exceeded"}, {"text": "Done."}]);
    let (_server, workspace, _model) = agent("anthropic", script).await;
    let run = workspace.run(json!({"prompt": "Work"})).await;
    assert_eq!(column(&run.events("compacted").await, "summary"), ["Summary of the work so far."]);
    assert!(!workspace.has("made").await);
}

#[tokio::test]
async fn refused_reasoning_and_pictures_do_not_end_a_thread() {
    let refusal = |message: &str| json!({"status": 400, "message": message});
    let mut look = call("read", json!({"path": "a.png"}));
    look["thinking"] = json!("Let me see");
    let script = json!([
        look,
        refusal("messages.1.content.0: Invalid `signature` in `thinking` block"),
        refusal("messages.2.content.0.image.source.base64: Could not process image"),
        {"text": "Done."},
    ]);
    let (_server, workspace, model) = agent("anthropic", script).await;
    workspace.write("a.png", PICTURE).await.ok();
    let run = workspace.run(json!({"prompt": "Look"})).await;
    let has = |request: &Value| {
        ["signature", "base64"].map(|part| request["messages"].to_string().contains(part))
    };
    assert_eq!(
        model.requests().await[1..].iter().map(has).collect::<Vec<_>>(),
        [[true, true], [false, true], [false, false]]
    );
    assert_has(run.events("run_notice").await, "without the pictures");
}
