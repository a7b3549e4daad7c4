//! Starting and reaping processes.
//!
//! The first process must reap every orphan, so one loop waits for all children.

mod job;
pub mod table;
mod tails;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::process::{Child, Command};
use std::sync::Arc;

use choir_api::Enforcement;
use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, oneshot};

pub use self::job::{Job, Pipeline, end_gently, end_where};
use crate::protocol::{START_VARIABLE, Start};
use crate::unchecked;

pub struct Processes {
    waiters: Mutex<HashMap<Pid, oneshot::Sender<i32>>>,
    environment: Mutex<Vec<(String, String)>>,
    bounds: Arc<Bounds>,
    pub started: Notify,
    pub tails: tails::Tails,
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
}

impl Bounds {
    fn new(start: &Start) -> io::Result<Self> {
        use choir_api::Resource as Limited;
        let rlimit = |limit: &choir_api::Limit| match (limit.resource, limit.enforced_by) {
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
        Ok(())
    }
}

impl Processes {
    pub fn start(start: &Start) -> io::Result<Arc<Self>> {
        let processes = Arc::new(Self {
            waiters: Mutex::default(),
            environment: Mutex::default(),
            bounds: Arc::new(Bounds::new(start)?),
            started: Notify::new(),
            tails: tails::Tails::default(),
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

    pub fn spawn<E>(&self, start: impl FnOnce() -> Result<Child, E>) -> Result<Process, E> {
        // Held across the start, so that a quick child is not reaped before it is listed.
        let mut waiters = self.waiters.lock();
        let pid = Pid::from_child(&start()?);
        let (waiter, exit_code) = oneshot::channel();
        waiters.insert(pid, waiter);
        self.started.notify_one();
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
