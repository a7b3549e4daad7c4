//! `choir daemon` at work: pi, its commits, and the stream.

use crate::support::*;

fn bash(line: &str) -> Value {
    call("bash", json!({"command": line}))
}

async fn init(daemon: &Daemon, checkpointing: Value) {
    let repos = json!([{"id": "app", "source": daemon.repository("tides"), "path": "app"}]);
    daemon
        .post("/init", json!({"workspace": {"repos": repos}, "gitCheckpoint": checkpointing}))
        .await
        .ok();
}

#[tokio::test]
async fn pi_fixes_a_fault_by_the_commands_in_the_docs() {
    let replies = json!([call("read", json!({"path": "app/tides.js"})), bash("cd app; sed -i s/floor/ceil/ tides.js; node test.js"), {"text": "It rounds up now."}]);
    let daemon = Daemon::start(replies, &[]).await;
    let commands = include_str!("../../docs/daemon.md")
        .split("```bash\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let (origin, source) = (&daemon.client.origin, daemon.repository("tides"));
    daemon.sh(&format!("exec > said 2>&1; no_proxy='*' DAEMON={origin} SECRET={JWT_SECRET} MODEL_KEY={MODEL_KEY} REPOSITORY={source}; export no_proxy\n{commands}"));
    assert_has(daemon.sh("cat said"), "It rounds up now.");
    assert_has(daemon.model.last_heard().await, "Math.floor");

    let commit = daemon.wait_for("checkpoint_commit", 1).await.remove(0);
    assert_eq!(
        (&commit["repoId"], &commit["branch"], &commit["pushed"]),
        (&json!("app"), &json!("agent/fix"), &json!(true))
    );
    let pushed = daemon.sh("git clone -q -b agent/fix tides.git check; cd check; node test.js; git log -1 --format='%H %an <%ae> %s'");
    assert_eq!(
        pushed,
        format!(
            "{} sandbox-daemon <sandbox-daemon@local> checkpoint turn {}\n",
            commit["commitSha"].as_str().unwrap(),
            commit["turn"]
        )
    );
}

#[tokio::test]
async fn commits_use_the_template_and_their_failures_are_told() {
    let daemon = Daemon::start(json!([bash("touch app/one"), {"text": "Done."}]), &[]).await;
    daemon.post("/credentials", json!({"version": "1", "llm": {"openaiApiKey": MODEL_KEY}, "github": {"token": "ghp_unused", "username": "bot", "email": "bot@example.com"}})).await.ok();
    init(&daemon, json!({"mode": "per-turn", "commitMessageTemplate": "-{repoId} {turn} {other}", "push": true, "remote": "nowhere"})).await;
    daemon.post("/prompt", json!({"message": "Touch"})).await.ok();
    assert_eq!(daemon.wait_for("daemon_error", 1).await[0]["error"], "push_failed");
    daemon.wait_for("agent_settled", 1).await;
    let commits = daemon.events("checkpoint_commit").await;
    assert_eq!(
        (commits.len(), &commits[0]["pushed"], &commits[0]["branch"]),
        (1, &json!(false), &json!("main"))
    );
    assert_eq!(daemon.sh("git -C work/app log -1 --format='%an %s'"), "bot -app 1 {other}\n");

    daemon
        .model
        .script(json!({"replies": [bash("touch app/two app/.git/index.lock"), {"text": "Done."}]}))
        .await;
    daemon.post("/prompt", json!({"message": "Again"})).await.ok();
    assert_eq!(daemon.wait_for("daemon_error", 2).await[1]["error"], "checkpoint_failed");
}

#[tokio::test]
async fn credentials_reach_pi_and_never_the_stream_or_the_log() {
    let daemon = Daemon::start(json!([bash("env | tee seen"), {"text": format!("The key is {MODEL_KEY}, you know.")}, bash("env > later"), {"text": "Done."}]), &[]).await;
    let given = json!({"version": "1", "llm": {"openaiApiKey": format!(" {MODEL_KEY}\n"), "anthropicApiKey": " "}, "extra": {"env": {"DEPLOY": "deploy-4c1e90"}}});
    daemon.post("/credentials", given).await.ok();
    daemon.post("/prompt", json!({"message": "Show deploy-4c1e90"})).await.ok();
    daemon.wait_for("agent_settled", 1).await;
    let (seen, stream) = (
        daemon.sh("cat work/seen"),
        daemon.client.page("/stream").await.text() + &daemon.sh("cat log"),
    );
    assert!(
        seen.contains("DEPLOY=deploy-4c1e90\n")
            && !seen.contains("ANTHROPIC_API_KEY")
            && !seen.contains(JWT_SECRET),
        "{seen}"
    );
    assert!(
        stream.contains("DEPLOY=[redacted]")
            && !stream.contains(MODEL_KEY)
            && !stream.contains("deploy-4c1e90")
    );
    let pieces = column(
        &daemon.events("message_update").await.into(),
        "payload/assistantMessageEvent/delta",
    )
    .concat();
    assert_has(pieces, "The key is [redacted], you know.");

    daemon.give_key().await;
    daemon.post("/prompt", json!({"message": "Again"})).await.ok();
    daemon.wait_for("agent_settled", 2).await;
    assert!(!daemon.sh("cat work/later").contains("DEPLOY"));
}

#[tokio::test]
async fn a_prompt_during_a_run_steers_or_is_refused_and_abort_stops_it() {
    let mut held = bash("true");
    held["hold"] = json!(true);
    let daemon = Daemon::start(json!([held, {"text": "Thinking", "hold": true}]), &[]).await;
    daemon.give_key().await;
    daemon.post("/prompt", json!({"message": "Begin"})).await.ok();
    daemon.wait_for("turn_start", 1).await;
    let refused = daemon.post("/prompt", json!({"message": "Rudely"})).await;
    assert_eq!(daemon.wait_for("daemon_error", 1).await[0]["error"], "prompt_rejected");
    assert!(
        refused.status == 500
            && refused.text().contains(r#""success":false"#)
            && refused.text().contains("provider_error")
    );
    daemon.post("/prompt", json!({"message": "Go north", "streamingBehavior": "steer"})).await.ok();
    daemon.model.release().await;
    eventually("the model is steered", async || {
        (daemon.model.requests().await.len() == 2).then_some(())
    })
    .await;
    assert_has(daemon.model.last_heard().await, "Go north");
    daemon.post("/prompt", json!({"message": "Later", "streamingBehavior": "followUp"})).await.ok();
    daemon.post("/abort", json!({})).await.ok();
    assert_eq!(daemon.wait_for("agent_settled", 1).await[0]["payload"]["aborted"], true);
    assert_eq!(daemon.model.requests().await.len(), 2);
}

#[tokio::test]
async fn a_hundred_subscribers_that_join_in_mid_burst_see_the_same_events() {
    let mut daemon = Daemon::start(json!([{"text": "high water ".repeat(800), "hold": true}, {"text": "low water ".repeat(800)}]), &[]).await;
    daemon.give_key().await;
    daemon.post("/prompt", json!({"message": "Tides"})).await.ok();
    daemon.post("/prompt", json!({"message": "More", "streamingBehavior": "followUp"})).await.ok();
    let mut streams = Vec::new();
    for cursor in 0..100 {
        let joined = daemon
            .client
            .request(Method::GET, &format!("/stream?follow=true&cursor={cursor}"))
            .send()
            .await
            .unwrap();
        streams.push(tokio::spawn(joined.text()));
        if cursor == 50 {
            daemon.model.release().await;
        }
    }
    daemon.wait_for("agent_settled", 1).await;
    let backlog = frames_in(&daemon.client.page("/stream?cursor=oops").await.text());
    assert_eq!(
        frames_in(&daemon.client.with("last-event-id", "7").page("/stream").await.text()),
        backlog[7..]
    );
    daemon.post("/shutdown", json!({})).await.ok();
    let texts = futures::future::try_join_all(streams).await.unwrap();
    let all = frames_in(texts[0].as_ref().unwrap());
    assert!(
        all.len() > 500
            && all.starts_with(&backlog)
            && all.iter().zip(1..).all(|(frame, cursor)| frame["cursor"] == cursor)
    );
    assert_eq!(all.last().unwrap()["event"]["type"], "sandbox_terminated");
    let events = |text: &str| {
        text.split("\n\n")
            .filter(|frame| !frame.contains("event: heartbeat"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let first = events(texts[0].as_ref().unwrap());
    for (cursor, text) in texts.iter().enumerate() {
        assert!(events(text.as_ref().unwrap()) == first[cursor..], "from {cursor}");
    }
    assert!(daemon.process.wait().unwrap().success());
}

#[tokio::test]
async fn a_quiet_stream_has_a_heartbeat() {
    let daemon = Daemon::start(json!([]), &[]).await;
    daemon.give_key().await;
    let mut stream =
        daemon.client.request(Method::GET, "/stream?follow=1&cursor=1").send().await.unwrap();
    assert_eq!(
        stream.chunk().await.unwrap().unwrap(),
        "event: heartbeat\ndata: {\"cursor\":1}\n\n"
    );
}

#[tokio::test]
async fn an_agent_that_misbehaves_is_reported_with_its_last_output_and_its_edits_are_committed() {
    let missing = Daemon::start(json!([]), &[("PI_COMMAND", "no-such-pi")]).await;
    assert_has(missing.post("/prompt", json!({"message": "Go"})).await.text(), "npm install -g");
    let cases = [
        ("echo junk; echo oops >&2; exit 3", "agent_exited", "exit status: 3"),
        ("echo oops >&2; head -c 40M /dev/zero; sleep 600", "agent_exited", "over 32 MiB"),
        ("echo oops >&2; sleep 600", "agent_hung", "did not answer"),
    ];
    futures::future::join_all(cases.map(async |(line, error, part)| {
        let arguments = json!(["-c", format!("read -r; touch app/edited; {line}")]).to_string();
        let daemon =
            Daemon::start(json!([]), &[("PI_COMMAND", "bash"), ("PI_ARGS", &arguments)]).await;
        init(&daemon, json!({"mode": "per-turn"})).await;
        daemon.post("/prompt", json!({"message": "Go"})).await;
        if error == "agent_hung" {
            daemon.post("/abort", json!({})).await.ok();
        }
        daemon.wait_for("checkpoint_commit", 1).await;
        let told = daemon
            .events("daemon_error")
            .await
            .into_iter()
            .find(|event| event["error"] == error)
            .unwrap();
        [part, "oops"].into_iter().for_each(|part| assert_has(&told["detail"], part));
        assert_eq!(descendants_of(daemon.process.id() as i32).len(), 0);
    }))
    .await;
}
