//! The agent loop and its tools.

use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn the_agent_uses_every_tool_in_each_dialect() {
    for api in ["anthropic", "openai", "responses"] {
        let script = json!([
            {"text": "Looking é─.", "calls": [
                {"name": "list", "arguments": {}},
                {"name": "read", "arguments": {"path": "src"}},
                {"name": "read", "arguments": {"path": "/workspace/src/sum.sh"}},
                {"name": "search", "arguments": {"pattern": "2 - 3"}},
            ]},
            call("edit", json!({"path": "src/sum.sh", "old_text": "-", "new_text": "+"})),
            call("write", json!({"path": "docs/notes.md", "content": "Fixed."})),
            call("execute", json!({"command": "sh", "args": ["src/sum.sh"], "mode": "exec"})),
            {"text": "It prints 5."},
        ]);
        let (_server, workspace, model) = agent(api, script).await;
        workspace
            .sh("mkdir src; echo 'echo sum=$((2 - 3))' > src/sum.sh; echo 'Use tabs.' > AGENTS.md")
            .await;
        let run = workspace.run(json!({"prompt": "Fix the sum"})).await;

        assert_has(&model.requests().await[0], "Use tabs.");
        for result in [
            "AGENTS.md\\nsrc/",
            "It holds:\\nsum.sh",
            "src/sum.sh:1:echo",
            "Replaced 1 occurrence",
            "sum=5",
        ] {
            assert_has(model.last_heard().await, result);
        }
        assert_eq!(
            column(&run.events("model_text").await, "text").concat(),
            "Looking é─.It prints 5."
        );
        let receipt = run.get("/receipt").await;
        assert_eq!(column(&receipt["files"], "path"), ["docs/notes.md", "src/sum.sh"]);
        assert_eq!(receipt["commands"], json!([{"command": "sh src/sum.sh", "exit_code": 0}]));
        assert_eq!((&receipt["turns"], &receipt["model"]), (&json!(5), &json!("scripted")));
        let sent: usize = model
            .requests()
            .await
            .iter()
            .map(|body| body.to_string().encode_utf16().count().div_ceil(4))
            .sum();
        assert_eq!(receipt["tokens"]["input"], sent);
        assert_eq!(workspace.authors().await, ["user", "agent", "agent"]);
    }
}

#[tokio::test]
async fn a_mistaken_call_goes_back_to_the_model() {
    let script = json!([
        {"calls": [
            {"name": "fly", "arguments": {}},
            {"name": "read", "arguments": "{\"path\": "},
            {"name": "write", "arguments": {"path": "../etc/passwd", "content": ""}},
            {"name": "edit", "arguments": {"path": "none", "old_text": "a", "new_text": "b"}},
            {"name": "search", "arguments": {"pattern": "("}},
            {"name": "execute", "arguments": {"command": "sleep 600", "timeout_ms": 50}},
        ]},
        {"too_long": true, "calls": [{"name": "write", "arguments": {"path": "half", "content": "cut sh"}}]},
        {"text": "Sorry."},
    ]);
    let (_server, workspace, model) = agent("anthropic", script).await;
    workspace.run(json!({"prompt": "Try"})).await;
    let heard = model.last_heard().await;
    for advice in [
        "no such tool",
        "arguments are not valid",
        "leaves the workspace",
        "No such file",
        "pattern is not valid",
        "time limit",
        "was not made",
    ] {
        assert_has(&heard, advice);
    }
    assert!(!workspace.has("half").await);
}

#[tokio::test]
async fn a_run_stops_at_its_budget_and_a_follow_up_remembers_it() {
    let script = json!([shell("echo one > a"), shell("echo two > a"), shell("echo three > b"), {"text": "Done."}]);
    let (_server, workspace, model) = agent("openai", script).await;
    let first = workspace.start(json!({"prompt": "Count upwards", "max_turns": 2})).await;
    assert_has(first.ends("failed").await, "budget of 2 turns");
    assert_eq!(workspace.read("a").await, "two\n");
    first.post("/undo").await.ok();
    let second =
        workspace.start(json!({"prompt": "Go on", "follows": first.id, "max_tokens": 10})).await;
    assert_has(second.ends("failed").await, "budget of 10 tokens");
    for remembered in ["Count upwards", "echo two > a", "undid its changes", "Go on"] {
        assert_has(model.last_heard().await, remembered);
    }
}

#[tokio::test]
async fn a_command_needs_no_model_but_a_prompt_points_to_settings() {
    let (_server, workspace) = workspace().await;
    assert_has(
        workspace.post("/runs", json!({"prompt": "Hello"})).await.error(409, "no_model"),
        "Settings",
    );
    workspace.post("/runs", json!({})).await.error(400, "invalid_request");
    let run = workspace.start(json!({"command": "echo out; touch a; exit 2"})).await;
    assert_has(run.ends("failed").await, "status 2");
    assert_eq!(column(&run.events("tool_output").await, "text").concat(), "out\n");
    run.post("/undo").await.ok();
    assert!(!workspace.has("a").await);
}

#[tokio::test]
async fn runs_queue_in_order_and_cancel_ends_the_whole_process_tree() {
    let (_server, workspace) = workspace().await;
    let first =
        workspace.start(json!({"command": "(setsid sleep 601 &); touch began; sleep 602"})).await;
    let mut queued = Vec::new();
    for number in 1..=3 {
        queued.push(workspace.start(json!({"command": format!("echo {number} >> order")})).await);
    }
    workspace.wait_for_file("began").await;
    assert_eq!(queued[0].get("").await["status"], "queued");
    queued[1].post("/cancel").await.ok();
    first.post("/cancel").await.ok();
    queued[2].ends("succeeded").await;
    assert_eq!(workspace.read("order").await, "1\n3\n");
    assert!(!workspace.sh("cat /proc/*/comm").await.contains("sleep"));
}

#[tokio::test]
async fn agents_in_different_workspaces_work_side_by_side_up_to_the_limit() {
    let replies = vec![shell("touch began; sleep 600"); 3];
    let (_server, first, _model, _) =
        supervised(replies, &[("CHOIR_MAX_AGENTS", "2".into())]).await;
    let second = first.client.workspace_from(json!({})).await;
    let third = first.client.workspace_from(json!({})).await;
    let mut runs = Vec::new();
    for workspace in [&first, &second] {
        runs.push(workspace.start(json!({"prompt": "Work"})).await);
        workspace.wait_for_file("began").await;
    }
    third.run(json!({"command": "true"})).await;
    let late = third.start(json!({"prompt": "Work"})).await;
    third.sh("true").await;
    assert_eq!(late.get("").await["status"], "queued");
    runs[0].post("/cancel").await.ok();
    third.wait_for_file("began").await;
    assert_eq!(runs[1].get("").await["status"], "running");
}

#[tokio::test]
async fn a_run_that_the_server_stops_under_is_interrupted_and_can_be_undone() {
    for signal in [Signal::TERM, Signal::KILL] {
        let (mut server, workspace, _model) =
            agent("openai", json!([shell("touch a; sleep 600")])).await;
        let run = workspace.start(json!({"prompt": "Work"})).await;
        workspace.wait_for_file("a").await;
        server.stop(signal);
        server.serve();
        assert_has(run.ends("interrupted").await, "server stopped");
        assert_eq!(column(&run.post("/undo").await.json()["files"], "path"), ["a"]);
    }
}
