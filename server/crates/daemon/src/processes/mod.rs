//! Starting and reaping processes.
//!
//! The first process must reap every orphan, so one loop waits for all children.

mod job;
mod spawner;
pub mod table;
mod tails;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock, OnceLock};

use choir_daemon_rpc::{START_VARIABLE, Start};
use choir_types::Enforcement;
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, oneshot};

pub use self::job::{Job, Pipeline, end_gently, end_where};
pub use self::spawner::Spawner;
use crate::unchecked;

pub struct Processes {
    waiters: Mutex<HashMap<Pid, oneshot::Sender<i32>>>,
    environment: Mutex<Vec<(String, String)>>,
    bounds: Arc<Bounds>,
    spawner: Spawner,
    /// Made for the first of an agent's commands. It holds none if the kernel has no Landlock.
    agents_spawner: OnceLock<Option<Spawner>>,
    started: Notify,
    pub tails: tails::Tails,
    pub own_program: Vec<String>,
    /// Held open, since its path names nothing once an upgrade has replaced it.
    pub binary: OwnedFd,
}

pub struct Process {
    pub pid: Pid,
    pub exit_code: oneshot::Receiver<i32>,
}

/// What holds the workload and not the daemon, which must go on answering at any limit.
pub struct Bounds {
    cgroups: Vec<File>,
    rlimits: Vec<(Resource, u64)>,
    /// With no cap on CPU, the workload at least gives way to the server.
    yields: bool,
    /// Not in host mode, where a filter would also stop `sudo`.
    mark_filter: Option<seccompiler::BpfProgram>,
}

/// By the full path that the provider gives, so that no declared `PATH` can lose it.
pub fn shell() -> &'static str {
    static SHELL: LazyLock<String> =
        LazyLock::new(|| std::env::var("SHELL").unwrap_or("bash".into()));
    &SHELL
}

pub fn shell_name() -> &'static str {
    shell().rsplit('/').next().unwrap_or_default()
}

impl Bounds {
    fn new(start: &Start) -> io::Result<Self> {
        use choir_types::Resource as Limited;
        let rlimit = |limit: &choir_types::Limit| match (limit.resource, limit.enforced_by) {
            (Limited::Memory, Enforcement::Rlimit) => Some((Resource::Data, limit.most)),
            (Limited::Processes, Enforcement::Rlimit) => Some((Resource::Nproc, limit.most)),
            (Limited::Disk, _) => Some((Resource::Fsize, limit.most)),
            _ => None,
        };
        Ok(Self {
            cgroups: start
                .joins
                .iter()
                .map(|join| unchecked::inherited(*join))
                .collect::<io::Result<_>>()?,
            rlimits: start.limits.iter().filter_map(rlimit).chain([(Resource::Core, 0)]).collect(),
            mark_filter: (start.unconfined_in.is_none().then(job::mark_filter))
                .transpose()
                .map_err(io::Error::other)?,
            yields: start.limits.iter().any(|limit| {
                limit.resource == Limited::Cpu && limit.enforced_by == Enforcement::None
            }),
        })
    }

    /// Runs in a child, between fork and exec.
    pub fn enter(&self, job: Job) -> io::Result<()> {
        for cgroup in &self.cgroups {
            rustix::io::write(cgroup, b"0")?;
        }
        for (resource, most) in self.rlimits.iter().copied().chain([(Resource::Locks, job.mark())])
        {
            let most = Some(most.min(getrlimit(resource).maximum.unwrap_or(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        if self.yields {
            rustix::process::nice(10)?;
        }
        if let Some(filter) = &self.mark_filter {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        Ok(())
    }
}

impl Processes {
    pub fn start(start: &Start, spawner: Spawner) -> io::Result<Arc<Self>> {
        let binary = start.binary.as_deref().unwrap_or("/proc/self/exe".as_ref());
        let processes = Arc::new(Self {
            waiters: Mutex::default(),
            environment: Mutex::default(),
            bounds: Arc::new(Bounds::new(start)?),
            spawner,
            agents_spawner: OnceLock::new(),
            started: Notify::new(),
            tails: tails::Tails::default(),
            own_program: start.own_program.clone(),
            binary: rustix::fs::open(binary, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
        });
        let mut child_ended = signal(SignalKind::child())?;
        let reaper = processes.clone();
        tokio::spawn(async move {
            while child_ended.recv().await.is_some() {
                reaper.reap();
            }
        });
        Ok(processes)
    }

    pub fn set_environment(&self, variables: Vec<(String, String)>) {
        *self.environment.lock() = variables;
    }

    pub fn confine(&self, command: &mut Command, job: Job) {
        command.env_remove(START_VARIABLE).envs(self.environment.lock().clone());
        unchecked::bind_command(command, self.bounds.clone(), job);
    }

    pub fn confine_shell(
        &self,
        command: pty_process::blocking::Command,
        job: Job,
    ) -> pty_process::blocking::Command {
        let command = command.env_remove(START_VARIABLE).envs(self.environment.lock().clone());
        unchecked::bind_shell(command, self.bounds.clone(), job)
    }

    /// Returns once the workload has a process.
    pub async fn any(&self) {
        let started = self.started.notified();
        if table::all().is_empty() {
            started.await;
        }
    }

    /// Whether no process of an agent's can have taken over one of the person's.
    pub fn keeps_agents_apart(&self) -> bool {
        self.bounds.mark_filter.is_none() || self.agents_spawner.get().is_none_or(Option::is_some)
    }

    pub fn spawn<E: Send + 'static>(
        &self,
        job: Job,
        start: impl FnOnce() -> Result<Child, E> + Send + 'static,
    ) -> Result<Process, E> {
        let apart = || Some(self.spawner.restricted(spawner::enter_own_domain).ok()?.0);
        let agents = (job.is_agents() && self.bounds.mark_filter.is_some())
            .then(|| self.agents_spawner.get_or_init(apart).as_ref());
        // Held across the start, so that a quick child is not reaped before it is listed.
        let mut waiters = self.waiters.lock();
        let pid = Pid::from_child(&agents.flatten().unwrap_or(&self.spawner).run(start)?);
        let (waiter, exit_code) = oneshot::channel();
        waiters.insert(pid, waiter);
        self.started.notify_waiters();
        Ok(Process { pid, exit_code })
    }

    fn reap(&self) {
        let mut waiters = self.waiters.lock();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            let code = status.exit_status().or(status.terminating_signal().map(|n| 128 + n));
            if let Some(code) = code
                && let Some(waiter) = waiters.remove(&pid)
            {
                let _ = waiter.send(code);
            }
        }
    }
}
