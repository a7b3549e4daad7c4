//! Experiments with probes: the proof of a change, the search for what broke a command, and the
//! check of a merge. A result is never stronger than its evidence.

mod bisection;
mod jobs;
mod lab;
mod logs;
mod merging;
mod proof;

use choir_events::Events;
use choir_store::Store;

pub use merging::MergeCheck;
pub use proof::{Subject, VERIFIERS_LABEL};

pub struct Experiments {
    store: Store,
    events: Events,
    jobs: jobs::Jobs,
}

impl Experiments {
    pub fn new(store: Store, events: Events) -> Self {
        Self { store, events, jobs: Default::default() }
    }

    /// Returns once they have ended. With no workspace, all of them.
    pub async fn stop_all_in(&self, workspace: Option<&choir_api::WorkspaceId>) {
        self.jobs.stop(|_, own| workspace.is_none_or(|wanted| own == wanted)).await;
    }
}
