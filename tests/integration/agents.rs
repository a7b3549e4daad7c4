//! pi and ACP agents in the sandbox: installing, judging and ending them, and their sign-ins.

use crate::support::*;

/// With a Node that is new enough for pi, and npm allowed.
pub fn for_agents() -> Vec<(&'static str, String)> {
    let path = [std::env::var("AGENT_NODE_FOLDER").ok(), std::env::var("PATH").ok()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":");
    vec![("PATH", path), ("CHOIR_DEFAULT_ALLOW", "npm".into())]
}

pub async fn declare(workspace: &Workspace, command: &str) -> Value {
    workspace
        .write("choir.toml", format!("[agents.mine]\ncommand = {}", json!(command)))
        .await
        .ok();
    json!({"prompt": "Go", "agent": "mine"})
}

#[tokio::test]
async fn pi_is_installed_judged_steered_verified_and_checkpointed_by_turn() {
    let bash = |line: &str| call("bash", json!({"command": line}));
    let replies = vec![
        call("write", json!({"path": "answer", "content": "41"})),
        bash("env > seen; dd if=/dev/zero of=/dev/sda"),
        bash("env > seen; git push"),
        json!({"text": "It is 41."}),
        call("edit", json!({"path": "answer", "edits": [{"oldText": "41", "newText": "42"}]})),
    ];
    let (_server, workspace, model, _) = supervised(replies, &for_agents()).await;
    workspace
        .write(
            "choir.toml",
            "verifiers.tests.command = 'grep 42 answer || { echo not-42; false; }'",
        )
        .await
        .ok();
    let run = workspace.start(json!({"prompt": "Work it out", "agent": "pi"})).await;
    assert_eq!(workspace.client.question().await["subject"], "env > seen; git push");
    workspace
        .client
        .post(&format!("/runs/{}/steer", run.id), json!({"message": "Be brief"}))
        .await
        .ok();
    workspace.client.choose("once").await;
    run.ends("succeeded").await;

    assert_has(&model.requests().await[3]["messages"], "The policy refused this.");
    assert_has(&model.requests().await[3]["messages"], "Be brief");
    let (heard, receipt, seen) =
        (model.last_heard().await, run.get("/receipt").await, workspace.read("seen").await);
    ["It is 41.", "Be brief", "not-42"].into_iter().for_each(|part| assert_has(&heard, part));
    assert!(seen.contains("sk-placeholder") && !seen.contains(MODEL_KEY));
    assert!(!heard.contains("<earlier_prompt>"), "the retry did not resume the session");
    assert_eq!(column(&receipt["files"], "path"), ["answer", "seen"]);
    assert_has(&receipt["commands"][0]["command"], "npm install");
    assert_eq!(
        (
            &receipt["turns"],
            column(&receipt["denied"], "subject").len(),
            &receipt["commands"][1]["command"]
        ),
        (&json!(6), 1, &json!("env > seen; git push"))
    );
    assert!(receipt["tokens"]["input"].as_u64() > Some(0));
    assert_eq!(
        column(&workspace.items("/checkpoints").await, "label")[..3],
        [5, 3, 1].map(|turn| format!("Turn {turn}: Work it out"))
    );
    workspace
        .client
        .post(&format!("/runs/{}/steer", run.id), json!({"message": "Late"}))
        .await
        .error(409, "not_listening");

    let write = |path: &str, content: &str| json!({"name": "write", "arguments": {"path": path, "content": content}});
    let calls = json!([
        write("~/.bashrc", "true"),
        write("@.git/hooks/pre-commit", "true"),
        write("late.sh", "dd if=/dev/zero of=/dev/sda"),
        {"name": "bash", "arguments": {"command": "sh late.sh"}},
    ]);
    model.script(json!({"replies": [{"calls": calls}, {"text": "Stopped."}]})).await;
    let batch = workspace.start(json!({"prompt": "All at once", "agent": "pi"})).await;
    for path in ["/.bashrc", "write .git/hooks/pre-commit"] {
        assert_has(&workspace.client.choose("refuse").await["subject"], path);
    }
    batch.ends("succeeded").await;
    assert_has(model.last_heard().await, "The policy refused this.");

    model.script(json!({"replies": [{"status": 400, "message": "no such model"}]})).await;
    let follow_up = workspace.start(json!({"prompt": "And now?", "follows": run.id})).await;
    assert_has(follow_up.ends("failed").await, "pi did not finish.");
    assert_has(model.last_heard().await, "It is 41.");
    assert_eq!(follow_up.get("/receipt").await["commands"], json!([]));
}

