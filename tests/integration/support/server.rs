//! `choir serve` on a free port, with a data folder of its own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Authenticator, Client, Postgres, Workspace};

/// What this machine needs to reach the package registries, and to find its tools.
const INHERITED: [&str; 10] = [
    "PATH",
    "HOME",
    "RUSTUP_HOME",
    "CARGO_HOME",
    "SSL_CERT_FILE",
    "https_proxy",
    "HTTPS_PROXY",
    "NPM_CONFIG_REGISTRY",
    "PIP_INDEX_URL",
    "NODE_EXTRA_CA_CERTS",
];
pub const OTHER_USER: u32 = 4321;

pub struct Server {
    pub folder: TempDir,
    pub port: u16,
    /// The last line that it printed.
    pub link: String,
    pub settings: Vec<(String, String)>,
    process: Option<Child>,
    /// Set where it must not run as root, to a copy that another user can reach.
    unprivileged: Option<PathBuf>,
    /// With TEST_ON=worker, every test's workspaces are on one, and its records in PostgreSQL.
    behind: Option<Box<(Server, Postgres)>>,
}

impl Server {
    pub fn stopped(settings: &[(&str, String)]) -> Self {
        let mut server = Self::alone(settings);
        if std::env::var("TEST_ON").is_ok_and(|place| place == "worker")
            && server.setting("CHOIR_DATABASE_URL").is_none()
        {
            let postgres = Postgres::start();
            server.settings.push(("CHOIR_DATABASE_URL".into(), postgres.url.clone()));
            server.behind = Some((Self::alone(&[]), postgres).into());
        }
        server
    }

