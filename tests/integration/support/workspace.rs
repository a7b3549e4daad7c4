//! A workspace and its runs, as one user reaches them.

use super::{Client, Method, Reply, Socket, Value, column, eventually, json};

#[derive(Clone)]
pub struct Workspace {
    pub client: Client,
    pub id: String,
}

pub struct Run {
    pub client: Client,
    pub id: String,
}

impl Workspace {
    pub fn route(&self, rest: &str) -> String {
        format!("/workspaces/{}{rest}", self.id)
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        Self { client: self.client.with(header, value), id: self.id.clone() }
    }

    pub async fn get(&self, rest: &str) -> Reply {
        self.client.get(&self.route(rest)).await
    }

    pub async fn post(&self, rest: &str, body: Value) -> Reply {
        self.client.post(&self.route(rest), body).await
    }

    pub async fn delete(&self, rest: &str) -> Reply {
        self.client.delete(&self.route(rest)).await
    }

    pub async fn items(&self, rest: &str) -> Value {
        self.client.items(&self.route(rest)).await
    }

    pub async fn write(&self, path: &str, content: impl Into<reqwest::Body>) -> Reply {
        self.client.send(Method::PUT, &self.route(&format!("/files/{path}")), content).await
    }

    pub async fn begin_upload(&self, length: usize) -> Reply {
        self.with("upload-length", &length.to_string()).post("/uploads", json!({})).await
    }

    pub async fn read(&self, path: &str) -> String {
        self.get(&format!("/files/{path}")).await.ok().text()
    }

    pub async fn has(&self, path: &str) -> bool {
        // Without its content: the download of a file that shrinks is cut off.
        self.client.send(Method::HEAD, &self.route(&format!("/files/{path}")), "").await.status
            == 200
    }

    pub async fn wait_for_file(&self, path: &str) {
        eventually(&format!("{path} exists"), async || self.has(path).await.then_some(())).await;
    }

    pub async fn try_sh(&self, line: &str) -> Value {
        self.post("/exec", json!({"command": line, "mode": "shell"})).await.json()
    }

    /// The output of a line that must succeed.
    pub async fn sh(&self, line: &str) -> String {
        let reply = self.try_sh(&format!("set -eo pipefail; {line}")).await;
        assert_eq!(reply["exit_code"], 0, "{line}: {reply}");
        reply["stdout"].as_str().unwrap().into()
    }

    /// The errors of a line that must fail.
    pub async fn sh_error(&self, line: &str) -> String {
        let reply = self.try_sh(line).await;
        assert_ne!(reply["exit_code"], 0, "{line}: {reply}");
        reply["stderr"].as_str().unwrap().into()
    }

    /// Every name, kind, mode, link target and content.
    pub async fn state(&self) -> String {
        self.sh("find . -mindepth 1 -printf '%p %y %m %l\\n' | LC_ALL=C sort | cat -v; find . -type f -exec sha1sum {} + | LC_ALL=C sort | cat -v").await
    }

    pub async fn set_rules(&self, update: Value) -> Value {
        self.client.put(&self.route("/rules"), update).await.json()
    }

    /// What the policy says of a shell line.
    pub async fn assess(&self, line: &str) -> Value {
        self.post("/assess", json!({"command": line, "mode": "shell"})).await.json()
    }

    pub async fn checkpoint(&self) -> String {
        self.post("/checkpoints", json!({})).await.id()
    }

    pub async fn restore(&self, checkpoint: &str) -> Value {
        self.post(&format!("/checkpoints/{checkpoint}/restore"), json!({})).await.json()
    }

    /// Oldest first.
    pub async fn authors(&self) -> Vec<String> {
        column(&self.items("/checkpoints").await, "author/kind").into_iter().rev().collect()
    }

    pub async fn terminal(&self) -> (String, Socket) {
        let id = self.post("/terminals", json!({"cols": 80, "rows": 24})).await.id();
        let mut socket = Socket::attach(self, &id).await;
        socket.until("$ ").await;
        (id, socket)
    }

    pub async fn start(&self, request: Value) -> Run {
        Run { client: self.client.clone(), id: self.post("/runs", request).await.id() }
    }

    /// A run that must succeed.
    pub async fn run(&self, request: Value) -> Run {
        let run = self.start(request).await;
        run.ends("succeeded").await;
        run
    }
}

impl Run {
    pub async fn get(&self, rest: &str) -> Value {
        self.client.get(&format!("/runs/{}{rest}", self.id)).await.json()
    }

    pub async fn post(&self, rest: &str) -> Reply {
        self.client.post(&format!("/runs/{}{rest}", self.id), json!({})).await
    }

    pub async fn steer(&self, steering: Value) -> Reply {
        self.client.post(&format!("/runs/{}/steer", self.id), steering).await
    }

    /// Checks how it ends, and returns its error.
    pub async fn ends(&self, status: &str) -> String {
        let run = eventually("the run ends", async || {
            Some(self.get("").await).filter(|run| !run["ended_at"].is_null())
        })
        .await;
        assert_eq!(run["status"], status, "{run}");
        run["error"].as_str().unwrap_or_default().into()
    }

    pub async fn events(&self, kind: &str) -> Value {
        let all = self.get("/events").await["items"].take();
        all.as_array()
            .unwrap()
            .iter()
            .map(|item| item["event"].clone())
            .filter(|event| event["type"] == kind)
            .collect()
    }

    pub async fn wait_for(&self, kind: &str) -> Value {
        eventually(&format!("the run has {kind}"), async || self.events(kind).await.get(0).cloned())
            .await
    }
}
