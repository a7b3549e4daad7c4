//! One copy of a frontend that takes requests. A request holds it until its answer has ended.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::Release;
use choir_verify::App;
use choir_workspaces::Stage;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// Streams and sockets never end by themselves.
const DRAIN_FOR: Duration = Duration::from_secs(60);

pub struct Instance {
    pub app: App,
    /// With none, it is the dev role.
    pub release: Option<Release>,
    /// Once it has failed and has left its seat. Ask for the next.
    pub failed: CancellationToken,
    /// Once another has taken its seat.
    pub(crate) retired: CancellationToken,
    last_used: Mutex<Instant>,
    stage: Option<Stage>,
}

impl Instance {
    pub(crate) fn new(app: App, staged: Option<(Release, Stage)>) -> Arc<Self> {
        let (release, stage) = staged.unzip();
        Arc::new(Self {
            app,
            release,
            stage,
            failed: CancellationToken::new(),
            retired: CancellationToken::new(),
            last_used: Instant::now().into(),
        })
    }

    pub(crate) fn note_use(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub(crate) async fn idle_for(self: &Arc<Self>, span: Duration) {
        // Its seat and its watcher.
        const OWN_REFERENCES: usize = 2;
        while Arc::strong_count(self) > OWN_REFERENCES || self.last_used.lock().elapsed() < span {
            sleep(span / 4).await;
        }
    }

    /// After it has left its seat.
    pub(crate) async fn drain(self: &Arc<Self>) {
        let _ = timeout(DRAIN_FOR, async {
            while Arc::strong_count(self) > 1 {
                sleep(Duration::from_millis(50)).await;
            }
        })
        .await;
    }

    pub(crate) async fn stop(&self) {
        self.stage.iter().for_each(|stage| stage.sandbox.stop());
        self.app.stop().await;
    }
}