    pub fn alone(settings: &[(&str, String)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let settings =
            settings.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        Self {
            folder,
            port: 0,
            link: String::new(),
            settings,
            process: None,
            unprivileged: None,
            behind: None,
        }
    }

    /// Not started yet. It runs as another user if the tests run as root.
    pub fn unprivileged(settings: &[(&str, String)]) -> Self {
        let mut server = Self::alone(settings);
        if rustix::process::geteuid().is_root() {
            let (binary, copy) = (binary(), server.path("choir"));
            fs::hard_link(&binary, &copy)
                .or_else(|_| Command::new("cp").arg(binary).arg(&copy).status().map(drop))
                .unwrap();
            server.settings.push(("HOME".into(), server.host_folder("home").display().to_string()));
            server.host_folder("data");
            server.unprivileged = Some(copy);
        }
        server
    }

    pub fn start(settings: &[(&str, String)]) -> Self {
        let mut server = Self::stopped(settings);
        server.serve();
        server
    }

    /// On the port that it had before, if it had one.
    pub fn serve(&mut self) {
        let lines = self.launch(&["serve", "--listen", &format!("127.0.0.1:{}", self.port)], 3);
        self.port = lines[0].trim_end_matches('.').rsplit(':').next().unwrap().parse().unwrap();
        self.link = lines[2].clone();
        if let Some(mut behind) = self.behind.take() {
            behind.0.settings = self.settings.clone();
            behind.0.work(&["--token", &self.cli(&["worker", "token"])]);
            self.behind = Some(behind);
        }
    }

    /// As a worker.
    pub fn work(&mut self, flags: &[&str]) {
        self.link = self.launch(&[&["worker"], flags].concat(), 1).remove(0);
    }

    fn launch(&mut self, arguments: &[&str], count: usize) -> Vec<String> {
        let log = File::options().append(true).create(true).open(self.path("log")).unwrap();
        let mut command = self.command(arguments);
        let process =
            self.process.insert(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let lines: Vec<String> = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .take(count)
            .map(Result::unwrap)
            .collect();
        assert_eq!(lines.len(), count, "it did not start: {}", self.log());
        lines
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        self.settings.iter().rev().find(|(key, _)| key == name).map(|(_, value)| value.clone())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.take_if(|process| process.try_wait().unwrap().is_some());
        self.process.is_none()
    }

    pub fn stop(&mut self, signal: Signal) {
        if let Some(behind) = &mut self.behind {
            behind.0.stop(signal);
        }
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), signal).unwrap();
            process.wait().unwrap();
        }
    }

    pub fn crash_and_restart(&mut self) {
        self.stop(Signal::KILL);
        self.serve();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.unprivileged.clone().unwrap_or_else(binary));
        if self.unprivileged.is_some() {
            command.uid(OTHER_USER).gid(OTHER_USER).current_dir(&self.folder);
        }
        command.args(arguments).arg("--data").arg(self.path("data")).env_clear();
        command.envs(std::env::vars().filter(|(name, _)| INHERITED.contains(&name.as_str())));
        command.env("CHOIR_LOG", "debug").envs(self.settings.clone());
        command
    }

    /// The last line of a command that must succeed.
    pub fn cli(&self, arguments: &[&str]) -> String {
        self.cli_output(arguments).lines().last().unwrap().into()
    }

    pub fn cli_output(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", text_of(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that must fail says.
    pub fn cli_error(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", text_of(&output));
        text_of(&output)
    }

    pub fn user(&self, name: &str) -> Client {
        self.cli(&["user", "add", name]);
        self.token(name, "control")
    }

    /// Signed in with a passkey.
    pub async fn admin(&self, name: &str) -> (Client, Authenticator) {
        let mut key = Authenticator::new(self.anonymous());
        let reply = key.join(&self.cli(&["user", "add", name, "--admin"])).await;
        (key.session(reply), key)
    }

    pub fn pid(&self) -> i32 {
        self.process.as_ref().unwrap().id() as i32
    }

    pub fn token(&self, user: &str, scope: &str) -> Client {
        let token = self.cli(&["token", "create", "--user", user, "--scope", scope]);
        self.anonymous().with("authorization", &format!("Bearer {token}"))
    }

    pub fn anonymous(&self) -> Client {
        Client::new(self.origin())
    }

    pub fn origin(&self) -> String {
        format!("http://localhost:{}", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn files_of(&self, workspace: &Workspace) -> PathBuf {
        let holder = self.behind.as_ref().map_or(self, |behind| &behind.0);
        holder.path(&format!("data/workspaces/{}/files", workspace.id))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
            + &self.behind.as_ref().map(|behind| behind.0.log()).unwrap_or_default()
    }

    /// A folder beside the data folder that a user other than root owns.
    pub fn host_folder(&self, name: &str) -> PathBuf {
        let folder = self.path(name);
        fs::create_dir(&folder).unwrap();
        if folder.metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(&folder, Some(OTHER_USER), Some(OTHER_USER)).unwrap();
        }
        folder
    }

    /// The host's ids of everything that the server has started, parents first.
    pub fn descendants(&self) -> Vec<i32> {
        descendants_of(self.pid())
    }
}

pub fn descendants_of(ancestor: i32) -> Vec<i32> {
    let mut found = vec![ancestor];
    let parent_of = |pid: i32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some((pid, stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse::<i32>().ok()?))
    };
    let all = fs::read_dir("/proc").unwrap().flatten();
    let all: Vec<_> =
        all.filter_map(|entry| parent_of(entry.file_name().to_str()?.parse().ok()?)).collect();
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(all.iter().filter(|process| process.1 == parent).map(|process| process.0));
        next += 1;
    }
    found.split_off(1)
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop(if std::thread::panicking() { Signal::KILL } else { Signal::TERM });
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "{}",
                log.lines().filter(|line| !line.contains("DEBUG")).collect::<Vec<_>>().join("\n")
            );
        }
    }
}

pub fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

/// One line of a process's status, such as `VmHWM`, in bytes.
pub fn memory_of(pid: i32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
}

/// The benchmarks and the soak are built apart from the binary that they drive.
pub fn binary() -> PathBuf {
    let built = option_env!("CARGO_BIN_EXE_choir").map(Into::into);
    std::env::var_os("TEST_BINARY").or(built).expect("TEST_BINARY names a binary").into()
}
