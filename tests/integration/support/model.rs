//! The scripted model server of tests/stand-ins.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{Client, Method, Reply, Value, json};

pub const MODEL_KEY: &str = "sk-test-4f9a1c77e2b04d58";

/// A PNG of one pixel.
pub const PICTURE: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9bU\0\0\0\x0aIDATx\x9cc\x60\0\0\0\x02\0\x01H\xaf\xa4q\0\0\0\0IEND\xaeB\x60\x82";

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
        format!("{}{}", self.url, if api == "anthropic" { "" } else { "/v1" })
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

    /// A user's own setting for this server.
    pub fn choice(&self, api: &str, name: &str) -> Value {
        json!({"api": api, "url": self.url_for(api), "model": name, "key": MODEL_KEY})
    }

    /// Each request so far, with its headers and how it was answered.
    pub async fn exchanges(&self) -> Vec<Value> {
        serde_json::from_value(self.ask("/requests", json!({})).await).unwrap()
    }

    /// The body of each request so far.
    pub async fn requests(&self) -> Vec<Value> {
        self.exchanges().await.into_iter().map(|mut request| request["body"].take()).collect()
    }

    /// What the model was last told.
    pub async fn last_heard(&self) -> String {
        let last = self.requests().await.pop().unwrap();
        last.get("input").unwrap_or(&last["messages"]).to_string()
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
