//! Keeps one service running.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use choir_base::Tail;
use choir_daemon_rpc::{ExecSpec, SHELL_PROGRAM};
use choir_types::{Service, ServiceState, ServiceStatus, WsPath};
use parking_lot::Mutex;
use rustix::process::{Signal, kill_process, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpStream, unix::pipe};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::processes::{Job, Process, table};
use crate::{Daemon, exec};

const DATA: &str = ".local/state/choir/services";
const DATA_VARIABLE: &str = "SERVICE_DATA";
const LOG_BYTES: usize = 64 * 1024;
/// After this many, nobody waits for it, though it is still tried.
const FAILED_STARTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// One that has lived this long is restarted with the first pause again.
const STEADY_AFTER: Duration = Duration::from_secs(10);
/// With no port and no check, it is ready if it has not died by then.
const ASSUMED_READY_AFTER: Duration = Duration::from_millis(300);
const CHECK_WITHIN: Duration = Duration::from_secs(10);
/// For each signal. PostgreSQL waits for its clients at the first, and not at the second.
const STOPS_WITHIN: Duration = Duration::from_millis(1500);

pub struct Runner {
    pub service: Service,
    pub job: Job,
    daemon: Arc<Daemon>,
    progress: Mutex<Progress>,
    log: Mutex<Tail<LOG_BYTES>>,
    task: Mutex<Option<AbortHandle>>,
}

struct Progress {
    status: ServiceStatus,
    failed_starts: u32,
    is_overdue: bool,
}

fn job_name(service: &Service) -> String {
    format!("service {}", service.name)
}

impl Runner {
    pub fn start(daemon: Arc<Daemon>, service: Service, earlier_log: String) -> Arc<Self> {
        let status = ServiceStatus::new(service.name.clone(), ServiceState::Starting);
        let runner = Arc::new(Self {
            job: Job::named(&job_name(&service), true),
            service,
            daemon,
            progress: Mutex::new(Progress { status, failed_starts: 0, is_overdue: false }),
            log: Mutex::default(),
            task: Mutex::default(),
        });
        runner.log.lock().push(earlier_log.as_bytes());
        *runner.task.lock() = Some(tokio::spawn(runner.clone().keep_running()).abort_handle());
        runner
    }

    pub fn status(&self) -> ServiceStatus {
        self.progress.lock().status.clone()
    }

    /// Whether there is no more point in waiting for it.
    pub fn is_settled(&self) -> bool {
        let Progress { status, failed_starts, is_overdue } = &*self.progress.lock();
        let is_on_its_way =
            matches!(status.state, ServiceState::Starting | ServiceState::Restarting);
        !is_on_its_way || *failed_starts >= FAILED_STARTS || *is_overdue
    }

    pub fn log(&self) -> String {
        self.log.lock().text()
    }

    /// Gives it time to save its data.
    pub async fn stop(&self) {
        self.task.lock().take().inspect(AbortHandle::abort);
        self.update(|it| {
            (it.status.state, it.failed_starts, it.is_overdue) =
                (ServiceState::Restarting, 0, false)
        });
        for signal in [Signal::TERM, Signal::INT] {
            for member in self.members() {
                let _ = kill_process(member.pid, signal);
            }
            let _ = timeout(STOPS_WITHIN, self.all_ended(Duration::from_millis(20))).await;
        }
        self.job.end().await;
    }

