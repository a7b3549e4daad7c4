//! Threads with the real pi, Claude, Codex and Gemini. Each is installed once, so each has one long test.

use crate::agents::declare;
use crate::agents_support::{Setup, events, follow, installed, notices, said, status};
use crate::support::*;

const CLAUDE: &str = "claude-sonnet-5-6";
const GPT: &str = "gpt-6.1-sol";

/// Of a run that thought, edited `count`, and ran a command that failed.
async fn assert_shown(run: &Run, command: &str) {
    assert_has(said(run, "model_thinking").await, "Let me think.");
    assert_has(column(&events(run, "tool_diff").await, "patch").concat(), "@@\n one\n-two\n+2\n");
    assert_has(said(run, "tool_output").await, "went-wrong");
    let commands = run.get("/receipt").await["commands"].take();
    assert_eq!(commands.as_array().unwrap().last().unwrap()["exit_code"], 3);
    assert!(column(&status(run, "commands").await, "name").contains(&command.to_owned()));
    assert!(status(run, "context").await["used"].as_u64() > Some(0));
}

fn thinking(mut reply: Value) -> Value {
    reply["thinking"] = json!("Let me think.");
    reply
}

#[tokio::test]
async fn pi_speaks_each_dialect_resumes_and_has_commands_and_a_sign_in_of_its_own() {
    let setup = Setup::new().await;
    let workspace = &setup.workspace;
    let skill = r"---\nname: tides\ndescription: Tides\n---\nMind the ebb.";
    workspace
        .sh(&format!(
            "mkdir -p ~/.agents/skills/tides; printf -- '{skill}' > ~/.agents/skills/tides/SKILL.md"
        ))
        .await;
    let edit = json!({"path": "count", "edits": [{"oldText": "two", "newText": "2"}]});
    setup
        .script(json!([
            thinking(call("edit", edit)),
            call("write", json!({"path": "count", "content": "one\nthree\n"})),
            call("bash", json!({"command": "echo went-wrong; exit 3"})),
            {"text": "Working.", "hold": true},
            {"text": "It is blue."},
        ]))
        .await;
    let gpt = setup.save_model("responses", GPT).await;
    let first = workspace
        .start(json!({"prompt": "Go", "agent": "pi", "model_id": gpt, "effort": "high"}))
        .await;
    setup.steer(&first).await;
    setup.model.release().await;
    setup.hears_steer(&first).await;
    assert_shown(&first, "skill:tides").await;
    assert_has(&events(&first, "tool_diff").await[1]["patch"], r"-2\n+three");
    assert_eq!(status(&first, "context").await["size"], 100_000);
    let asked = setup.asked().await;
    assert_eq!(
        (&asked["reasoning"]["effort"], &asked["max_output_tokens"]),
        (&json!("high"), &json!(9000))
    );
    let second = setup.resumes(&first).await;

    let claude = setup.save_model("anthropic", CLAUDE).await;
    let long = json!({"text": "Ebb and flow. ".repeat(7000), "thinking": "Long."});
    setup.script(json!([thinking(call("bash", json!({"command": "true"}))), long])).await;
    let prompt = json!({"prompt": "/skill:tides\nToday", "follows": second.id, "model_id": claude, "effort": "low"});
    let third = workspace.run(prompt).await;
    let asked = setup.asked().await;
    assert_eq!(
        (&asked["output_config"]["effort"], &asked["max_tokens"]),
        (&json!("low"), &json!(9000))
    );
    ["Mind the ebb.", "It is blue."].into_iter().for_each(|part| assert_has(&asked, part));
    let compacted = follow(workspace, &third, "/compact").await;
    assert_has(&events(&compacted, "compacted").await[0]["summary"], "Untitled");
    setup.script(json!([{"text": "Cut", "too_long": true}])).await;
    let cut = workspace.start(json!({"prompt": "Go on", "follows": compacted.id})).await;
    assert_has(cut.ends("failed").await, "cut at the output limit");
    setup.recaps(&cut, "~/.local/share/choir/pi/sessions").await;

    let own = json!({"api": "openai-completions", "baseUrl": setup.outside.url, "models": [{"id": "own"}]});
    let (models, key) =
        (json!({"providers": {"own": own}}), json!({"own": {"type": "api_key", "key": "my-own"}}));
    workspace.sh(&format!("mkdir -p ~/.pi/agent; cd ~/.pi/agent; echo '{models}' > models.json; echo '{key}' > auth.json")).await;
    assert_has(setup.signed_in("pi", &gpt, "/chat/completions").await, "Bearer my-own");
}