#[tokio::test]
async fn an_approved_push_is_not_asked_about_twice_and_clears_no_later_one() {
    let outside = Outside::start();
    let (_server, first, _model, _) = supervised(vec![], &[]).await;
    let workspace =
        first.client.workspace_from(json!({"clone_url": outside.repository("open").await})).await;
    let call = json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "git push"}});
    let options = json!([{"optionId": "yes", "kind": "allow_once"}]);
    let returned =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed"});
    let commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m";
    let script = format!(
        "read -r _; echo '{}'; read -r _; echo '{}'; read -r _; echo '{}'; read -r _
        {commit} Approved; git push >&2; echo '{}'
        until [ -e go ]; do sleep 0.05; done; {commit} Hidden; git push >&2",
        json!({"id": 1, "result": {"protocolVersion": 1}}),
        json!({"id": 2, "result": {"sessionId": "s"}}),
        json!({"id": "q", "method": "session/request_permission", "params": {"toolCall": call, "options": options}}),
        json!({"method": "session/update", "params": {"update": returned}}),
    );
    let run = workspace.start(declare(&workspace, &script).await).await;
    assert_eq!(workspace.client.choose("once").await["kind"], "action");
    eventually("the call returns", async || {
        run.get("/events").await.to_string().contains("tool_finished").then_some(())
    })
    .await;
    workspace.write("go", "").await.ok();
    assert_eq!(workspace.client.choose("refuse").await["kind"], "push");
    run.ends("failed").await;
    assert_eq!(outside.commits("open"), "Approved\nFirst\n");
}

#[tokio::test]
async fn an_agent_that_misbehaves_ends_its_run_with_its_last_output_and_its_edits_are_kept() {
    let (_server, workspace) = workspace().await;
    assert_has(
        workspace
            .post("/runs", json!({"prompt": "Go", "agent": "mine"}))
            .await
            .error(400, "invalid_request"),
        "pi, claude, codex, gemini",
    );
    workspace.post("/runs", json!({"prompt": "Go", "agent": "pi"})).await.error(409, "no_model");
    for (line, why, output) in [
        ("no-such-agent", "was not found", "no-such-agent: command not found"),
        ("echo junk; exit 3", "exited with status 3", "junk"),
        ("echo oops >&2; head -c 40M /dev/zero; sleep 600", "over 32 MiB", "oops"),
        (
            r#"echo '{"id": 1, "result": {"protocolVersion": 9}}'; sleep 600"#,
            "speaks version 9",
            "",
        ),
        (r#"echo '{"id": 1, "error": {"code": -32000}}'; sleep 600"#, "needs a sign-in", ""),
    ] {
        let run =
            workspace.start(declare(&workspace, &format!("date +%N > edited; {line}")).await).await;
        let error = run.ends("failed").await;
        [why, output].into_iter().for_each(|part| assert_has(&error, part));
        assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["edited"]);
        assert_eq!(workspace.try_sh("pgrep -x sleep").await["exit_code"], 1);
    }
    let run = workspace.start(declare(&workspace, "touch hung; sleep 600").await).await;
    workspace.wait_for_file("hung").await;
    assert_eq!(run.post("/cancel").await.json()["status"], "cancelled");
    assert_eq!(column(&run.get("/receipt").await["files"], "path"), ["hung"]);
}

#[tokio::test]
async fn an_agent_that_needs_a_newer_node_is_refused_before_the_run() {
    let (_server, workspace, _model) = agent("openai", json!([])).await;
    let install = async |program: &str, script: &str| {
        let file = format!("~/.local/bin/{program}");
        workspace
            .sh(&format!("mkdir -p ~/.local/bin; printf '{script}' > {file}; chmod +x {file}"))
            .await;
    };
    install("node", r"#!/bin/sh\necho v18.20.4").await;
    for (agent, needed) in
        [("pi", "22.19"), ("claude", "22.12"), ("codex", "20.0"), ("gemini", "20.0")]
    {
        let refused = workspace.post("/runs", json!({"prompt": "Go", "agent": agent})).await;
        let refusal = refused.error(400, "invalid_request");
        assert_has(
            &refusal,
            &format!("needs Node {needed} or later, and this workspace has 18.20.4."),
        );
        assert_has(&refusal, "npm install --global node@24");
    }
    assert_eq!(workspace.items("/runs").await, json!([]));

    install("gemini", r"#!/bin/sh\necho needs-no-node; exit 3").await;
    let own_build = workspace.start(json!({"prompt": "Go", "agent": "gemini"})).await;
    assert_has(own_build.ends("failed").await, "needs-no-node");
}

#[tokio::test]
async fn a_run_in_a_copy_says_that_the_sign_in_was_left_behind() {
    let (_server, workspace, _model) = agent("openai", json!([])).await;
    workspace.sh("mkdir ~/.codex; echo '{}' > ~/.codex/auth.json").await;
    let run = workspace.start(json!({"prompt": "Go", "agent": "codex", "in_copy": true})).await;
    assert_has(&run.wait_for("run_notice").await["text"], "Your sign-in to Codex is not here");
    run.post("/cancel").await.ok();
}

