//! Starts a workspace's sandbox on demand, and stops it when it is idle or told to.

mod background;
mod interrupts;
mod ports;
mod provisioning;
mod quota;
mod stages;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use choir_api::{Event, OpenPort, SandboxChange, SandboxStatus};
use choir_base::{Lease, Leases, joined};
use choir_daemon_rpc::{Sandbox, calls};
use choir_sandbox::Role;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::interrupts::Interrupts;
pub use self::quota::SandboxQuota;
use self::quota::SandboxSlot;
pub use self::stages::Stage;
use crate::checkpointer::Recorder;
use crate::context::Context;
use crate::egress::SandboxEgress;
use crate::environment::InEffect;
use crate::{Checkpointer, Egress, Result, WorkspaceError};

/// The daemon gives them three seconds to save their data.
const SERVICES_STOP_WITHIN: Duration = Duration::from_secs(4);

pub struct Supervisor {
    context: Arc<Context>,
    pub(crate) checkpointer: Arc<Checkpointer>,
    egress: Arc<Egress>,
    quota: Arc<SandboxQuota>,
    /// Locked before the checkpointer, never after it.
    running: tokio::sync::Mutex<Option<Running>>,
    leases: Leases,
    last_used: Mutex<Option<Instant>>,
    ports: Mutex<Vec<OpenPort>>,
    has_sign_ins: AtomicBool,
    pub(crate) interrupts: Interrupts,
}

struct Running {
    sandbox: Arc<Sandbox>,
    policy: Arc<SandboxEgress>,
    environment: InEffect,
    _slot: SandboxSlot,
}

/// A running sandbox, which is not stopped for being idle while this is held.
pub struct SandboxLease {
    sandbox: Arc<Sandbox>,
    _lease: Lease,
}

impl SandboxLease {
    /// For work that goes on only for as long as the sandbox happens to.
    pub fn client(&self) -> Arc<Sandbox> {
        self.sandbox.clone()
    }
}

impl std::ops::Deref for SandboxLease {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Supervisor {
    pub(crate) fn new(
        context: Arc<Context>,
        checkpointer: Arc<Checkpointer>,
        egress: Arc<Egress>,
        quota: Arc<SandboxQuota>,
    ) -> Self {
        Self {
            context,
            checkpointer,
            egress,
            quota,
            running: Default::default(),
            leases: Leases::default(),
            last_used: Mutex::default(),
            ports: Mutex::default(),
            has_sign_ins: false.into(),
            interrupts: Interrupts::default(),
        }
    }

    /// A caller that finds it starting waits.
    pub async fn lease(self: &Arc<Self>) -> Result<SandboxLease> {
        let _lease = self.leases.take();
        *self.last_used.lock() = Some(Instant::now());
        let running = live(&*self.running.lock().await);
        let sandbox = match running {
            Some(sandbox) => sandbox,
            // On its own task, so that a caller who gives up cannot cut a recovery short.
            None => joined(tokio::spawn(self.clone().start()).await)?,
        };
        Ok(SandboxLease { sandbox, _lease })
    }

    /// With a sandbox that runs. An orderly stop waits until it is dropped.
    pub(crate) async fn recorder(self: &Arc<Self>) -> Result<Recorder<'_>> {
        loop {
            let lease = self.lease().await?;
            let recorder = self.checkpointer.recorder(&lease.sandbox).await;
            if !recorder.sandbox.was_stopped() {
                return Ok(recorder.holding(lease._lease));
            }
        }
    }

    /// Looking neither starts it nor keeps it from going idle.
    pub async fn status(&self) -> Result<SandboxStatus> {
        let usage = match self.if_running().await {
            Some(sandbox) => sandbox
                .call(calls::GetUsage)
                .await
                .map(Some)
                .or_else(|error| if sandbox.is_running() { Err(error) } else { Ok(None) })?,
            None => None,
        };
        Ok(SandboxStatus {
            running: usage.is_some(),
            limits: self.context.provider.limits().into(),
            usage,
        })
    }

    fn unused_for(&self) -> Duration {
        self.last_used.lock().map_or(Duration::MAX, |used| used.elapsed())
    }

    /// Stops the sandbox and closes the workspace for good. Requests for it wait until the guard is
    /// dropped, and then open its successor.
    pub(crate) async fn retire(&self) -> Result<DropGuard> {
        let mut slot = self.running.lock().await;
        self.context.require_open()?;
        let over = self.context.retirement.get_or_init(CancellationToken::new).clone().drop_guard();
        self.end(&mut slot, None).await;
        self.context.closed.cancel();
        Ok(over)
    }

    /// With no last checkpoint, for a workspace that has been destroyed.
    pub(crate) async fn abandon(&self) {
        if let Some(running) = self.running.lock().await.take() {
            running.sandbox.stop();
        }
    }

    /// Takes a checkpoint, and ends every process in it.
    pub async fn stop(&self) {
        self.stop_for(Some(SandboxChange::Stopped)).await;
    }

