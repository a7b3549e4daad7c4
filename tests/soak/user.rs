//! One user, who remembers all that the server has acknowledged.

mod features;

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::support::{Method, PATIENCE, Value, Workspace, json};

type Attempt<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Then the user is done with that project, and begins another.
const STEPS_IN_A_WORKSPACE: std::ops::Range<u32> = 40..120;

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Serving(u32),
    Down,
    /// No more kills will come.
    Steady,
    Over,
}

pub struct User {
    workspace: Workspace,
    random: fastrand::Rng,
    terminal: Option<String>,
    /// Each file of that name holds its name.
    files: Vec<u32>,
    last_saved: u32,
    checkpoints: Vec<String>,
    /// With whether it was seen to succeed.
    runs: Vec<(String, bool)>,
    /// The runs of the thread that is going on.
    thread: Vec<String>,
    /// A registry's host, from which it may take an image.
    registry: String,
    /// Of the last event read.
    cursor: i64,
    pub checked: usize,
}

impl User {
    pub fn new(workspace: Workspace, seed: u64, registry: String) -> Self {
        let (random, files) = (fastrand::Rng::with_seed(seed), Vec::new());
        Self {
            workspace,
            random,
            terminal: None,
            files,
            last_saved: 0,
            checkpoints: Vec::new(),
            runs: Vec::new(),
            thread: Vec::new(),
            registry,
            cursor: 0,
            checked: 0,
        }
    }

    /// A step may fail only if the server was killed during it.
    pub async fn work(mut self, mut life: watch::Receiver<Life>) -> Self {
        let (mut known, mut last_step) = (Life::Down, self.random.u32(STEPS_IN_A_WORKSPACE));
        for step in 1.. {
            sleep(Duration::from_millis(self.random.u64(..4000))).await;
            let now = *life.wait_for(|life| *life != Life::Down).await.unwrap();
            if now == Life::Over {
                break;
            } else if std::mem::replace(&mut known, now) != now {
                self.terminal = None;
            }
            if now == Life::Steady && step > last_step {
                self.replace_workspace().await;
                last_step = step + self.random.u32(STEPS_IN_A_WORKSPACE);
            }
            let outcome = timeout(PATIENCE, self.step(step)).await.expect("a step that ends");
            if let Err(error) = outcome {
                let was_killed = now != Life::Steady && *life.borrow() != now;
                assert!(was_killed, "with the server up: {error}");
            }
        }
        self
    }

    async fn replace_workspace(&mut self) {
        self.check().await;
        self.workspace.delete("").await.ok();
        self.visit_an_image().await;
        let client = &self.workspace.client;
        let fresh = Self::new(client.workspace().await, self.random.u64(..), self.registry.clone());
        // What was erased has left gaps.
        let cursor = client.get("/session").await.json()["cursor"].as_i64().unwrap();
        *self = Self { cursor, checked: self.checked, ..fresh };
    }

    async fn read_events(&mut self) -> Attempt<()> {
        let route = format!("/api/v1/events?cursor={}", self.cursor);
        let reply = self.workspace.client.request(Method::GET, &route).send().await?;
        for line in reply.error_for_status()?.text().await?.lines() {
            if let Some(cursor) = line.strip_prefix("id: ") {
                self.cursor += 1;
                assert_eq!(cursor, self.cursor.to_string(), "an event is lost");
            }
        }
        Ok(())
    }

    async fn step(&mut self, step: u32) -> Attempt<()> {
        self.read_events().await?;
        let line = format!("echo {step} > {step}");
        match self.random.u8(..13) {
            0 | 12 => return self.talk().await,
            10 => return self.commit_and_undo(step).await,
            11 if step.is_multiple_of(2) => return self.apply_environment(step).await,
            11 => return self.bisect().await,
            1 => self.run(json!({"command": line})).await?,
            2 => {
                let made = self.post("/checkpoints", json!({"label": step.to_string()})).await?;
                self.checkpoints.push(made);
                return Ok(());
            }
            3..=5 => self.type_in_terminal(&line, step).await?,
            6 | 7 => self.save(&step.to_string(), format!("{step}\n")).await?,
            _ => {
                self.save("again", format!("{step}\n").repeat(9999)).await?;
                self.last_saved = step;
                return Ok(());
            }
        }
        self.files.push(step);
        Ok(())
    }