#[tokio::test]
async fn what_an_agent_left_running_is_ended_before_the_verifiers() {
    let (_server, workspace) = workspace().await;
    let script = format!(
        "sleep 600 & touch edited; read -r _; echo '{}'; read -r _; echo '{}'; read -r _; echo '{}'; wait",
        json!({"id": 1, "result": {"protocolVersion": 1}}),
        json!({"id": 2, "result": {"sessionId": "s"}}),
        json!({"id": 3, "result": {"stopReason": "end_turn"}}),
    );
    let declared = format!(
        "verifiers.alone.command = '! pgrep -x sleep'\nagents.mine.command = {}",
        json!(script)
    );
    workspace.write("choir.toml", declared).await.ok();
    let run = workspace.start(json!({"prompt": "Go", "agent": "mine"})).await;
    run.ends("succeeded").await;
    assert_eq!(column(&run.get("/receipt").await["checks"], "name"), ["alone"]);
}

#[tokio::test]
async fn the_built_in_agent_hears_a_note_with_its_next_result_or_after_its_last_reply() {
    let mut first = shell("true");
    first["hold"] = json!(true);
    let (_server, workspace, model) =
        agent("anthropic", json!([first, {"text": "Done.", "hold": true}, {"text": "That too."}]))
            .await;
    let run = workspace.start(json!({"prompt": "Begin"})).await;
    for (asked, message) in [(1, "Go north"), (2, "Then rest")] {
        eventually("the model is asked", async || {
            (model.requests().await.len() == asked).then_some(())
        })
        .await;
        workspace
            .client
            .post(&format!("/runs/{}/steer", run.id), json!({"message": message}))
            .await
            .ok();
        model.release().await;
    }
    run.ends("succeeded").await;
    assert_has(&model.requests().await[1]["messages"], r#""text":"Go north""#);
    assert_has(model.last_heard().await, "Then rest");
}

#[tokio::test]
async fn a_sign_in_made_in_the_terminal_outlives_a_restore_and_a_restart() {
    let outside = Outside::start();
    let (mut server, workspace, _model, _) =
        supervised(vec![], &[for_agents(), outside.settings()].concat()).await;
    workspace.set_rules(json!({"allowed_hosts": [outside.host()]})).await;
    let token = jwt("any", json!({"email": "first@example.com", "exp": 4_000_000_000_u64}))
        .replace("Bearer ", "");
    for (path, body) in [
        (
            "/api/accounts/deviceauth/usercode",
            json!({"device_auth_id": "1", "user_code": "WXYZ-1234", "interval": "1"}),
        ),
        (
            "/api/accounts/deviceauth/token",
            json!({"authorization_code": "a", "code_challenge": "b", "code_verifier": "c"}),
        ),
        ("/oauth/token", json!({"id_token": token, "access_token": token, "refresh_token": "r"})),
    ] {
        outside
            .publish(
                path,
                json!({"body": body.to_string(), "headers": {"content-type": "application/json"}}),
            )
            .await;
    }
    workspace.write("notes", "old").await.ok();
    let (before, (_, mut terminal)) = (workspace.checkpoint().await, workspace.terminal().await);
    terminal
        .keys(format!("codex login --device-auth --experimental_issuer {}\n", outside.url))
        .await;
    terminal.until("[Y/n]").await;
    terminal.keys("\n").await;
    for said in ["kept in this sandbox's home", "WXYZ-1234", "Successfully logged in"] {
        terminal.until(said).await;
    }
    workspace.restore(&before).await;
    server.crash_and_restart();
    let (_, mut terminal) = workspace.terminal().await;
    terminal.keys("codex login status\n").await;
    terminal.until("Logged in using ChatGPT").await;
}

#[tokio::test]
async fn claude_typed_in_the_terminal_is_installed_and_its_edit_is_in_history() {
    let write = call("Write", json!({"file_path": "/workspace/answer", "content": "42"}));
    let model = ModelServer::start(json!([write, {"text": "It is written."}])).await;
    model.script(json!({"replies": [], "asides": true})).await;
    let server = Server::start(&[model.settings("anthropic"), for_agents()].concat());
    let workspace = server.user("first").workspace().await;
    workspace.set_rules(json!({"profile": "unattended"})).await;
    let (_, mut terminal) = workspace.terminal().await;
    terminal.keys("claude -p Answer --permission-mode acceptEdits\n").await;
    terminal.until("[Y/n]").await;
    terminal.keys("\n").await;
    terminal.until("It is written.").await;
    workspace.checkpoint().await;
    assert_eq!(
        (workspace.read("answer").await, workspace.authors().await),
        ("42".into(), vec!["terminal".into()])
    );
}
