//! Threads with the real pi, Claude, Codex and Gemini. Each is installed once, so each has one long test.

use base64::Engine;

use crate::agents::{declare, for_agents};
use crate::support::*;

pub const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const CLAUDE: &str = "claude-sonnet-5-6";
const GPT: &str = "gpt-6.1-sol";
const RECAP: &str = "<earlier_prompt>";

pub async fn follow(workspace: &Workspace, earlier: &Run, prompt: &str) -> Run {
    workspace.run(json!({"prompt": prompt, "follows": earlier.id})).await
}

/// From every page, since an install alone can fill the first.
pub async fn events(run: &Run, kind: &str) -> Value {
    let (mut found, mut query) = (Vec::new(), Some(String::new()));
    while let Some(asked) = query {
        let page = run.get(&format!("/events{asked}")).await;
        let all = page["items"].as_array().unwrap().iter().map(|item| &item["event"]);
        found.extend(all.filter(|event| event["type"] == kind).cloned());
        query = page["next"].as_str().map(|cursor| format!("?cursor={cursor}"));
    }
    found.into()
}

/// All the text of the run's events of one kind.
pub async fn said(run: &Run, kind: &str) -> String {
    column(&events(run, kind).await, "text").concat()
}

pub async fn notices(run: &Run) -> String {
    said(run, "run_notice").await
}

pub async fn steer_with_picture(workspace: &Workspace, run: &Run, message: &str) {
    let picture = base64::prelude::BASE64_STANDARD.decode(PICTURE).unwrap();
    let route = workspace.route("/attachments?name=sketch.png");
    let path =
        workspace.client.send(Method::POST, &route, picture).await.json()["encoded_path"].take();
    let steer = json!({"message": message, "attachments": [path]});
    workspace.client.post(&format!("/runs/{}/steer", run.id), steer).await.ok();
}

/// The default model speaks chat completions, so each thread's choice is another.
struct Setup {
    _server: Server,
    workspace: Workspace,
    model: ModelServer,
    outside: Outside,
}

impl Setup {
    async fn new() -> Self {
        let (model, outside) = (ModelServer::start(json!([])).await, Outside::start());
        model.script(json!({"asides": true})).await;
        let server =
            Server::start(&[model.settings("openai"), for_agents(), outside.settings()].concat());
        let workspace = server.admin("first").await.0.workspace().await;
        // The gate then refuses any other host, and asks nobody.
        workspace
            .set_rules(json!({"profile": "unattended", "allowed_hosts": [outside.host()]}))
            .await;
        workspace.write("count", "one\ntwo\n").await.ok();
        Self { _server: server, workspace, model, outside }
    }

    /// Returns its id.
    async fn save_model(&self, api: &str, name: &str) -> Value {
        let url = self.model.url_for(if api == "anthropic" { api } else { "openai" });
        let update = json!({"api": api, "url": url, "model": name, "key": MODEL_KEY, "context_tokens": 100_000, "output_tokens": 9000});
        let saved = self.workspace.client.post("/settings/models", update).await.json();
        saved["models"].as_array().unwrap().iter().find(|one| one["model"] == name).unwrap()["id"]
            .clone()
    }

    async fn script(&self, replies: Value) {
        self.model.script(json!({"replies": replies})).await;
    }

    /// The latest request that is no aside.
    async fn asked(&self) -> Value {
        let has_tools = |request: &Value| request.to_string().contains(r#""tools":[{"#);
        self.model.requests().await.into_iter().rfind(has_tools).unwrap()
    }

    /// While the reply "Working." is held.
    async fn steer(&self, run: &Run) {
        eventually("the reply is held", async || {
            assert_eq!(run.get("").await["error"], Value::Null);
            said(run, "model_text").await.contains("Working.").then_some(())
        })
        .await;
        steer_with_picture(&self.workspace, run, "Make it blue").await;
    }

    async fn hears_steer(&self, run: &Run) {
        run.ends("succeeded").await;
        let asked = self.asked().await;
        ["Make it blue", "image/png"].into_iter().for_each(|part| assert_has(&asked, part));
    }

    /// A follow-up has the session's own record of `earlier`, and no recap.
    async fn resumes(&self, earlier: &Run) -> Run {
        self.script(json!([{"text": "Still here."}])).await;
        let run = follow(&self.workspace, earlier, "Again").await;
        let asked = self.asked().await.to_string();
        assert!(asked.contains("It is blue.") && !asked.contains(RECAP), "{asked}");
        assert_eq!(said(&run, "model_text").await, "Still here.");
        assert!(!notices(&run).await.contains("recap"));
        run
    }

    async fn recaps(&self, earlier: &Run, sessions: &str) {
        self.workspace.sh(&format!("rm -r {sessions}")).await;
        self.script(json!([{"text": "Caught up."}])).await;
        let run = follow(&self.workspace, earlier, "Once more").await;
        let asked = self.asked().await;
        [RECAP, "It is blue."].into_iter().for_each(|part| assert_has(&asked, part));
        assert_has(notices(&run).await, "starts a new one with a recap");
    }

    /// Returns the credentials that the person's own vendor was shown, which refuses them.
    async fn signed_in(&self, agent: &str, model_id: &Value, route: &str) -> String {
        self.outside.publish(route, json!({"status": 400, "body": "Not today"})).await;
        let before = self.model.requests().await.len();
        let run = self
            .workspace
            .start(json!({"prompt": "Go", "agent": agent, "model_id": model_id}))
            .await;
        assert_has(run.ends("failed").await, "Not today");
        assert_has(notices(&run).await, "uses your own sign-in, and not the key in Settings");
        assert_eq!(self.model.requests().await.len(), before);
        let requests = self.outside.requests().await;
        let shown = column(&json!(requests), "headers/authorization").concat();
        assert!(!json!(requests).to_string().contains("sk-placeholder"));
        shown
    }
}

/// The latest value of one field of the agent's status.
async fn status(run: &Run, field: &str) -> Value {
    let changes = events(run, "agent_status_changed").await;
    let values = changes.as_array().unwrap().iter().map(|event| event["status"][field].clone());
    values.rev().find(|value| !value.is_null()).unwrap_or_default()
}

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
    workspace.run(json!({"command": format!("npm install --global --no-audit {package}")})).await;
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
