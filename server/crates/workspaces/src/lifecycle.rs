//! A workspace's sandbox starts on demand, and stops when it is idle or told to.

use std::sync::Arc;

use choir_api::{Event, SandboxChange, SandboxStatus};
use choir_daemon::protocol::{Request, Status};
use choir_sandbox::{Role, Sandbox};

use crate::keeper::SandboxKeeper;
use crate::places::Place;
use crate::{Result, Workspace, WorkspaceError};

pub struct Running {
    pub sandbox: Arc<Sandbox>,
    keeper: Arc<SandboxKeeper>,
    _place: Place,
}

impl Workspace {
    /// The running sandbox. A caller that finds it starting waits. It does not stop for being
    /// idle while a caller holds it.
    pub async fn sandbox(self: &Arc<Self>) -> Result<Arc<Sandbox>> {
        self.activity.note_use();
        if let Some(sandbox) = live(&*self.running.lock().await) {
            return Ok(sandbox);
        }
        // On its own task, so that a caller who gives up cannot cut a recovery short.
        crate::ledger::joined(tokio::spawn(self.clone().start()).await)
    }

    /// Looking neither starts it nor keeps it from going idle.
    pub async fn status(&self) -> Result<SandboxStatus> {
        let sandbox = live(&*self.running.lock().await);
        let usage = match sandbox {
            Some(sandbox) => sandbox
                .call(Request::Usage)
                .await
                .map(Some)
                .or_else(|error| if sandbox.is_running() { Err(error) } else { Ok(None) })?,
            None => None,
        };
        Ok(SandboxStatus { running: usage.is_some(), limits: self.provider.limits().into(), usage })
    }

    /// Takes a checkpoint, and ends every process in it.
    pub async fn stop(&self) {
        self.stop_for(Some(SandboxChange::Stopped)).await;
    }

    pub(crate) async fn stop_for(&self, change: Option<SandboxChange>) {
        self.end(&mut *self.running.lock().await, change).await;
    }

    /// One that is starting or stopping is passed over, so two workspaces never wait on each other.
    pub(crate) async fn stop_if_idle(&self) {
        // The slot and `tend`.
        const OWN_REFERENCES: usize = 2;
        let Ok(mut slot) = self.running.try_lock() else { return };
        if let Some(Running { sandbox, .. }) = &*slot
            && Arc::strong_count(sandbox) == OWN_REFERENCES
            && !sandbox.is_in_use()
            && sandbox.call(Request::Status).await.is_ok_and(|status: Status| status.processes == 0)
        {
            self.end(&mut slot, Some(SandboxChange::Idle)).await;
        }
    }

    pub(crate) async fn renew_environment(&self) {
        if let Some(Running { sandbox, keeper, .. }) = &*self.running.lock().await {
            let _ = keeper.set_environment(sandbox).await;
        }
    }

    pub(crate) async fn announce(&self, change: SandboxChange) {
        self.emit_or_log(Event::SandboxChanged { workspace_id: self.info.id.clone(), change })
            .await;
    }

    async fn start(self: Arc<Self>) -> Result<Arc<Sandbox>> {
        let mut slot = self.running.lock().await;
        self.require_open()?;
        if let Some(sandbox) = live(&slot) {
            return Ok(sandbox);
        }
        *slot = None;
        self.services.require_held(&self.info.id).await?;
        let _place = self.places.take(&self).await?;
        let linked_folder = self.info.linked_folder.as_ref().map(Into::into);
        let role = Role::Workspace { id: self.info.id.clone(), linked_folder };
        let stopped = self.interrupts.start();
        let started = stopped.run_until_cancelled(Sandbox::start(&*self.provider, role)).await;
        let sandbox = Arc::new(started.ok_or(WorkspaceError::Stopped)??);
        self.interrupts.started(&sandbox);
        if self.info.linked_folder.is_some() {
            // From now, since recovery may finish a merge. It does not count as a use.
            let watch = sandbox.open(Request::WatchGitGuard).await?;
            tokio::spawn(self.clone().answer_git_guard(watch, Arc::downgrade(&sandbox)));
        }
        let keeper = Arc::new(SandboxKeeper::new(self.clone(), &sandbox));
        let recover = async { self.recorder(&sandbox).await.recover().await };
        let (configured, recovered) = tokio::join!(keeper.set_environment(&sandbox), recover);
        configured?;
        // A terminal must still open when history fails: it is how a full disk gets mended.
        if let Err(error) = recovered {
            tracing::warn!(workspace = %self.info.id, "no checkpoint at start: {error}");
        }
        *slot = Some(Running { sandbox: sandbox.clone(), keeper: keeper.clone(), _place });
        tokio::spawn(self.clone().tend(sandbox.clone(), keeper));
        Ok(sandbox)
    }

    pub(crate) async fn end(&self, slot: &mut Option<Running>, change: Option<SandboxChange>) {
        let Some(running) = slot.take() else { return };
        let sandbox = running.sandbox.clone();
        // Held until it has stopped, so that no save begins in between.
        let mut recorder = tokio::select! {
            recorder = self.recorder(&sandbox) => Some(recorder),
            () = sandbox.stopped() => None,
        };
        if let Some(recorder) = &mut recorder {
            recorder.record_quietly(choir_daemon::protocol::Rescan::Always).await;
        }
        // Its place is free by the time that anyone hears, and they hear before their terminals end.
        drop(running);
        if let Some(change) = change {
            self.announce(change).await;
        }
        sandbox.stop();
    }
}

fn live(slot: &Option<Running>) -> Option<Arc<Sandbox>> {
    slot.as_ref().map(|running| running.sandbox.clone()).filter(|sandbox| sandbox.is_running())
}
