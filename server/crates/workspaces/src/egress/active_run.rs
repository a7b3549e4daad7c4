//! The run that is at work in a sandbox, to which the gate puts down what it sees.

use std::sync::Arc;

use choir_api::{ModelId, RunId};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Egress;

#[derive(Default)]
pub struct ActiveRun(Mutex<Option<Arc<RunState>>>);

pub struct RunState {
    pub id: RunId,
    pub cap_usd: f64,
    pub spent_usd: Mutex<f64>,
    /// For the calls that its programs have under way.
    pub reserved_usd: Mutex<f64>,
    /// The one that the gate relays to, if it is not the default.
    pub model: Mutex<Option<ModelId>>,
    pub ended: CancellationToken,
}

/// Held by the run for as long as it works.
pub struct RunLease(Arc<Egress>, Arc<RunState>);

impl Egress {
    pub fn lease_to_run(self: &Arc<Self>, id: RunId, cap_usd: f64) -> RunLease {
        let run = Arc::new(RunState {
            id,
            cap_usd,
            spent_usd: Mutex::default(),
            reserved_usd: Mutex::default(),
            model: Mutex::default(),
            ended: self.context.closed.child_token(),
        });
        *self.active_run.0.lock() = Some(run.clone());
        RunLease(self.clone(), run)
    }
}

impl ActiveRun {
    pub fn get(&self) -> Option<Arc<RunState>> {
        self.0.lock().clone()
    }

    pub fn id(&self) -> Option<RunId> {
        self.get().map(|run| run.id.clone())
    }
}

impl RunLease {
    pub fn spend(&self, cost_usd: f64) {
        *self.1.spent_usd.lock() += cost_usd;
    }

    pub fn use_model(&self, model: Option<ModelId>) {
        *self.1.model.lock() = model;
    }

    pub fn is_spent(&self) -> bool {
        *self.1.spent_usd.lock() >= self.1.cap_usd
    }
}

impl Drop for RunLease {
    fn drop(&mut self) {
        *self.0.active_run.0.lock() = None;
        self.1.ended.cancel();
    }
}
