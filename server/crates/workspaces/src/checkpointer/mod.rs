//! Writing a workspace's history: checkpoints with their authors, rewinds, and retention.

mod activity;
mod committing;
mod recorder;
mod retention;
mod rewind;
mod undone;

use std::sync::Arc;

use choir_api::{Checkpoint, CheckpointId, Event, checked_name};
use choir_daemon_rpc::{Rescan, Sandbox};
use choir_history::StatCache;
use choir_store::OpenTurn;
use tokio::sync::{Mutex, Notify};

use self::activity::Activity;
pub use self::committing::Caption;
pub use self::recorder::{Recorder, is_lost, is_overfull};
pub use self::rewind::{Intent, Rewind};
pub use self::undone::updated_base;
use crate::context::Context;
use crate::{HistoryReader, Result};

pub struct Checkpointer {
    context: Arc<Context>,
    history: HistoryReader,
    /// Held for each checkpoint, and across any write that must have an exact author.
    state: Mutex<CheckpointState>,
    pub(crate) activity: Activity,
    history_grew: Notify,
}

#[derive(Default)]
struct CheckpointState {
    cache: StatCache,
    turn: Option<OpenTurn>,
    /// Whether the last checkpoint only repeated one that a program made unattended.
    is_churning: bool,
    /// The label for what the next sandbox finds, which the person put there.
    arrival: Option<String>,
}

impl Checkpointer {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self {
            history: HistoryReader { context: context.clone() },
            context,
            state: Mutex::default(),
            activity: Activity::default(),
            history_grew: Notify::new(),
        }
    }

    pub(crate) async fn recorder(&self, sandbox: &Arc<Sandbox>) -> Recorder<'_> {
        Recorder {
            sandbox: sandbox.clone(),
            rescan: Rescan::Never,
            checkpointer: self,
            context: &self.context,
            lease: None,
            state: self.state.lock().await,
        }
    }

    /// Nothing is recorded or thinned while the guard is held.
    pub(crate) async fn pause(&self) -> impl Send + '_ {
        self.state.lock().await
    }

    /// Records any change, unless a turn is open. A failure is only logged.
    pub async fn checkpoint_quietly(&self, sandbox: &Arc<Sandbox>, rescan: Rescan) {
        self.recorder(sandbox).await.record_quietly(rescan).await;
    }

    pub(crate) async fn is_churning(&self) -> bool {
        self.state.lock().await.is_churning
    }

    /// For files that were put in place while no sandbox ran.
    pub(crate) async fn presume(&self, tree: choir_history::Tree, label: &str) {
        let mut state = self.state.lock().await;
        state.cache.presume(tree);
        state.arrival = Some(label.into());
    }

    /// It is on disk, and a sandbox that starts scans everything in any case.
    pub(crate) async fn drop_stat_cache(&self) {
        self.state.lock().await.cache = StatCache::default();
    }

    /// With no label, it keeps its own and can be thinned again.
    pub async fn name_checkpoint(
        &self,
        id: &CheckpointId,
        label: Option<&str>,
    ) -> Result<Checkpoint> {
        let _no_thinning = self.pause().await;
        let old = self.history.stored_checkpoint(id).await?.info;
        let named = Checkpoint {
            named: label.is_some(),
            label: label.map(checked_name).transpose()?.unwrap_or(&old.label).into(),
            ..old.clone()
        };
        let mut tx = self.context.services.store.write_for(&self.context.owner).await?;
        tx.name_checkpoint(&named).await?;
        tx.commit().await?;
        Ok(named)
    }

    /// It never moves back, nor to what has been thinned meanwhile.
    pub async fn mark_good(&self, id: &CheckpointId) -> Result<()> {
        let (store, _no_thinning) = (&self.context.services.store, self.pause().await);
        let Some(passed) =
            store.checkpoint(&self.context.info.id, id).await?.filter(|passed| !passed.thinned)
        else {
            return Ok(());
        };
        if let Some(old) = store.last_good(&self.context.info.id).await?
            && self.history.stored_checkpoint(&old).await?.position >= passed.position
        {
            return Ok(());
        }
        let event = Event::LastGoodMoved {
            workspace_id: self.context.info.id.clone(),
            checkpoint: passed.info,
        };
        let mut moved = self.context.services.events.begin(&self.context.owner, event).await?;
        moved.tx.set_last_good(&self.context.info.id, id).await?;
        Ok(moved.commit().await?)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Fixture;

    #[tokio::test]
    async fn with_no_change_only_a_name_makes_a_checkpoint_and_last_good_never_moves_back() {
        let fixture = Fixture::new().await;
        let workspace = fixture.workspace().await;
        let first = workspace.checkpoint(Some("First")).await.unwrap();
        assert_eq!(workspace.checkpoint(None).await.unwrap(), first);
        let second = workspace.checkpoint(Some("Second")).await.unwrap();
        for passed in [&first, &second, &first] {
            workspace.checkpointer.mark_good(&passed.id).await.unwrap();
        }
        assert_eq!(workspace.history.last_good().await.unwrap(), Some(second));
        let usage = workspace.history.usage().await.unwrap();
        assert_eq!((usage.checkpoints, usage.named), (2, 2));
    }
}