    async fn keep_running(self: Arc<Self>) {
        let within = Duration::from_secs(self.service.start_seconds);
        let (mut pause, mut due) = (FIRST_PAUSE, Instant::now() + within);
        loop {
            let began = Instant::now();
            self.update(|it| it.status.state = ServiceState::Starting);
            let code = tokio::select! {
                code = self.run() => code,
                never = self.watch_readiness(due) => match never {},
            };
            if self.service.once {
                let state = if code == 0 { ServiceState::Done } else { ServiceState::Failed };
                return self
                    .update(|it| (it.status.state, it.status.exit_code) = (state, Some(code)));
            }
            let was_ready = self.status().state == ServiceState::Ready;
            let was_steady = was_ready && began.elapsed() > STEADY_AFTER;
            if was_ready {
                due = Instant::now() + within;
            }
            self.update(|it| {
                it.failed_starts = if was_steady { 0 } else { it.failed_starts + 1 };
                (it.status.state, it.status.exit_code) = (ServiceState::Restarting, Some(code));
                it.status.restarts += 1;
            });
            self.job.end().await;
            pause = if began.elapsed() > STEADY_AFTER { FIRST_PAUSE } else { pause };
            sleep(pause).await;
            self.log.lock().push(
                format!("choir: It exited with status {code}, and is started again.\n").as_bytes(),
            );
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Returns its exit code.
    async fn run(self: &Arc<Self>) -> i32 {
        let start = || {
            let (reader, writer) = io::pipe()?;
            let (mut output, runner) =
                (pipe::Receiver::from_owned_fd(reader.into())?, self.clone());
            tokio::spawn(async move {
                let mut chunk = vec![0; 8192];
                while let Ok(length @ 1..) = output.read(&mut chunk).await {
                    runner.daemon.processes.tails.note(runner.job, &chunk[..length]);
                    runner.log.lock().push(&chunk[..length]);
                }
            });
            self.spawn(&self.service.command, job_name(&self.service), writer)
        };
        let code = match start() {
            Ok(process) => process.exit_code.await.unwrap_or(-1),
            Err(error) => {
                self.log.lock().push(format!("choir: It could not start: {error}.\n").as_bytes());
                126
            }
        };
        // One that has put itself in the background lives for as long as any of it does.
        if code == 0 && !self.service.once {
            self.all_ended(Duration::from_millis(500)).await;
        }
        code
    }

    async fn watch_readiness(&self, due: Instant) -> std::convert::Infallible {
        let mut ready = std::pin::pin!(self.become_ready());
        // A start command that never ends is a server.
        if timeout_at(due, &mut ready).await.is_err() && !self.service.once {
            self.update(|it| it.is_overdue = true);
            ready.await;
        }
        self.update(|it| (it.status.state, it.is_overdue) = (ServiceState::Ready, false));
        std::future::pending().await
    }

    async fn become_ready(&self) {
        let Service { port, ready, once, .. } = &self.service;
        if *once {
            return std::future::pending().await;
        } else if port.is_none() && ready.is_none() {
            return sleep(ASSUMED_READY_AFTER).await;
        }
        let mut pause = Duration::from_millis(10);
        loop {
            sleep(pause).await;
            if self.is_listening().await && self.passes_check().await {
                return;
            }
            pause = pause.mul_f32(1.2).min(Duration::from_secs(2));
        }
    }

    async fn is_listening(&self) -> bool {
        let Some(port) = self.service.port else { return true };
        TcpStream::connect(("127.0.0.1", port)).await.is_ok()
            || TcpStream::connect(("::1", port)).await.is_ok()
    }

    async fn passes_check(&self) -> bool {
        let Some(line) = &self.service.ready else { return true };
        let job = format!("{}/check", job_name(&self.service));
        let started =
            io::pipe().and_then(|(unread, writer)| Ok((unread, self.spawn(line, job, writer)?)));
        let Ok((_unread, process)) = started else { return false };
        let outcome = timeout(CHECK_WITHIN, process.exit_code).await;
        if outcome.is_err() {
            let _ = kill_process_group(process.pid, Signal::KILL);
        }
        outcome == Ok(Ok(0))
    }

    fn spawn(&self, line: &str, job: String, output: io::PipeWriter) -> io::Result<Process> {
        let Daemon { root, processes, .. } = &*self.daemon;
        let data = root.home.join(DATA).join(&self.service.name);
        std::fs::create_dir_all(&data)?;
        let spec = ExecSpec {
            program: SHELL_PROGRAM.into(),
            args: ["-c", "--", line].map(String::from).into(),
            cwd: WsPath::root(),
            variables: vec![(DATA_VARIABLE.into(), data.display().to_string())],
            timeout_ms: 0,
            merge_output: true,
            takes_input: false,
            job,
            // It runs the workspace's code, which an agent may have written.
            by_agent: true,
        };
        exec::spawn(processes, &spec, root.path(), Stdio::null(), [output.try_clone()?, output])
    }

    fn members(&self) -> Vec<table::Entry> {
        table::all().into_iter().filter(|one| one.job() == Some(self.job)).collect()
    }

    async fn all_ended(&self, look_every: Duration) {
        while !self.members().is_empty() {
            sleep(look_every).await;
        }
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress.lock());
        self.daemon.services.changed.send_replace(());
    }
}
