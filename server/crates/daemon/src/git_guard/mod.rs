//! In a linked folder, keeps the sandbox from giving the host's git anything to execute.
//!
//! Read-only mounts cannot do that: they do not cover a repository that is made later, and one is
//! lost when the host replaces its file. Watching comes too late. So the workload may itself change
//! nothing in the folder. Each attempt goes to a supervisor, which makes the change if it is harmless
//! or the person allows it. What the host does there is never touched.

mod caller;
mod emulation;
mod layout;
mod rules;
mod supervisor;
mod syscalls;
mod unchecked;

use std::io;
use std::path::Path;

use choir_daemon_rpc::{Channel, Fault, LinkedFolder, calls};
use choir_types::WsPath;
use tokio::sync::{Mutex, mpsc};

use self::layout::Layout;
use self::supervisor::{Question, Supervisor};
use crate::capability::reading_all;
use crate::processes::Spawner;

pub(crate) struct GitGuard {
    /// What it starts is guarded.
    pub spawner: Spawner,
    questions: Mutex<mpsc::Receiver<Question>>,
}

impl GitGuard {
    pub fn start(folder: LinkedFolder) -> io::Result<Self> {
        let root = Path::new(WsPath::MOUNT);
        let unable = |why: &dyn std::fmt::Display| {
            io::Error::other(format!("the linked folder cannot be guarded: {why}"))
        };
        let yama =
            std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        if ["2", "3"].contains(&yama.trim()) {
            return Err(unable(&"kernel.yama.ptrace_scope is above 1"));
        }
        let restricted = Spawner::default().restricted(|| syscalls::hand_over(root));
        let (spawner, listener) = restricted.map_err(|error| unable(&error))?;
        let (ask, questions) = mpsc::channel(1);
        std::thread::Builder::new().spawn(move || {
            Supervisor::run(listener, reading_all(|| Layout::new(folder, root)), ask)
        })?;
        Ok(Self { spawner, questions: questions.into() })
    }

    pub async fn relay_questions(
        &self,
        channel: &mut Channel<calls::WatchGitGuard>,
    ) -> Result<(), Fault> {
        while let Some((change, answer)) = self.questions.lock().await.recv().await {
            channel.send(&change).await?;
            let _ = answer.send(channel.recv().await?);
        }
        Ok(())
    }
}
