//! A workspace's drive, as a WebDAV client reaches it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Client, Reply, Server, Workspace, json};

#[derive(Clone)]
pub struct Drive {
    pub workspace: Workspace,
    pub password: String,
    pub client: Client,
}

pub async fn drive() -> (Server, Drive) {
    let server = Server::start(&[]);
    let workspace = server.admin("first").await.0.workspace().await;
    let issued = workspace.post("/drive-passwords", json!({"name": "Laptop"})).await.json();
    (server, Drive::new(&workspace, issued["token"].as_str().unwrap()))
}

impl Drive {
    pub fn new(workspace: &Workspace, password: &str) -> Self {
        let login = format!("Basic {}", STANDARD.encode(format!("anyone:{password}")));
        let client = Client::new(workspace.client.origin.clone()).with("authorization", &login);
        Self { workspace: workspace.clone(), password: password.into(), client }
    }

    pub fn url(&self) -> String {
        format!("{}/dav/{}/", self.client.origin, self.workspace.id)
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        Self { client: self.client.with(header, value), ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        self.client.request(method.parse().unwrap(), &format!("/dav/{}/{path}", self.workspace.id))
    }

    pub async fn ask(&self, method: &str, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        Reply::of(self.request(method, path).body(body)).await
    }
}
