//! Mail, chat and GitHub, and a person who uses them.

use sqlx::Connection;

use super::*;

pub const BOT_TOKEN: &str = "ghp_bot8c41e7d2";

/// The first run of eight capitals and digits.
pub fn code_in(text: &str) -> String {
    let is_code = |word: &&str| {
        word.len() == 8 && word.bytes().all(|b| b.is_ascii_digit() || b.is_ascii_uppercase())
    };
    text.split_whitespace().find(is_code).unwrap_or_else(|| panic!("no code in {text:?}")).into()
}

impl Outside {
    /// The settings of a server that uses every service.
    pub fn services(&self) -> Vec<(&'static str, String)> {
        let url = format!("{}/services/settings", self.url);
        let reply = std::process::Command::new("curl")
            .args(["-sf", "--noproxy", "*", "-d", "{}", &url])
            .output();
        let all: serde_json::Map<String, Value> =
            serde_json::from_slice(&reply.unwrap().stdout).unwrap();
        all.into_iter()
            .map(|(name, value)| (&*name.leak(), value.as_str().unwrap().into()))
            .collect()
    }

    pub async fn sent(&self, service: &str) -> Vec<Value> {
        let all = self.ask("/services/sent", json!({})).await.json();
        all.as_array().unwrap().iter().filter(|one| one["service"] == service).cloned().collect()
    }

    /// Waits until `count` messages have had `part` in them, and returns the last of those.
    pub async fn heard(&self, service: &str, part: &str, count: usize) -> String {
        eventually(&format!("{service} has {count} of {part:?}"), async || {
            column(&self.sent(service).await.into(), "text")
                .into_iter()
                .filter(|text| text.contains(part))
                .nth(count - 1)
        })
        .await
    }

    pub async fn fail(&self, fault: Value) {
        self.ask("/services/fail", fault).await;
    }

    pub async fn telegram(&self, from: i64, text: &str) {
        let message =
            json!({"from": {"id": from}, "chat": {"id": from, "type": "private"}, "text": text});
        self.ask("/services/update", json!({"message": message})).await;
    }

    pub async fn github(&self, action: &str, body: Value) -> Value {
        self.ask(&format!("/github/{action}"), body).await.json()
    }

    /// In the repository acme/tides.
    pub fn git(&self, words: &[&str]) -> String {
        let mut git = std::process::Command::new("git");
        git.args(words)
            .current_dir(self.folder.path().join("acme/tides.git"))
            .env("GNUPGHOME", self.folder.path());
        text_of(&git.output().unwrap())
    }
}

impl Server {
    pub async fn database(&self) -> sqlx::AnyConnection {
        sqlx::any::install_default_drivers();
        let url = self
            .setting("CHOIR_DATABASE_URL")
            .unwrap_or(format!("sqlite:{}", self.path("data/choir.db").display()));
        sqlx::AnyConnection::connect(&url).await.unwrap()
    }

    /// As if that long had gone by, for all that waits or expires in the database.
    pub async fn age(&self, minutes: i64) {
        let mut database = self.database().await;
        let times = [
            ("attempts", "expires_at"),
            ("channels", "waits_until"),
            ("credentials", "touched_at"),
            ("links", "expires_at"),
            ("outbox", "expires_at"),
            ("recoveries", "expires_at"),
            ("recovery_codes", "expires_at"),
            ("tasks", "due_at"),
        ];
        let updates = times.map(|(table, time)| {
            format!("UPDATE {table} SET {time} = {time} - {};", minutes * 60_000)
        });
        sqlx::raw_sql(sqlx::AssertSqlSafe(updates.concat())).execute(&mut database).await.unwrap();
    }

    /// The browser that asked to recover that account.
    pub async fn recover(&self, identifier: &str) -> Client {
        let reply =
            self.anonymous().post("/recovery/start", json!({"identifier": identifier})).await.ok();
        self.anonymous().with("cookie", reply.header("set-cookie").split(';').next().unwrap())
    }
}

/// The admin `first`, on a server with every service.
pub struct Person {
    pub server: Server,
    pub outside: Outside,
    pub model: ModelServer,
    pub session: Client,
    pub key: Authenticator,
}

impl Person {
    pub const CHAT: i64 = 5_000_000_001;

    /// `more` wins over the usual settings.
    pub async fn start(more: &[(&'static str, String)]) -> Self {
        Self::beside(Outside::start(), more).await
    }

    pub async fn beside(outside: Outside, more: &[(&'static str, String)]) -> Self {
        let model = ModelServer::start(json!([])).await;
        let server =
            Server::start(&[&outside.services(), &model.settings("openai"), more].concat());
        let (session, key) = server.admin("first").await;
        Self { server, outside, model, session, key }
    }

    pub async fn touch(&self) {
        let challenge = self.session.post("/touch/options", json!({})).await.json();
        self.session.post("/touch", self.key.sign(&challenge)).await.ok();
    }

    /// Returns the channel's route.
    pub async fn bind(&self, kind: &str, address: &str) -> String {
        let binding =
            self.session.post("/channels", json!({"kind": kind, "address": address})).await.json();
        let route = format!("/channels/{}", binding["id"].as_str().unwrap());
        if let Some(link) = binding["link"]["url"].as_str() {
            self.outside
                .telegram(Self::CHAT, &format!("/start {}", link.split_once("?start=").unwrap().1))
                .await;
            self.outside.heard(kind, "is bound to first", 1).await;
        } else {
            let code = code_in(&self.outside.heard(kind, "code", 1).await);
            self.session.post(&format!("{route}/verify"), json!({"code": code})).await.ok();
        }
        route
    }

    pub async fn codes(&self) -> Vec<String> {
        serde_json::from_value(
            self.session.post("/recovery-codes", json!({})).await.json()["codes"].take(),
        )
        .unwrap()
    }

    /// A clone of acme/tides, which has the issue 23.
    pub async fn project(&self) -> Workspace {
        self.outside
            .github(
                "issue",
                json!({"number": 23, "title": "Tides are late", "body": "By an hour."}),
            )
            .await;
        self.session
            .workspace_from(json!({"clone_url": self.outside.repository("acme/tides").await}))
            .await
    }

    /// The agent runs this line, and is done.
    pub async fn agent_will(&self, line: &str) {
        self.model
            .script(json!({"replies": [shell(line), {"text": "Done, @everyone ``` closes #1"}]}))
            .await;
    }

    /// Waits until the newest task is at rest, and checks how.
    pub async fn task_is(&self, status: &str, runs: usize) -> Value {
        let task = eventually("the task rests", async || {
            let task = self.session.items("/tasks").await.get(0)?.clone();
            let is_busy = ["preparing", "working", "publishing"]
                .contains(&task["status"].as_str()?)
                || (task["status"] == "in_review" && !task["copy_id"].is_null());
            (!is_busy && (task["runs"].as_array()?.len() >= runs || task["status"] == "failed"))
                .then_some(task)
        })
        .await;
        assert_eq!(task["status"], status, "{task}");
        task
    }
}
