//! `choir daemon`, with the real pi and the scripted model server.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tempfile::TempDir;

use super::{Client, MODEL_KEY, Method, ModelServer, Reply, Value, eventually, json, pi, text_of};

pub const JWT_SECRET: &str = "jwt-secret-0c81d5e2a97f";

pub struct Daemon {
    /// With a control token.
    pub client: Client,
    pub model: ModelServer,
    pub process: Child,
    pub folder: TempDir,
}

pub fn jwt(secret: &str, claims: Value) -> String {
    let signed = [json!({"alg": "HS256", "typ": "JWT"}), claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, secret.as_bytes());
    format!(
        "Bearer {signed}.{}",
        URL_SAFE_NO_PAD.encode(aws_lc_rs::hmac::sign(&key, signed.as_bytes()))
    )
}

/// `variables` are without their prefix.
pub fn daemon_command(home: &Path, variables: &[(&str, &str)]) -> Command {
    let usual = [
        ("PORT", "0"),
        ("JWT_SECRET", JWT_SECRET),
        ("WORKSPACE_ROOT", "work"),
        ("PI_COMMAND", pi::PROGRAM),
        ("PI_ARGS", pi::ARGUMENTS),
    ];
    let mut command = Command::new(super::binary());
    command.arg("daemon").current_dir(home).env_clear().envs(pi::variables(home));
    command.envs(
        usual
            .iter()
            .chain(variables)
            .map(|(name, value)| (format!("SANDBOX_DAEMON_{name}"), value)),
    );
    command
}

impl Daemon {
    pub async fn start(replies: Value, variables: &[(&str, &str)]) -> Self {
        let (folder, model) = (TempDir::new().unwrap(), ModelServer::start(replies).await);
        pi::set_up(folder.path(), &model);
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        let mut process = daemon_command(folder.path(), variables)
            .stdout(Stdio::piped())
            .stderr(log)
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let token = jwt(JWT_SECRET, json!({"sub": "tests", "scope": "control", "exp": 4e9 as u64}));
        Self {
            client: Client::new(line.rsplit(' ').next().unwrap().into())
                .with("authorization", &token),
            model,
            process,
            folder,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In its home folder.
    pub fn sh(&self, line: &str) -> String {
        let output = Command::new("bash")
            .args(["-ec", line])
            .current_dir(&self.folder)
            .env("HOME", self.folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {}", text_of(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    /// A bare repository whose test fails. Returns its path.
    pub fn repository(&self, name: &str) -> String {
        self.sh(&format!(
            "git init -q -b main {name}; cd {name}; echo 'exports.next = (now) => Math.floor(now / 745) * 745;' > tides.js
             echo 'assert.equal(require(`./tides.js`).next(100), 745)' > test.js; sed -i '1i assert = require(`assert`)' test.js
             git add .; git -c user.name=First -c user.email=first@example.com commit -qm First; git clone -q --bare . ../{name}.git"
        ));
        self.path(&format!("{name}.git")).display().to_string()
    }

    pub async fn post(&self, route: &str, body: Value) -> Reply {
        Reply::of(self.client.request(Method::POST, route).body(body.to_string())).await
    }

    pub async fn give_key(&self) {
        self.post("/credentials", json!({"version": "1", "llm": {"openaiApiKey": MODEL_KEY}}))
            .await
            .ok();
    }

    /// Those so far.
    pub async fn events(&self, kind: &str) -> Vec<Value> {
        let all = frames_in(&self.client.page("/stream").await.ok().text());
        all.into_iter()
            .map(|mut frame| frame["event"].take())
            .filter(|event| event["type"] == kind)
            .collect()
    }

    pub async fn wait_for(&self, kind: &str, count: usize) -> Vec<Value> {
        eventually(&format!("there are {count} of {kind}"), async || {
            Some(self.events(kind).await).filter(|all| all.len() >= count)
        })
        .await
    }
}

/// Each `{cursor, event}`, with its `id` checked.
pub fn frames_in(stream: &str) -> Vec<Value> {
    let read = |frame: &str| {
        let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
        let (id, data) = (field("id: ")?, field("data: ")?.parse::<Value>().unwrap());
        assert_eq!(data["cursor"].to_string(), id);
        Some(data)
    };
    stream.split("\n\n").filter_map(read).collect()
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&self.process),
                rustix::process::Signal::TERM,
            );
            let _ = self.process.wait();
        }
    }
}
