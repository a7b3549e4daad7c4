//! One copy of a frontend that takes requests.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use choir_api::Release;
use choir_base::{Lease, Leases};
use choir_verify::App;
use choir_workspaces::{SandboxLease, Stage};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// Streams and sockets never end by themselves.
const DRAIN_FOR: Duration = Duration::from_secs(60);

/// Requests wait meanwhile, and a sandbox that has failed may not answer.
const STOP_WITHIN: Duration = Duration::from_secs(1);

pub struct Instance {
    pub app: App,
    /// With none, it is the dev role.
    pub release: Option<Release>,
    /// Once it has lost its role and will answer nothing more. Ask for the next.
    pub failed: CancellationToken,
    pub(crate) is_watched: AtomicBool,
    phase: watch::Sender<Phase>,
    last_used: Mutex<Instant>,
    requests: Leases,
    home: Home,
}

/// The sandbox that it runs in.
pub(crate) enum Home {
    Workspace { _lease: SandboxLease },
    Stage(Stage),
}

/// Held by a request until its answer has ended, so that the instance is not stopped under it.
pub struct InstanceLease {
    pub instance: Arc<Instance>,
    _lease: Lease,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Seated,
    /// It finishes the requests that it has, and can still be current again.
    Draining,
    Ended,
}

impl Instance {
    pub(crate) fn new(app: App, release: Option<Release>, home: Home) -> Arc<Self> {
        Arc::new(Self {
            app,
            release,
            home,
            requests: Leases::default(),
            failed: CancellationToken::new(),
            is_watched: false.into(),
            phase: watch::Sender::new(Phase::Seated),
            last_used: Instant::now().into(),
        })
    }

    /// Whether it was in `from`.
    pub(crate) fn shift(&self, from: Phase, to: Phase) -> bool {
        self.phase.send_if_modified(|phase| (*phase == from).then(|| *phase = to).is_some())
    }

    pub(crate) fn has_ended(&self) -> bool {
        *self.phase.borrow() == Phase::Ended
    }

    pub(crate) async fn becomes(&self, wanted: Phase) {
        let _ = self.phase.subscribe().wait_for(|phase| *phase == wanted).await;
    }

    pub(crate) fn note_use(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub(crate) fn lease(self: &Arc<Self>) -> InstanceLease {
        self.note_use();
        InstanceLease { instance: self.clone(), _lease: self.requests.take() }
    }

    pub(crate) async fn idle_for(&self, span: Duration) {
        while self.requests.is_held() || self.last_used.lock().elapsed() < span {
            sleep(span / 4).await;
        }
    }

    pub(crate) async fn drain(&self) {
        let _ = timeout(DRAIN_FOR, self.requests.released()).await;
    }

    /// Returns once its processes have gone.
    pub(crate) async fn stop(&self) {
        self.phase.send_replace(Phase::Ended);
        let _ = timeout(STOP_WITHIN, self.app.stop()).await;
        if let Home::Stage(stage) = &self.home {
            stage.sandbox.stop();
        }
    }
}
