//! What the tests of threads with external agents share.

use base64::Engine;

use crate::agents::for_agents;
use crate::support::*;

pub const PICTURE: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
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

/// Until the run's first step is over. A download can take longer than any step of Choir's own.
pub async fn installed(run: &Run) {
    let wait = async {
        while events(run, "tool_finished").await == json!([]) {
            assert_eq!(run.get("").await["error"], Value::Null);
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        }
    };
    tokio::time::timeout(4 * PATIENCE, wait).await.expect("gave up waiting for npm");
}

/// The default model speaks chat completions, so each thread's choice is another.
pub struct Setup {
    _server: Server,
    pub workspace: Workspace,
    pub model: ModelServer,
    pub outside: Outside,
}

impl Setup {
    pub async fn new() -> Self {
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
    pub async fn save_model(&self, api: &str, name: &str) -> Value {
        let url = self.model.url_for(if api == "anthropic" { api } else { "openai" });
        let update = json!({"api": api, "url": url, "model": name, "key": MODEL_KEY, "context_tokens": 100_000, "output_tokens": 9000});
        let saved = self.workspace.client.post("/settings/models", update).await.json();
        saved["models"].as_array().unwrap().iter().find(|one| one["model"] == name).unwrap()["id"]
            .clone()
    }

    pub async fn script(&self, replies: Value) {
        self.model.script(json!({"replies": replies})).await;
    }

    /// The latest request that is no aside.
    pub async fn asked(&self) -> Value {
        let has_tools = |request: &Value| request.to_string().contains(r#""tools":[{"#);
        self.model.requests().await.into_iter().rfind(has_tools).unwrap()
    }

    /// While the reply "Working." is held.
    pub async fn steer(&self, run: &Run) {
        installed(run).await;
        eventually("the reply is held", async || {
            assert_eq!(run.get("").await["error"], Value::Null);
            said(run, "model_text").await.contains("Working.").then_some(())
        })
        .await;
        steer_with_picture(&self.workspace, run, "Make it blue").await;
    }

    pub async fn hears_steer(&self, run: &Run) {
        run.ends("succeeded").await;
        let asked = self.asked().await;
        ["Make it blue", "image/png"].into_iter().for_each(|part| assert_has(&asked, part));
    }

    /// A follow-up has the session's own record of `earlier`, and no recap.
    pub async fn resumes(&self, earlier: &Run) -> Run {
        self.script(json!([{"text": "Still here."}])).await;
        let run = follow(&self.workspace, earlier, "Again").await;
        let asked = self.asked().await.to_string();
        assert!(asked.contains("It is blue.") && !asked.contains(RECAP), "{asked}");
        assert_eq!(said(&run, "model_text").await, "Still here.");
        assert!(!notices(&run).await.contains("recap"));
        run
    }

    pub async fn recaps(&self, earlier: &Run, sessions: &str) {
        self.workspace.sh(&format!("rm -r {sessions}")).await;
        self.script(json!([{"text": "Caught up."}])).await;
        let run = follow(&self.workspace, earlier, "Once more").await;
        let asked = self.asked().await;
        [RECAP, "It is blue."].into_iter().for_each(|part| assert_has(&asked, part));
        assert_has(notices(&run).await, "starts a new one with a recap");
    }

    /// Returns the credentials that the person's own vendor was shown, which refuses them.
    pub async fn signed_in(&self, agent: &str, model_id: &Value, route: &str) -> String {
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
pub async fn status(run: &Run, field: &str) -> Value {
    let changes = events(run, "agent_status_changed").await;
    let values = changes.as_array().unwrap().iter().map(|event| event["status"][field].clone());
    values.rev().find(|value| !value.is_null()).unwrap_or_default()
}
