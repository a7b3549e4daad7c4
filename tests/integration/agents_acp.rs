//! Threads with a scripted ACP agent, for what Gemini does and what no real agent does on cue.

use crate::agents::declare;
use crate::agents_support::{PICTURE, events, follow, notices, said, steer_with_picture};
use crate::support::*;

const COMMAND: &str = "node ~/agent.mjs";

async fn scripted() -> (Server, Workspace) {
    let server = Server::start(&[]);
    let workspace = server.admin("first").await.0.workspace().await;
    workspace.write("agent.mjs", include_str!("../stand-ins/acp-agent.mjs")).await.ok();
    workspace.sh("mv agent.mjs ~").await;
    declare(&workspace, COMMAND).await;
    (server, workspace)
}

fn prompt(text: &str) -> Value {
    json!({"prompt": text, "agent": "mine"})
}

/// The blocks of its latest prompt.
async fn heard(workspace: &Workspace) -> Value {
    workspace.sh("tail -n 1 ~/heard").await.parse().unwrap()
}

#[tokio::test]
async fn a_follow_up_loads_the_session_or_else_starts_one_with_a_recap_and_says_so() {
    let (_server, workspace) = scripted().await;
    let first = workspace.run(prompt("Hello")).await;
    let mut last = follow(&workspace, &first, "Again").await;
    assert_eq!(said(&last, "model_text").await, "Reply 2.");
    assert_eq!(heard(&workspace).await[0]["text"], "Again");
    assert_eq!([notices(&first).await, notices(&last).await], ["", ""]);

    for loss in ["rm -r ~/sessions", "truncate -s 0 ~/sessions/*"] {
        workspace.sh(loss).await;
        last = follow(&workspace, &last, "/tmp is full").await;
        assert_has(notices(&last).await, "starts a new one with a recap");
        let text = heard(&workspace).await[0]["text"].as_str().unwrap().to_owned();
        assert!(text.contains("Hello") && text.contains("Reply 2.") && text.ends_with("is full"));
        last = follow(&workspace, &last, "Go on").await;
        assert_eq!(said(&last, "model_text").await, "Reply 2.");
    }

    // A command goes alone, so the recap is still owed after it.
    workspace.sh("rm -r ~/sessions").await;
    last = follow(&workspace, &last, "/about").await;
    assert_eq!(heard(&workspace).await[0]["text"], "/about");
    follow(&workspace, &last, "And now?").await;
    assert_has(heard(&workspace).await, "Hello");
}

#[tokio::test]
async fn a_verifiers_retry_loads_the_session_or_else_recaps_the_attempt() {
    let (_server, workspace) = scripted().await;
    for (argument, reply, has_recap) in [("", "Reply 2.", false), ("forgetful", "Reply 1.", true)] {
        let declared = format!(
            "agents.mine.command = 'date +%N > edited; {COMMAND} {argument}'
            verifiers.twice.command = 'grep -c . ~/heard | grep -q 2 || {{ echo only-once; false; }}'"
        );
        workspace.write("choir.toml", declared).await.ok();
        workspace.sh("rm -f ~/heard").await;
        let run = workspace.run(prompt("The task")).await;
        assert_eq!(said(&run, "model_text").await, format!("Reply 1.{reply}"));
        let retry = heard(&workspace).await.to_string();
        assert_has(&retry, "only-once");
        assert_eq!(["The task", "Reply 1."].map(|part| retry.contains(part)), [has_recap; 2]);
    }
}

#[tokio::test]
async fn an_agent_that_takes_no_steers_gets_them_next_with_their_pictures() {
    let (_server, workspace) = scripted().await;
    let run = workspace.start(prompt("wait")).await;
    workspace.sh("until [ -e ~/heard ]; do sleep 0.05; done").await;
    steer_with_picture(&workspace, &run, "Like this").await;
    workspace.sh("touch ~/go").await;
    run.ends("succeeded").await;
    let blocks = heard(&workspace).await;
    assert_has(&blocks[0]["text"], "Like this");
    assert_eq!(blocks[1], json!({"type": "image", "mimeType": "image/png", "data": PICTURE}));
}

#[tokio::test]
async fn a_command_that_is_only_a_title_is_judged_and_a_refusals_reason_is_passed_on() {
    let (_server, workspace) = scripted().await;
    let harmless = workspace.run(prompt("run /workspace ls")).await;
    assert_has(said(&harmless, "model_text").await, "allow_once");
    let denied = workspace.run(prompt("run /dev dd if=zero of=sda")).await;
    assert_eq!(said(&denied, "model_text").await, "reject_once. Reply 1.");
    assert_has(&denied.get("/receipt").await["denied"][0]["subject"], "dd if=zero");

    let asked = workspace.start(prompt("run /workspace git push")).await;
    let question = workspace.client.question().await;
    assert_has(&question["subject"], "git push");
    workspace.client.answer(&question, json!({"choice": "refuse", "reason": "Not yet"})).await.ok();
    asked.ends("succeeded").await;
    assert_has(heard(&workspace).await, "Not yet");
}

#[tokio::test]
async fn the_person_is_told_when_a_declared_agent_uses_a_sign_in_or_passes_one_over() {
    let (_server, workspace) = scripted().await;
    let told = async |text: &str| notices(&workspace.run(prompt(text)).await).await;
    assert_eq!(told("credentials api_key").await, "");
    assert_has(told("credentials account").await, "your own sign-in (Acme)");
    workspace
        .sh(r#"mkdir ~/.claude; echo '{"claudeAiOauth": {}}' > ~/.claude/.credentials.json"#)
        .await;
    assert_has(told("credentials api_key").await, "uses a key (Acme), and not your sign-in");
}

#[tokio::test]
async fn a_flood_of_thoughts_plans_notices_output_and_diffs_is_bounded() {
    let (_server, workspace) = scripted().await;
    let run = workspace.run(prompt("flood")).await;
    let bytes =
        async |kind: &str, field: &str| column(&events(&run, kind).await, field).concat().len();
    assert!((1..=1 << 20).contains(&bytes("model_thinking", "text").await));
    assert!((1..=257 << 10).contains(&bytes("tool_output", "text").await));
    assert!((1..=32 << 10).contains(&bytes("tool_diff", "patch").await));
    for kind in ["plan_changed", "run_notice"] {
        assert!((1..=256).contains(&events(&run, kind).await.as_array().unwrap().len()));
    }
}
