//! A declared frontend, and its releases.

use super::{Authenticator, Preview, Reply, Server, Value, Workspace, eventually, json};

const APP: &str = include_str!("../../apps/versioned.mjs");

pub struct Frontend {
    pub workspace: Workspace,
    name: &'static str,
}

impl Workspace {
    pub fn frontend(&self, name: &'static str) -> Frontend {
        Frontend { workspace: self.clone(), name }
    }

    /// The app of tests/apps, at version 1. `more` follows its table.
    pub async fn site(&self, more: &str) -> Frontend {
        self.write("app.mjs", APP).await.ok();
        self.write("version", "1").await.ok();
        self.write("choir.toml", format!("[frontends.site]\ncommand = 'node app.mjs'\n{more}"))
            .await
            .ok();
        self.frontend("site")
    }
}

/// An admin's session, with the desktop's workspace made and its browser verifier removed.
pub async fn customised(settings: &[(&'static str, String)]) -> (Server, Frontend, Authenticator) {
    let server = Server::start(settings);
    let (client, key) = server.admin("first").await;
    let id =
        client.post("/desktop", json!({})).await.json()["workspace_id"].as_str().unwrap().into();
    let workspace = Workspace { client, id };
    workspace.write("choir.toml", "[frontends.desktop]\nfolder = 'public'").await.ok();
    (server, workspace.frontend("desktop"), key)
}

impl Frontend {
    pub async fn post(&self, rest: &str, body: Value) -> Reply {
        self.workspace.post(&format!("/frontends/{}{rest}", self.name), body).await
    }

    pub async fn state(&self) -> Value {
        self.workspace.items("/frontends").await[0].take()
    }

    /// Newest first.
    pub async fn statuses(&self) -> Vec<String> {
        super::column(&self.state().await["releases"], "status")
    }

    /// The newest, once it has left these.
    pub async fn newest_past(&self, statuses: &[&str]) -> Value {
        eventually("the release moves on", async || {
            Some(self.state().await["releases"][0].take())
                .filter(|release| !statuses.contains(&release["status"].as_str().unwrap()))
        })
        .await
    }

    /// Checks how it ends.
    pub async fn promote(&self, force: bool, status: &str) -> Value {
        self.post("/promote", json!({"force": force})).await.ok();
        let mut passing = vec!["building", "verifying"];
        passing.extend((status == "rolled_back").then_some("live"));
        let release = self.newest_past(&passing).await;
        assert_eq!(release["status"], status, "{release}");
        release
    }

    pub async fn promote_with(&self, key: &Authenticator) -> Value {
        self.promote(false, "waiting").await;
        let (client, question) = (&self.workspace.client, self.workspace.client.question().await);
        client.answer(&question, key.approval(client, &question).await).await.ok();
        self.newest_past(&["waiting"]).await
    }

    pub async fn visit(&self, role: &str) -> Preview {
        let link = self.post("/links", json!({"role": role})).await.json()["url"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        Preview::stranger(&self.workspace.client, &link)
            .entered(&link)
            .await
            .with("sec-fetch-site", "same-origin")
    }
}