    /// For while its folders are replaced.
    pub(crate) async fn hold_stopped(&self) -> impl Send + '_ {
        let mut slot = self.running.lock().await;
        self.end(&mut slot, None).await;
        slot
    }

    pub(crate) async fn stop_for(&self, change: Option<SandboxChange>) {
        self.end(&mut *self.running.lock().await, change).await;
    }

    /// One that is starting or stopping is passed over, so two workspaces never wait on each other.
    async fn stop_if_idle(&self) {
        let Ok(mut slot) = self.running.try_lock() else { return };
        if let Some(Running { sandbox, .. }) = &*slot
            && !self.leases.is_held()
            && !sandbox.is_in_use()
            && sandbox.call(calls::GetStatus).await.is_ok_and(|status| status.processes == 0)
        {
            self.end(&mut slot, Some(SandboxChange::Idle)).await;
        }
    }

    /// It neither starts it nor keeps it from going idle.
    pub async fn if_running(&self) -> Option<Arc<Sandbox>> {
        live(&*self.running.lock().await)
    }

    async fn announce(&self, change: SandboxChange) {
        self.context
            .emit_or_log(Event::SandboxChanged {
                workspace_id: self.context.info.id.clone(),
                change,
            })
            .await;
    }

    fn start(self: Arc<Self>) -> BoxFuture<'static, Result<Arc<Sandbox>>> {
        Box::pin(async move {
            let mut slot = self.running.lock().await;
            self.context.require_open()?;
            if let Some(sandbox) = live(&slot) {
                return Ok(sandbox);
            }
            *slot = None;
            self.context.services.require_held(&self.context.info.id).await?;
            let _slot = self.quota.take(&self).await?;
            let linked_folder = self.context.info.linked_folder.as_ref().map(Into::into);
            let (id, environment) = (self.context.info.id.clone(), self.context.in_effect());
            let role = Role::Workspace { id, linked_folder, root: environment.root_fs() };
            let stopped = self.interrupts.start();
            let starting =
                stopped.run_until_cancelled(choir_sandbox::start(&*self.context.provider, role));
            let (started, provisions) = tokio::join!(starting, self.provisions());
            let provisions = provisions?;
            let sandbox = Arc::new(started.ok_or(WorkspaceError::Stopped)??);
            self.interrupts.started(&sandbox);
            if self.context.info.linked_folder.is_some() {
                // From now, since recovery may finish a merge. It does not count as a use.
                let watch = sandbox.stream(calls::WatchGitGuard).await?;
                tokio::spawn(self.egress.clone().answer_git_guard(watch, Arc::downgrade(&sandbox)));
            }
            let policy = Arc::new(SandboxEgress::new(self.egress.clone(), &sandbox));
            let recover = async { self.checkpointer.recorder(&sandbox).await.recover().await };
            let (configured, (), recovered) = tokio::join!(
                self.set_variables(&sandbox, &policy, &environment, &provisions),
                self.fill_home(&sandbox, &provisions),
                recover
            );
            configured?;
            self.start_services(&sandbox, &environment).await?;
            // A terminal must still open when history fails: it is how a full disk gets fixed.
            if let Err(error) = recovered {
                tracing::warn!(workspace = %self.context.info.id, "no checkpoint at start: {error}");
            }
            *slot = Some(Running {
                sandbox: sandbox.clone(),
                policy: policy.clone(),
                environment,
                _slot,
            });
            tokio::spawn(self.clone().supervise(sandbox.clone(), policy));
            Ok(sandbox)
        })
    }

    async fn end(&self, slot: &mut Option<Running>, change: Option<SandboxChange>) {
        let Some(running) = slot.take() else { return };
        let sandbox = running.sandbox.clone();
        if !running.environment.services().is_empty()
            || !self.context.in_effect().services().is_empty()
        {
            let _ = tokio::time::timeout(
                SERVICES_STOP_WITHIN,
                sandbox.call(calls::SetServices(Vec::new())),
            )
            .await;
        }
        let _ = tokio::time::timeout(SERVICES_STOP_WITHIN, self.sync_home(&sandbox)).await;
        // Held until it has stopped, so that no save begins in between.
        let mut recorder = tokio::select! {
            recorder = self.checkpointer.recorder(&sandbox) => Some(recorder),
            () = sandbox.stopped() => None,
        };
        if let Some(recorder) = &mut recorder {
            recorder.record_quietly(choir_daemon_rpc::Rescan::Always).await;
        }
        // Its slot is free by the time that anyone hears, and they hear before their terminals end.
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

#[cfg(test)]
mod tests {
    use crate::WorkspaceError;
    use crate::testing::Fixture;

    #[tokio::test]
    async fn a_lease_keeps_a_sandbox_from_going_idle_and_a_client_does_not() {
        let fixture = Fixture::new().await;
        let supervisor = &fixture.workspace().await.supervisor;
        let lease = supervisor.lease().await.unwrap();
        let client = lease.client();
        supervisor.stop_if_idle().await;
        assert!(client.is_running());
        drop(lease);
        supervisor.stop_if_idle().await;
        assert!(client.was_stopped());
        assert!(supervisor.lease().await.unwrap().is_running());
    }

    #[tokio::test]
    async fn at_the_quota_only_an_idle_sandbox_makes_room() {
        let fixture = Fixture::new().await;
        let (first, second) = (fixture.workspace().await, fixture.workspace().await);
        let lease = first.sandbox().await.unwrap();
        assert!(matches!(second.sandbox().await, Err(WorkspaceError::TooManyRunning(1))));
        let client = lease.client();
        drop(lease);
        assert!(second.sandbox().await.unwrap().is_running() && client.was_stopped());
    }
}
