//! The web, git and proxy server of tests/stand-ins.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Client, Method, Reply, Value, json};

pub const GIT_TOKEN: &str = "git-token-90c3fa1d";

pub struct Outside {
    pub url: String,
    pub secure_url: String,
    pub smtp_url: String,
    pub folder: TempDir,
    process: Child,
}

impl Outside {
    pub fn start() -> Self {
        let (script, folder) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stand-ins/outside-server.mjs"),
            tempfile::tempdir().unwrap(),
        );
        let mut process = Command::new("node")
            .arg(script)
            .arg(folder.path())
            .arg(GIT_TOKEN)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        Self {
            url: lines.next().unwrap(),
            secure_url: lines.next().unwrap(),
            smtp_url: lines.next().unwrap(),
            folder,
            process,
        }
    }

    pub fn host(&self) -> &str {
        &self.url["http://".len()..]
    }

    /// For a server on whose network it is, and which trusts its certificate.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("CHOIR_PRIVATE_HOSTS", "127.0.0.2".into()),
            ("SSL_CERT_FILE", self.folder.path().join("site.pem").display().to_string()),
        ]
    }

    /// For a server that goes out through it. It then answers for https://one.example and two.example.
    pub fn as_proxy(&self) -> Vec<(&'static str, String)> {
        [self.settings(), vec![("https_proxy", self.url.clone())]].concat()
    }

    /// Returns its URL.
    pub async fn repository(&self, name: &str) -> String {
        let body = json!({"name": name, "files": {"README.md": format!("{name}\n")}});
        self.ask("/repositories", body).await;
        format!("{}/{name}.git", self.url)
    }

    /// Returns its URL.
    pub async fn publish(&self, path: &str, mut page: Value) -> String {
        page["path"] = json!(path);
        self.ask("/pages", page).await;
        format!("{}{path}", self.url)
    }

    /// A browser's push subscription.
    pub async fn subscribe(&self, server_key: &Value, statuses: &[u16]) -> Value {
        self.ask("/subscriptions", json!({"server_key": server_key, "statuses": statuses}))
            .await
            .json()
    }

    pub async fn pushes(&self) -> Value {
        self.ask("/pushes", json!({})).await.json()
    }

    pub async fn ask(&self, path: &str, body: Value) -> Reply {
        Reply::of(Client::new(self.url.clone()).request(Method::POST, path).json(&body)).await.ok()
    }

    pub fn commits(&self, name: &str) -> String {
        let log = Command::new("git")
            .args(["log", "--format=%s", "main"])
            .current_dir(self.folder.path().join(format!("{name}.git")))
            .output();
        super::text_of(&log.unwrap())
    }

    pub async fn requests(&self) -> Value {
        Client::new(self.url.clone()).page("/requests").await.json()
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
