//! Shells that outlive their viewers.

mod answering;
mod session;
mod trace;
mod typists;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use choir_daemon_rpc::{Channel, Fault, FaultKind, TerminalUse, calls};
use choir_types::{TerminalId, TerminalSize, limits};
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::session::Session;
use crate::processes::{Job, Processes};

const QUIET_AFTER: Duration = Duration::from_millis(700);
/// A program that never stops printing is reported this many quiet periods apart.
const LONGEST_BURST: usize = 40;

pub struct Terminals {
    folder: std::path::PathBuf,
    processes: Arc<Processes>,
    sessions: Arc<Mutex<Vec<Arc<Session>>>>,
    activity: Arc<Activity>,
}

#[derive(Default)]
struct Activity {
    /// Since it was last asked. What that terminal did is no longer known.
    one_ended: AtomicBool,
    burst: Notify,
}

impl Activity {
    async fn fallen_quiet(&self) {
        self.burst.notified().await;
        for _ in 0..LONGEST_BURST {
            tokio::time::sleep(QUIET_AFTER).await;
            if futures::FutureExt::now_or_never(self.burst.notified()).is_none() {
                return;
            }
        }
    }
}

impl Terminals {
    pub fn new(processes: Arc<Processes>, folder: &std::path::Path) -> Self {
        Self {
            folder: folder.into(),
            processes,
            sessions: Arc::default(),
            activity: Arc::default(),
        }
    }

    pub fn ids(&self) -> Vec<TerminalId> {
        self.sessions.lock().iter().map(|session| session.id.clone()).collect()
    }

    pub async fn close(&self, id: &TerminalId) -> Result<(), Fault> {
        let session = self.find(id)?;
        self.activity.one_ended.store(true, Ordering::Relaxed);
        self.sessions.lock().retain(|session| session.id != *id);
        session.close().await;
        Ok(())
    }

    pub fn programs(&self, id: &TerminalId) -> Result<Vec<String>, Fault> {
        Ok(self.find(id)?.programs())
    }

    pub async fn attach(
        &self,
        id: &TerminalId,
        channel: &mut Channel<calls::AttachTerminal>,
    ) -> Result<(), Fault> {
        self.find(id)?.attach(channel).await
    }

    pub fn take_use(&self) -> TerminalUse {
        let one_ended = self.activity.one_ended.swap(false, Ordering::Relaxed);
        let least = if one_ended { TerminalUse::Typed } else { TerminalUse::Idle };
        self.sessions.lock().iter().map(|one| one.take_activity()).fold(least, Ord::max)
    }

    pub async fn report_quiet(
        &self,
        channel: &mut Channel<calls::WatchTerminals>,
    ) -> Result<(), Fault> {
        loop {
            self.activity.fallen_quiet().await;
            channel.send(&()).await?;
        }
    }

    /// Of those that are open.
    pub fn jobs(&self) -> Vec<Job> {
        self.sessions.lock().iter().map(|session| Job::named(session.id.as_str(), false)).collect()
    }

    pub fn open(&self, id: TerminalId, size: TerminalSize) -> Result<(), Fault> {
        let mut sessions = self.sessions.lock();
        if sessions.len() >= limits::TERMINALS {
            let message =
                format!("A workspace can have {} terminals. Close one first.", limits::TERMINALS);
            return Err(Fault::new(FaultKind::Limit, message));
        }
        let (session, shell) = Session::start(id.clone(), size, &self.processes, &self.folder)?;
        sessions.push(session.clone());
        let (sessions, activity, processes) =
            (self.sessions.clone(), self.activity.clone(), self.processes.clone());
        tokio::spawn(async move {
            let job = Job::named(id.as_str(), false);
            let on_output = |output: &[u8]| {
                activity.burst.notify_one();
                processes.tails.note(job, output);
            };
            let exit_code = session.pump(shell, on_output).await;
            activity.one_ended.store(true, Ordering::Relaxed);
            sessions.lock().retain(|session| session.id != id);
            session.end(exit_code);
        });
        Ok(())
    }

    fn find(&self, id: &TerminalId) -> Result<Arc<Session>, Fault> {
        let found = self.sessions.lock().iter().find(|session| session.id == *id).cloned();
        found.ok_or(Fault::new(FaultKind::NotFound, "That terminal has ended. Open a new one."))
    }
}
