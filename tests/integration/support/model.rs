//! The scripted model server of tests/stand-ins.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{Client, Method, Reply, Value, json};

pub const MODEL_KEY: &str = "sk-test-4f9a1c77e2b04d58";

pub struct ModelServer {
    pub url: String,
    process: Child,
}

impl ModelServer {
    pub async fn start(replies: Value) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stand-ins/model-server.mjs");
        let mut node = Command::new("node");
        let mut process = node
            .args([script, MODEL_KEY])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let server = Self { url, process };
        server.script(json!({"replies": replies})).await;
        server
    }

    pub fn url_for(&self, api: &str) -> String {
        format!("{}{}", self.url, if api == "openai" { "/v1" } else { "" })
    }

    pub fn settings(&self, api: &str) -> Vec<(&'static str, String)> {
        vec![
            ("CHOIR_MODEL_API", api.into()),
            ("CHOIR_MODEL_URL", self.url_for(api)),
            ("CHOIR_MODEL", "scripted".into()),
            ("CHOIR_MODEL_KEY", MODEL_KEY.into()),
        ]
    }

    pub async fn script(&self, script: Value) {
        self.ask("/script", script).await;
    }

    pub async fn release(&self) {
        self.ask("/release", json!({})).await;
    }

    /// The body of each request so far.
    pub async fn requests(&self) -> Vec<Value> {
        let all = self.ask("/requests", json!({})).await;
        all.as_array().unwrap().iter().map(|request| request["body"].clone()).collect()
    }

    /// What the model was last told.
    pub async fn last_heard(&self) -> String {
        self.requests().await.last().unwrap()["messages"].to_string()
    }

    async fn ask(&self, path: &str, body: Value) -> Value {
        Reply::of(Client::new(self.url.clone()).request(Method::POST, path).json(&body))
            .await
            .json()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A reply that calls one tool.
pub fn call(name: &str, arguments: Value) -> Value {
    json!({"calls": [{"name": name, "arguments": arguments}]})
}

pub fn shell(line: &str) -> Value {
    call("execute", json!({"command": line, "mode": "shell"}))
}
