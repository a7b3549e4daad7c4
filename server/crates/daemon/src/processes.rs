//! Starting, reaping and ending processes.
//!
//! The first process must reap every orphan, so one loop waits for all children.

use std::collections::HashMap;
use std::io;
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Inherited by a job's descendants, so it finds those that left the process group.
pub const JOB_VARIABLE: &str = "SANDBOX_JOB";

#[derive(Default)]
pub struct Processes {
    waiters: Mutex<HashMap<Pid, oneshot::Sender<i32>>>,
}

pub struct Process {
    pub pid: Pid,
    pub exit_code: oneshot::Receiver<i32>,
}

impl Processes {
    pub fn start() -> io::Result<Arc<Self>> {
        let processes = Arc::new(Self::default());
        let mut child_ended = signal(SignalKind::child())?;
        let reaper = processes.clone();
        tokio::spawn(async move {
            while child_ended.recv().await.is_some() {
                reaper.reap();
            }
        });
        Ok(processes)
    }

    pub fn spawn<E>(&self, start: impl FnOnce() -> Result<Child, E>) -> Result<Process, E> {
        // Held across the start, so that a quick child is not reaped before it is listed.
        let mut waiters = self.waiters.lock();
        let pid = Pid::from_child(&start()?);
        let (waiter, exit_code) = oneshot::channel();
        waiters.insert(pid, waiter);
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

/// Every process in the sandbox but the daemon.
pub fn all() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .filter(|pid| !pid.is_init())
}

pub async fn end_job(job: &str) {
    // A process can fork between the look and the signal, so look again until none is left.
    for _ in 0..100 {
        let members: Vec<Pid> = all().filter(|pid| belongs_to(*pid, job)).collect();
        if members.is_empty() {
            return;
        }
        for pid in members {
            let _ = kill_process(pid, Signal::KILL);
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn belongs_to(pid: Pid, job: &str) -> bool {
    let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let wanted = format!("{JOB_VARIABLE}={job}");
    let mut rests =
        environment.split(|byte| *byte == 0).filter_map(|v| v.strip_prefix(wanted.as_bytes()));
    rests.any(|rest| rest.is_empty() || rest.starts_with(b"/"))
}