#[tokio::test]
async fn claude_is_steered_at_once_resumes_and_keeps_a_sign_in() {
    let setup = Setup::new().await;
    let (workspace, file) = (&setup.workspace, "/workspace/count");
    setup
        .script(json!([
            thinking(call("TaskCreate", json!({"subject": "Count", "description": "In digits"}))),
            call("Read", json!({"file_path": file})),
            call("Edit", json!({"file_path": file, "old_string": "two", "new_string": "2"})),
            call("Bash", json!({"command": "echo went-wrong; exit 3"})),
            {"text": "Working.", "hold": true},
            {"text": "It is blue."},
        ]))
        .await;
    let claude = setup.save_model("anthropic", CLAUDE).await;
    let first = workspace
        .start(json!({"prompt": "Go", "agent": "claude", "model_id": claude, "effort": "low"}))
        .await;
    // The held reply is never released: only a steer that interrupts it ends the run.
    setup.steer(&first).await;
    setup.hears_steer(&first).await;
    assert_shown(&first, "context").await;
    assert_eq!(
        events(&first, "plan_changed").await[0]["plan"],
        json!([{"text": "Count", "status": "pending"}])
    );
    assert_eq!(status(&first, "mode").await, "Manual");
    let asked = setup.asked().await;
    assert_eq!(
        (&asked["output_config"]["effort"], &asked["thinking"]["display"]),
        (&json!("low"), &json!("summarized"))
    );

    let second = setup.resumes(&first).await;
    assert_eq!(status(&second, "mode").await, "Manual");
    let command = follow(workspace, &second, "/context").await;
    assert_has(said(&command, "model_text").await, "Context Usage");
    setup.recaps(&command, "~/.claude/projects").await;

    let tokens = json!({"accessToken": "my-own", "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max"});
    let (sign_in, vendor) = (
        json!({"claudeAiOauth": tokens}),
        json!({"env": {"ANTHROPIC_BASE_URL": setup.outside.url}}),
    );
    workspace
        .sh(&format!(
            "cd ~/.claude; echo '{sign_in}' > .credentials.json; echo '{vendor}' > settings.json"
        ))
        .await;
    assert_has(setup.signed_in("claude", &claude, "/v1/messages").await, "Bearer my-own");
}

#[tokio::test]
async fn codex_is_steered_resumes_fails_when_its_model_does_and_keeps_a_sign_in() {
    let setup = Setup::new().await;
    let workspace = &setup.workspace;
    let patch = "*** Begin Patch\n*** Update File: count\n@@\n one\n-two\n+2\n*** Add File: new\n+3\n*** End Patch";
    setup
        .script(json!([
            thinking(call("update_plan", json!({"plan": [{"step": "Count", "status": "in_progress"}]}))),
            call("exec_command", json!({"cmd": format!("apply_patch <<'END'\n{patch}\nEND")})),
            call("exec_command", json!({"cmd": "echo went-wrong; exit 3"})),
            {"text": "Working.", "hold": true},
            {"text": "It is blue."},
        ]))
        .await;
    let gpt = setup.save_model("responses", "gpt-5.5").await;
    let first = workspace
        .start(json!({"prompt": "Go", "agent": "codex", "model_id": gpt, "effort": "high"}))
        .await;
    setup.steer(&first).await;
    setup.model.release().await;
    setup.hears_steer(&first).await;
    assert_shown(&first, "status").await;
    assert_eq!(column(&events(&first, "tool_started").await, "subject")[1..3], ["count", "new"]);
    assert_eq!(
        events(&first, "plan_changed").await[0]["plan"],
        json!([{"text": "Count", "status": "in_progress"}])
    );
    assert_eq!(status(&first, "mode").await, "Full access");
    assert_eq!(setup.asked().await["reasoning"]["effort"], "high");
    assert!(first.get("/receipt").await["tokens"]["input"].as_u64() > Some(0));

    let second = setup.resumes(&first).await;
    let command = follow(workspace, &second, "/status").await;
    assert_has(said(&command, "model_text").await, "Token usage");
    setup
        .script(json!([{"text": "Half", "cut": true}, {"status": 400, "message": "no such model"}]))
        .await;
    // On the default model, which Codex reaches by the same server's Responses API.
    let failed = workspace
        .start(json!({"prompt": "Go on", "follows": command.id, "model_id": "server"}))
        .await;
    assert_has(failed.ends("failed").await, "no such model");
    assert_has(&events(&failed, "model_retry").await[0]["reason"], "Reconnecting");
    assert_eq!(setup.asked().await["model"], "scripted");
    setup.recaps(&failed, "~/.local/share/choir/codex").await;

    let vendor = format!(
        "model_provider = \"own\"\nanalytics.enabled = false\nfeatures.plugins = false\n\
         model_providers.own = {{name = \"Own\", base_url = \"{}\", requires_openai_auth = true}}",
        setup.outside.url
    );
    let sign_in = json!({"OPENAI_API_KEY": "my-own"});
    workspace.sh(&format!("mkdir -p ~/.codex; cd ~/.codex; echo '{sign_in}' > auth.json; echo '{vendor}' > config.toml")).await;
    assert_has(setup.signed_in("codex", &gpt, "/responses").await, "Bearer my-own");
}

