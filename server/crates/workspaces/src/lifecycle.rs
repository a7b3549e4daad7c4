//! A workspace's sandbox starts on demand and stops when idle.

use std::sync::Arc;

use choir_daemon::protocol::{Request, Status, TerminalRequest};
use choir_sandbox::{Role, Sandbox};

use crate::{Result, Workspace};

impl Workspace {
    /// The running sandbox. A caller that finds it starting waits. It does not stop for being
    /// idle while a caller holds it.
    pub async fn sandbox(self: &Arc<Self>) -> Result<Arc<Sandbox>> {
        self.activity.note_use();
        if let Some(running) = self.sandbox.lock().await.as_ref().filter(|s| s.is_running()) {
            return Ok(running.clone());
        }
        // On its own task, so that a caller who gives up cannot cut a recovery short.
        let workspace = self.clone();
        crate::ledger::joined(tokio::spawn(async move { workspace.start().await }).await)
    }

    async fn start(self: Arc<Self>) -> Result<Arc<Sandbox>> {
        let mut slot = self.sandbox.lock().await;
        if let Some(running) = slot.as_ref().filter(|sandbox| sandbox.is_running()) {
            return Ok(running.clone());
        }
        let linked_folder = self.info.linked_folder.as_ref().map(Into::into);
        let role = Role::Workspace { id: self.info.id.clone(), linked_folder };
        let sandbox = Arc::new(Sandbox::start(&*self.services.provider, role).await?);
        // A terminal must still open when history fails: it is how a full disk gets mended.
        if let Err(error) = self.recorder(&sandbox).await.recover().await {
            tracing::warn!(workspace = %self.info.id, "no checkpoint at start: {error}");
        }
        *slot = Some(sandbox.clone());
        tokio::spawn(self.clone().tend(sandbox.clone()));
        Ok(sandbox)
    }

    pub(crate) async fn stop(&self) {
        if let Some(sandbox) = self.sandbox.lock().await.take() {
            self.checkpoint_quietly(&sandbox).await;
            sandbox.stop();
        }
    }

    /// Lasts as long as the sandbox.
    async fn tend(self: Arc<Self>, sandbox: Arc<Sandbox>) {
        let after_terminals = async {
            let watch = sandbox.open(Request::Terminal(TerminalRequest::WatchQuiet)).await;
            let Ok(mut watch) = watch else { return };
            while watch.replies.wait::<()>().await.is_ok() {
                self.checkpoint_quietly(&sandbox).await;
            }
        };
        let after_commands = async {
            while sandbox.is_running() {
                tokio::select! {
                    () = self.activity.commands_fell_quiet() => self.checkpoint_quietly(&sandbox).await,
                    () = sandbox.stopped() => {}
                }
            }
        };
        let when_idle = async {
            let idle_after = self.services.idle_after;
            while tokio::time::timeout(idle_after / 4, sandbox.stopped()).await.is_err() {
                self.stop_if_idle(&sandbox).await;
            }
        };
        tokio::join!(after_terminals, after_commands, when_idle);
    }

    async fn stop_if_idle(&self, sandbox: &Arc<Sandbox>) {
        // The slot and `tend`.
        const OWN_REFERENCES: usize = 2;
        if self.activity.unused_for() < self.services.idle_after {
            return;
        }
        let mut slot = self.sandbox.lock().await;
        if Arc::strong_count(sandbox) == OWN_REFERENCES
            && !sandbox.is_in_use()
            && sandbox.call(Request::Status).await.is_ok_and(|s: Status| s.processes == 0)
        {
            self.checkpoint_quietly(sandbox).await;
            sandbox.stop();
            *slot = None;
        }
    }

    async fn checkpoint_quietly(&self, sandbox: &Arc<Sandbox>) {
        let mut recorder = self.recorder(sandbox).await;
        // A turn ends in a checkpoint of its own.
        if recorder.is_in_turn() || !sandbox.is_running() {
            return;
        }
        if let Err(error) = recorder.record_others().await {
            tracing::warn!(workspace = %self.info.id, "checkpoint failed: {error}");
        }
    }
}
