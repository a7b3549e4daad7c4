//! Stop and Destroy, which wait for nothing slow. Files are on disk in any case, and the next start
//! takes the checkpoint that was missed.

use std::sync::{Arc, Weak};
use std::time::Duration;

use choir_api::SandboxChange;
use choir_daemon_rpc::Sandbox;
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Supervisor;

/// For runs to end, and for a last checkpoint.
const GRACE: Duration = Duration::from_secs(5);

/// What can be reached without the locks that slow work holds.
#[derive(Default)]
pub struct Interrupts {
    slow_work: Mutex<CancellationToken>,
    start: Mutex<CancellationToken>,
    sandbox: Mutex<Weak<Sandbox>>,
}

impl Interrupts {
    /// Cancelled by the next Stop or Destroy.
    pub fn slow_work(&self) -> CancellationToken {
        self.slow_work.lock().clone()
    }

    /// Cancelled only by force, since a save may be waiting for the start.
    pub fn start(&self) -> CancellationToken {
        self.start.lock().clone()
    }

    pub fn started(&self, sandbox: &Arc<Sandbox>) {
        *self.sandbox.lock() = Arc::downgrade(sandbox);
    }

    fn cut_slow_work(&self) {
        std::mem::take(&mut *self.slow_work.lock()).cancel();
    }

    pub fn kill(&self) {
        self.cut_slow_work();
        std::mem::take(&mut *self.start.lock()).cancel();
        self.sandbox.lock().upgrade().inspect(|sandbox| sandbox.stop());
    }
}

impl Supervisor {
    /// Stops the sandbox in order once its runs have `ended`, or by force if that takes long.
    pub async fn stop_soon(self: &Arc<Self>, ended: impl Future<Output = ()>) {
        let supervisor = self.clone();
        self.interrupts.cut_slow_work();
        let mut ended = std::pin::pin!(ended);
        if timeout(GRACE, &mut ended).await.is_err() {
            self.interrupts.kill();
            let _ = timeout(GRACE / 5, ended).await;
        }
        // On its own task, since a checkpoint must not be dropped halfway.
        let mut stop =
            tokio::spawn(async move { supervisor.stop_for(Some(SandboxChange::Stopped)).await });
        if timeout(GRACE, &mut stop).await.is_err() {
            self.interrupts.kill();
            let _ = timeout(GRACE / 5, stop).await;
        }
    }

    /// Gives its runs a moment to have `ended`, before it is destroyed.
    pub async fn wind_up(&self, ended: impl Future<Output = ()>) {
        self.interrupts.cut_slow_work();
        let _ = timeout(GRACE / 2, ended).await;
    }
}
