//! A real PostgreSQL, a real nats-server, and servers and workers on them.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::server::OTHER_USER;
use super::{PATIENCE, Server, Workspace, text_of};

/// A program that logs to a file in a folder of its own.
struct Service {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

impl Service {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), port: 0, process: None }
    }

    /// On the port that it had before, if it had one.
    fn start(&mut self, command: impl Fn(&Path, String) -> Command, ready: &str) {
        let (log, began, had_port) =
            (self.folder.path().join("log"), Instant::now(), self.port != 0);
        while began.elapsed() < PATIENCE {
            // Another test may take a free port first.
            if self.process.as_mut().is_none_or(|process| process.try_wait().unwrap().is_some()) {
                if !had_port {
                    self.port = std::net::TcpListener::bind("127.0.0.1:0")
                        .unwrap()
                        .local_addr()
                        .unwrap()
                        .port();
                }
                self.process = Some(
                    command(self.folder.path(), self.port.to_string())
                        .stderr(File::create(&log).unwrap())
                        .spawn()
                        .unwrap(),
                );
            }
            std::thread::sleep(Duration::from_millis(25));
            if fs::read_to_string(&log).unwrap().contains(ready) {
                return;
            }
        }
        panic!("it did not start: {}", fs::read_to_string(&log).unwrap());
    }

    fn stop(&mut self, signal: Signal) {
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), signal).unwrap();
            process.wait().unwrap();
        }
    }
}

pub struct Postgres {
    pub url: String,
    service: Service,
}

impl Postgres {
    pub fn start() -> Self {
        let mut postgres = Self { url: String::new(), service: Service::new() };
        let folder = postgres.service.folder.path();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(folder, Some(Self::user()), None).unwrap();
        }
        let made = Self::program("initdb", folder)
            .args([
                "--username=choir",
                "--auth=trust",
                "--no-sync",
                "--encoding=UTF8",
                "--no-locale",
            ])
            .output();
        let made = made.expect("PostgreSQL is installed");
        assert!(made.status.success(), "{}", text_of(&made));
        postgres.resume();
        postgres.url = format!("postgres://choir@127.0.0.1:{}/postgres", postgres.service.port);
        postgres
    }

    pub fn resume(&mut self) {
        let command = |folder: &Path, port: String| {
            let mut postgres = Self::program("postgres", folder);
            postgres.args(["-h", "127.0.0.1", "-k", "", "-p", &port]);
            postgres
        };
        self.service.start(command, "ready to accept connections");
    }

    pub fn crash(&mut self) {
        self.service.stop(Signal::QUIT);
    }

    pub fn setting(&self) -> (&'static str, String) {
        ("CHOIR_DATABASE_URL", self.url.clone())
    }

    /// It refuses root, and wants a user that has a name.
    fn user() -> u32 {
        65534
    }

    /// Runs a tool such as `pg_dump` on this database.
    pub fn tool(&self, name: &str, arguments: &[&str]) {
        let mut tool = Command::new(Self::located(name));
        let output = tool.args(["--dbname", &self.url]).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", text_of(&output));
    }

    fn located(name: &str) -> PathBuf {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debian = versions
            .map(|version| version.path().join("bin"))
            .filter(|bin| bin.join("initdb").exists())
            .max();
        debian.unwrap_or_default().join(name)
    }

    fn program(name: &str, folder: &Path) -> Command {
        let mut command = Command::new(Self::located(name));
        if rustix::process::geteuid().is_root() {
            command.uid(Self::user()).gid(OTHER_USER);
        }
        command.current_dir(folder).env("LC_ALL", "C").args(["-D", "data"]);
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

pub struct Nats {
    service: Service,
    /// In operator mode.
    pub operator_key: Option<String>,
}

impl Nats {
    pub fn plain() -> Self {
        let mut nats = Self { service: Service::new(), operator_key: None };
        nats.resume();
        nats
    }

    pub fn with_operator() -> Self {
        let service = Service::new();
        Server::alone(&[]).cli(&["nats", "setup", service.folder.path().to_str().unwrap()]);
        let written = fs::read_to_string(service.folder.path().join("choir.toml")).unwrap();
        let mut nats = Self { service, operator_key: written.split('"').nth(1).map(Into::into) };
        nats.resume();
        nats
    }

    pub fn resume(&mut self) {
        let flags =
            if self.operator_key.is_some() { ["-c", "nats-server.conf"] } else { ["-js", "-sd=."] };
        let command = |folder: &Path, port: String| {
            let debian = PathBuf::from("/usr/sbin/nats-server");
            let mut nats =
                Command::new(if debian.exists() { debian } else { "nats-server".into() });
            nats.current_dir(folder).args(flags).args(["-a", "127.0.0.1", "-p", &port]);
            nats
        };
        self.service.start(command, "Server is ready");
    }

    pub fn crash(&mut self) {
        self.service.stop(Signal::KILL);
    }

    pub fn pid(&self) -> i32 {
        self.service.process.as_ref().unwrap().id() as i32
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.service.port)
    }

    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let key = self.operator_key.clone().map(|key| ("CHOIR_NATS_OPERATOR_KEY", key));
        [("CHOIR_NATS_URL", self.url())].into_iter().chain(key).collect()
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.crash();
    }
}

/// Its workers are named w0, w1 and so on.
pub struct Fleet {
    pub workers: Vec<Server>,
    pub servers: Vec<Server>,
    pub nats: Option<Nats>,
    pub postgres: Postgres,
}

impl Fleet {
    pub fn start(
        servers: usize,
        workers: usize,
        nats: Option<Nats>,
        settings: &[(&'static str, String)],
    ) -> Self {
        let postgres = Postgres::start();
        let own = [postgres.setting(), ("CHOIR_NODE_TIMEOUT_SECONDS", "8".into())];
        let settings =
            [&own, settings, &nats.as_ref().map(Nats::settings).unwrap_or_default()].concat();
        let servers = (0..servers)
            .map(|number| {
                Server::start(
                    &[&settings[..], &[("CHOIR_NODE_NAME", format!("s{number}"))]].concat(),
                )
            })
            .collect();
        let mut fleet = Self { workers: Vec::new(), servers, nats, postgres };
        (0..workers).for_each(|_| fleet.add_worker());
        fleet
    }

    /// It is given nothing but a name and a token.
    pub fn add_worker(&mut self) {
        self.add(Server::alone(&[]));
    }

    pub fn add(&mut self, mut worker: Server) {
        worker.settings.push(("CHOIR_NODE_NAME".into(), format!("w{}", self.workers.len())));
        worker.work(&["--token", &self.servers[0].cli(&["worker", "token"])]);
        self.workers.push(worker);
    }

    /// The number of the worker that holds it.
    pub async fn holder(&self, workspace: &Workspace) -> usize {
        workspace.get("").await.json()["host"]["name"]
            .as_str()
            .unwrap()
            .strip_prefix('w')
            .unwrap()
            .parse()
            .unwrap()
    }
}

impl Workspace {
    /// The same, reached through another server.
    pub fn through(&self, server: &Server) -> Self {
        let mut other = self.clone();
        other.client.origin = server.origin();
        other
    }
}