    async fn send(&self, method: Method, route: &str, body: String) -> Attempt<Value> {
        let request = self.workspace.client.request(method, &format!("/api/v1{route}"));
        let reply = request.body(body).send().await?;
        match reply.status().is_success() {
            true => Ok(reply.text().await?.parse().unwrap_or_default()),
            false => Err(format!("{route}: {}", reply.text().await?).into()),
        }
    }

    /// Gives the id of what it made.
    async fn post(&self, rest: &str, body: Value) -> Attempt<String> {
        let made = self.send(Method::POST, &self.workspace.route(rest), body.to_string()).await?;
        Ok(made["id"].as_str().ok_or("no id")?.into())
    }

    async fn save(&self, name: &str, content: String) -> Attempt<()> {
        self.send(Method::PUT, &self.workspace.route(&format!("/files/{name}")), content)
            .await
            .map(drop)
    }

    async fn run(&mut self, request: Value) -> Attempt<()> {
        let id = self.post("/runs", request).await?;
        self.await_run(id).await
    }

    async fn await_run(&mut self, id: String) -> Attempt<()> {
        let place = self.runs.len();
        self.runs.push((id.clone(), false));
        loop {
            sleep(Duration::from_millis(200)).await;
            let run = self.send(Method::GET, &format!("/runs/{id}"), String::new()).await?;
            if run["status"] == "succeeded" {
                self.runs[place].1 = true;
                return Ok(());
            } else if !run["ended_at"].is_null() {
                return Err(run.to_string().into());
            }
        }
    }

    async fn type_in_terminal(&mut self, line: &str, step: u32) -> Attempt<()> {
        let terminal = match self.terminal.clone() {
            Some(terminal) => terminal,
            None => self.post("/terminals", json!({"cols": 80, "rows": 24})).await?,
        };
        let route =
            self.workspace.route(&format!("/terminals/{}/socket", self.terminal.insert(terminal)));
        let client = &self.workspace.client;
        let mut request = format!("{}/api/v1{route}", client.origin.replace("http", "ws"))
            .into_client_request()?;
        request.headers_mut().extend(client.headers.clone());
        let (mut socket, mut shown) =
            (tokio_tungstenite::connect_async(request).await?.0, String::new());
        socket.send(Message::binary(format!("{line}; seq 500; echo typed-$((-{step}))\r"))).await?;
        while !shown.contains(&format!("typed--{step}")) {
            shown +=
                &String::from_utf8_lossy(&socket.next().await.ok_or("it closed")??.into_data());
        }
        Ok(())
    }

    pub async fn check(&mut self) {
        self.read_events().await.unwrap();
        self.check_thread().await;
        let Self { workspace, files, checkpoints, runs, .. } = &self;
        let found = workspace.sh("grep -H '' [0-9]* || true").await;
        let found: BTreeSet<_> = found.lines().collect();
        for step in files {
            assert!(found.contains(&*format!("{step}:{step}")), "the file {step} is lost");
        }
        if self.last_saved > 0 {
            let again = workspace.read("again").await;
            let step: u32 = again.lines().next().unwrap().parse().unwrap();
            assert!(
                step >= self.last_saved && again == format!("{step}\n").repeat(9999),
                "a save is lost or torn"
            );
        }
        for checkpoint in checkpoints {
            workspace.get(&format!("/checkpoints/{checkpoint}")).await.ok();
        }
        for (id, has_succeeded) in runs {
            let run = workspace.client.get(&format!("/runs/{id}")).await.json();
            assert!(
                run["status"] == "succeeded" || (run["status"] == "interrupted" && !has_succeeded),
                "{run}"
            );
        }
        self.checked += files.len() + checkpoints.len() + runs.len();
    }
}
