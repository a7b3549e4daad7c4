//! Keeping history within its budget.

use std::time::Duration;

use choir_api::{AuthorKind, CheckpointId, HistoryUsage};
use choir_sandbox::Sandbox;
use choir_store::{StoredCheckpoint, now_ms};

use crate::ledger::tree_of;
use crate::past::span;
use crate::{Result, Workspace};

const MEASURE_EVERY: Duration = Duration::from_secs(2);
/// For this long, the latest restore or undo can be taken back whatever it costs.
const REWIND_KEPT_MS: i64 = 24 * 60 * 60 * 1000;
const LISTED_SKIPS: usize = 200;

/// `all` is newest first.
fn protected_places(all: &[StoredCheckpoint], needed: &[CheckpointId]) -> Vec<bool> {
    let rewind = all.iter().position(|one| {
        one.info.author.kind == AuthorKind::Restore
            && now_ms() - one.info.created_at < REWIND_KEPT_MS
    });
    // One restore can take several entries, and what it replaced comes before them all.
    let is_restore = |one: &&StoredCheckpoint| one.info.author.kind == AuthorKind::Restore;
    let rewind = rewind.map(|last| last..=last + all[last..].iter().take_while(is_restore).count());
    let is_protected = |(place, one): (usize, &StoredCheckpoint)| {
        place == 0
            || one.info.named
            || needed.contains(&one.info.id)
            || rewind.as_ref().is_some_and(|rewind| rewind.contains(&place))
    };
    all.iter().enumerate().map(is_protected).collect()
}

impl Workspace {
    pub async fn history_usage(&self) -> Result<HistoryUsage> {
        let (store, id) = (&self.services.store, &self.info.id);
        let ([checkpoints, named, thinned], tree) = (
            store.count_checkpoints(id).await?,
            tree_of(store.newest_checkpoint(id).await?.as_ref())?,
        );
        let (footprint, skipped) = self
            .with_history(move |history| {
                Ok((history.footprint()?, history.skipped(tree, LISTED_SKIPS)?))
            })
            .await?;
        Ok(HistoryUsage {
            bytes: footprint.bytes,
            budget_bytes: self.services.history_budget,
            checkpoints,
            named,
            thinned,
            skipped,
        })
    }

    /// Within the budget, this only packs the store and drops what nothing refers to.
    pub async fn thin(&self) -> Result<()> {
        let (store, budget, mut ledger) =
            (&self.services.store, self.services.history_budget, self.ledger.lock().await);
        // Its successor has a ledger of its own.
        self.require_open()?;
        let all = store.checkpoints(&self.info.id, &Default::default(), usize::MAX).await?;
        let (mut protected, mut optional, mut optional_ids) = (Vec::new(), Vec::new(), Vec::new());
        let needed = store.needed_checkpoints(&self.info.id).await?;
        for (one, is_protected) in all.iter().zip(protected_places(&all, &needed)) {
            if is_protected { &mut protected } else { &mut optional }.push(span(one)?);
            optional_ids.extend((!is_protected).then_some(&one.info.id));
        }
        if let Some(pending) = store.pending_rewind(&self.info.id).await? {
            protected.push((
                choir_history::Tree::parse(&pending.from_tree)?,
                choir_history::Tree::parse(&pending.goal_tree)?,
            ));
        }
        if all.is_empty() {
            return Ok(());
        }
        let thinning = self
            .with_history(move |history| history.choose_thinning(&protected, &optional, budget))
            .await?;
        // Rows first, so that none ever names an object that has gone.
        let mut tx = store.write().await?;
        for (id, _) in optional_ids.into_iter().zip(&thinning.stays).filter(|(_, stays)| !**stays) {
            tx.thin_checkpoint(id).await?;
        }
        tx.commit().await?;
        let mut cache = std::mem::take(&mut ledger.cache);
        ledger.cache = self
            .with_history(move |history| history.prune(&thinning, &mut cache).map(|()| cache))
            .await?;
        Ok(())
    }

    pub(crate) async fn thin_as_it_grows(&self, sandbox: &Sandbox) {
        let mut least = 0;
        while sandbox.is_running() {
            tokio::select! {
                () = async { self.history_grew.notified().await; tokio::time::sleep(MEASURE_EVERY).await } => {}
                () = sandbox.stopped() => return,
            }
            if let Err(error) = self.thin_if_needed(&mut least).await {
                tracing::warn!(workspace = %self.info.id, "history was not thinned: {error}");
            }
        }
    }

    /// `least` is what the last thinning left, which may be over the budget.
    async fn thin_if_needed(&self, least: &mut u64) -> Result<()> {
        let (measure, budget) = (
            async || self.with_history(|history| history.footprint()).await,
            self.services.history_budget,
        );
        let footprint = measure().await?;
        if footprint.is_scattered || footprint.bytes > budget.max(*least + budget / 16) {
            self.thin().await?;
            *least = measure().await?.bytes;
        }
        Ok(())
    }
}