/// Its model is a file of replies, which Gemini CLI reads in place of its API.
#[tokio::test]
async fn gemini_has_its_commands_judged_and_loads_its_session() {
    let setup = Setup::new().await;
    let workspace = &setup.workspace;
    let package = choir_api::AGENTS.iter().find(|one| one.name == "gemini").unwrap().package;
    let install = json!({"command": format!("npm install --global --no-audit {package}")});
    installed(&workspace.start(install).await).await;
    let settings = json!({
        "model": {"name": "gemini-2.5-pro"},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
    });
    workspace.sh(&format!("mkdir ~/.gemini; echo '{settings}' > ~/.gemini/settings.json")).await;
    declare(workspace, "GEMINI_API_KEY=none gemini --acp --fake-responses-non-strict ~/replies")
        .await;
    let script = async |replies: &[Value]| {
        let usage =
            json!({"promptTokenCount": 90, "candidatesTokenCount": 9, "totalTokenCount": 99});
        let line = |parts: &Value| {
            let reply =
                json!({"content": {"role": "model", "parts": parts}, "finishReason": "STOP"});
            let chunks = json!([{"candidates": [reply], "usageMetadata": usage}]);
            format!("{}\n", json!({"method": "generateContentStream", "response": chunks}))
        };
        workspace.write("replies", replies.iter().map(line).collect::<String>()).await.ok();
        workspace.sh("mv replies ~").await;
    };
    let uses = |name: &str, args: Value| json!([{"functionCall": {"name": name, "args": args}}]);
    script(&[
        uses("write_file", json!({"file_path": "count", "content": "one\n2\n"})),
        uses("run_shell_command", json!({"command": "touch made", "description": "Make it"})),
        uses("run_shell_command", json!({"command": "git push", "dir_path": "."})),
        json!([{"text": "**Hm** Let me think.", "thought": true}, {"text": "It is blue."}]),
    ])
    .await;
    let first = workspace.run(json!({"prompt": "Go", "agent": "mine"})).await;
    assert!(workspace.has("made").await);
    assert_has(&first.get("/receipt").await["denied"][0]["subject"], "git push");
    assert_eq!(
        column(&events(&first, "tool_started").await, "tool"),
        ["write", "execute", "execute"]
    );
    assert_has(&events(&first, "tool_diff").await[0]["patch"], r"-two\n+2");
    assert_has(said(&first, "model_thinking").await, "Let me think.");
    assert_eq!(status(&first, "mode").await, "Default");
    assert!(status(&first, "context").await["used"].as_u64() > Some(0));

    script(&[json!([{"text": "Still here."}])]).await;
    let second = follow(workspace, &first, "Again").await;
    assert_eq!(said(&second, "model_text").await, "Still here.");
    assert_eq!(
        (notices(&second).await, events(&second, "tool_started").await),
        (String::new(), json!([]))
    );
    assert!(column(&status(&second, "commands").await, "name").contains(&"init".to_owned()));
}
