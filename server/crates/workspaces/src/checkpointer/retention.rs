//! Keeping history within its budget.

use std::collections::HashSet;
use std::time::Duration;

use choir_api::{AuthorKind, CheckpointId};
use choir_base::now_ms;
use choir_daemon_rpc::Sandbox;
use choir_history::{Candidates, Fate, Limits, Tree};
use choir_store::{StoredCheckpoint, Visibility};

use super::Checkpointer;
use crate::history_reader::span;
use crate::{Result, Services};

const MEASURE_EVERY: Duration = Duration::from_secs(2);
/// For this long, the latest restore or undo can be taken back whatever it costs, and so can a large change.
const RECENT_MS: i64 = 24 * 60 * 60 * 1000;
/// The largest file that history holds. Recent large changes have room for two such.
const BUDGETS_A_FILE: u64 = 8;
const ALWAYS_HELD_FILE_BYTES: u64 = 64 * 1024 * 1024;
const KINDS_OF_CHURN: usize = 50;

impl Services {
    pub(crate) fn history_limits(&self) -> Limits {
        Limits {
            files: self.history_max_files,
            file_bytes: self
                .history_budget
                .saturating_mul(BUDGETS_A_FILE)
                .max(ALWAYS_HELD_FILE_BYTES),
            free_floor_bytes: self.free_floor_bytes,
        }
    }
}

fn is_recent(one: &StoredCheckpoint) -> bool {
    now_ms() - one.info.created_at < RECENT_MS
}

/// `all` is newest first.
fn protected<'a>(
    all: &'a [StoredCheckpoint],
    needed: &'a [CheckpointId],
) -> HashSet<&'a CheckpointId> {
    let own = || all.iter().filter(|one| one.merged_from.is_none());
    let shown: Vec<_> = own().filter(|one| one.visibility != Visibility::Hidden).collect();
    let is_restore = |one: &&StoredCheckpoint| one.info.author.kind == AuthorKind::Restore;
    let rewind = shown
        .iter()
        .position(|one| is_restore(one) && is_recent(one))
        .map_or(&[][..], |last| &shown[last..]);
    // One restore can take several entries, and what it replaced comes before them all.
    let rewind =
        rewind.iter().copied().take(rewind.iter().copied().take_while(is_restore).count() + 1);
    let newest = own().take(1).chain(shown.first().copied());
    let kept = newest.chain(rewind).chain(all.iter().filter(|one| one.info.named));
    kept.map(|one| &one.info.id).chain(needed).collect()
}

impl Checkpointer {
    /// Within the budget, this only packs the store and drops what nothing refers to.
    pub async fn thin(&self) -> Result<()> {
        let (store, budget, mut state) = (
            &self.context.services.store,
            self.context.services.history_budget,
            self.state.lock().await,
        );
        // Its successor has a checkpointer of its own.
        self.context.require_open()?;
        let mut all = store.all_checkpoints(&self.context.info.id).await?;
        let repeated: HashSet<String> = all
            .iter()
            .filter(|one| one.visibility == Visibility::Folded)
            .filter_map(|one| one.churn.clone())
            .collect();
        all.retain(|one| !one.thinned);
        if all.is_empty() {
            return Ok(());
        }
        let needed = store.needed_checkpoints(&self.context.info.id).await?;
        let (protected, mut candidates) = (protected(&all, &needed), Candidates::default());
        let (mut own, mut churn, mut kinds) = (Vec::new(), Vec::new(), HashSet::new());
        for one in &all {
            let kind = one.churn.as_ref().filter(|kind| repeated.contains(*kind));
            if kind.is_some() && kinds.len() < KINDS_OF_CHURN && kinds.insert(kind) {
                candidates.kinds_of_churn.push(span(one)?);
            }
            if protected.contains(&one.info.id) {
                candidates.protected.push(span(one)?);
            } else if one.visibility == Visibility::Folded {
                candidates.churn.push(span(one)?);
                churn.push(&one.info.id);
            } else {
                candidates.own.push((span(one)?, is_recent(one)));
                own.push(&one.info.id);
            }
        }
        if let Some(pending) = store.pending_rewind(&self.context.info.id).await? {
            candidates
                .protected
                .push((Tree::parse(&pending.from_tree)?, Tree::parse(&pending.goal_tree)?));
        }
        let spare = self.context.services.history_limits().file_bytes.saturating_mul(2);
        let thinning = self
            .context
            .with_history(move |history| history.choose_thinning(&candidates, budget, spare))
            .await?;
        // Rows first, so that none ever names an object that has gone.
        let mut tx = store.write_for(&self.context.owner).await?;
        for (id, fate) in own.into_iter().chain(churn).zip(&thinning.fates) {
            match fate {
                Fate::Stays => {}
                Fate::Slimmed((base, tree)) => {
                    tx.set_checkpoint_trees(id, &base.to_string(), &tree.to_string()).await?
                }
                Fate::Goes => tx.thin_checkpoint(id).await?,
            }
        }
        tx.commit().await?;
        let mut cache = std::mem::take(&mut state.cache);
        let cache = self
            .context
            .with_history(move |history| history.prune(&thinning, &mut cache).map(|()| cache))
            .await?;
        // A workspace that is not running has no use for it.
        state.cache = Some(cache).filter(choir_history::StatCache::is_in_use).unwrap_or_default();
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
                tracing::warn!(workspace = %self.context.info.id, "history was not thinned: {error}");
            }
        }
    }

    /// `least` is what the last thinning left, which may be over the budget.
    async fn thin_if_needed(&self, least: &mut u64) -> Result<()> {
        let (measure, budget) = (
            async || self.context.with_history(|history| history.footprint()).await,
            self.context.services.history_budget,
        );
        let footprint = measure().await?;
        if footprint.is_scattered || footprint.bytes > budget.max(*least + budget / 16) {
            self.thin().await?;
            *least = measure().await?.bytes;
        }
        Ok(())
    }
}
