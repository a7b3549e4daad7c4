//! Turning a captured tree into a checkpoint: its row, its event, and what it does to other rows.

use std::collections::HashSet;

use choir_api::{Author, AuthorKind, Checkpoint, Event, Run, RunId, headline};
use choir_base::{new_id, now_ms};
use choir_daemon_rpc::chunks::fingerprint;
use choir_history::{History, Summary, Tree};
use choir_store::{Effect, PendingRewind, StoredCheckpoint, Visibility};
use futures::future::BoxFuture;

use super::Checkpointer;
use crate::Result;
use crate::checkpointer::Recorder;
use crate::checkpointer::undone::undone_runs;
use crate::context::Context;
use crate::history_reader::tree_of;

/// A program's earlier changes to the same files are folded behind its latest, within this time.
const FOLDED_WITHIN_MS: i64 = 60 * 60 * 1000;

/// What a checkpoint says of itself.
pub struct Caption {
    pub author: AuthorKind,
    pub label: String,
    pub run: Option<RunId>,
    pub turn: Option<u32>,
    /// Recorded even if nothing changed.
    pub named: bool,
    /// Whether nobody was doing anything.
    pub is_unattended: bool,
    /// Whether the write may be what leaves few enough files for checkpoints to work again.
    pub may_lower_file_count: bool,
    pub effect: Option<Effect>,
}

impl Caption {
    pub fn new(author: AuthorKind, label: &str) -> Self {
        Self {
            author,
            label: headline(label),
            run: None,
            turn: None,
            named: false,
            is_unattended: false,
            may_lower_file_count: false,
            effect: None,
        }
    }

    pub fn of_rewind(label: &str, effect: &Option<Effect>) -> Self {
        let (author, run) = match effect {
            Some(Effect::Merges { run, .. }) => (AuthorKind::Agent, run.clone()),
            _ => (AuthorKind::Restore, None),
        };
        Self { run, effect: effect.clone(), ..Self::new(author, label) }
    }

    /// For what is found when it has stopped halfway, which may hold the work of others.
    pub fn of_part(rewind: &PendingRewind, word: &str) -> Self {
        let (whole, label) = (
            Self::of_rewind(&rewind.label, &rewind.effect),
            headline(&format!("{word}: {}", rewind.label)),
        );
        match whole.author {
            AuthorKind::Restore => Self { label, effect: Some(Effect::Part), ..whole },
            _ => Self { label, author: AuthorKind::Mixed, ..whole },
        }
    }

    fn is_rewind(&self) -> bool {
        self.author == AuthorKind::Restore || self.effect.is_some()
    }
}

impl Recorder<'_> {
    pub fn commit(&mut self, tree: Tree, caption: Caption) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let context @ Context { services, info, owner, .. } = self.context;
            // It waited for its turn while the workspace changed hands.
            if context.is_closed() {
                context.require_open()?;
            }
            let newest = services.store.newest_checkpoint(&info.id).await?;
            let (base, run, is_rewind) =
                (tree_of(newest.as_ref())?, caption.run.clone(), caption.is_rewind());
            self.state.is_churning = false;
            // A rewind that was cut short at its very end has nothing left to write, but still has its effect.
            let is_part = |effect: &Option<Effect>| matches!(effect, Some(Effect::Part));
            let is_unrecorded = is_rewind
                && !is_part(&caption.effect)
                && newest.as_ref().is_some_and(|last| is_part(&last.effect));
            if base == tree && !caption.named && !is_unrecorded {
                return Ok(());
            }
            let is_runs = run.is_some();
            let read = move |history: &mut History| {
                Ok((
                    history.summary(base, tree)?,
                    if is_runs { history.touches(base, tree)? } else { Vec::new() },
                ))
            };
            let (summary, touches) = context.with_history(read).await?;
            let mut row = self.checkpointer.row_for((base, tree), caption, summary);
            let runs = self.checkpointer.runs_turned_by(&row).await?;

            let mut tx = services.store.write_for(owner).await?;
            // A hidden one that is nobody's only says what the next one starts from.
            if let Some(last) = newest
                .as_ref()
                .filter(|it| it.visibility == Visibility::Hidden && it.info.run_id.is_none())
            {
                tx.delete_checkpoint(&last.info.id).await?;
            }
            if let Some(churn) = &row.churn {
                self.state.is_churning =
                    tx.fold_checkpoints(&info.id, churn, now_ms() - FOLDED_WITHIN_MS).await?;
            }
            if !is_rewind {
                // Work has gone on, so a restore that could not be finished must never be.
                tx.set_pending_rewind(&info.id, None).await?;
            }
            if row.visibility == Visibility::Hidden {
                // Apart from the first of any other workspace, whose rows may come to join these.
                (row.position, row.step) =
                    newest.map_or((0, now_ms()), |last| (last.position, last.step + 1));
                tx.insert_checkpoint(&info.id, &row).await?;
                tx.commit().await?;
            } else {
                context.save_runs(&mut tx, runs).await?;
                let event = Event::CheckpointCreated {
                    workspace_id: info.id.clone(),
                    checkpoint: row.info.clone(),
                };
                let mut created = services.events.begin_in(tx, owner, event).await?;
                row.position = created.cursor();
                created.tx.insert_checkpoint(&info.id, &row).await?;
                created.commit().await?;
            }
            self.checkpointer.history_grew.notify_one();
            if let Some(run_id) = run.filter(|_| !touches.is_empty()) {
                context.emit(Event::FilesTouched { run_id, touches }).await?;
            }
            Ok(())
        })
    }
}

impl Checkpointer {
    fn row_for(
        &self,
        (base, tree): (Tree, Tree),
        caption: Caption,
        summary: Summary,
    ) -> StoredCheckpoint {
        let is_hidden = summary.is_invisible()
            && !caption.named
            && !matches!(caption.effect, Some(Effect::Undoes { .. } | Effect::Restores { .. }));
        // In a linked folder, what seems unattended is often the person in their own editor.
        let is_churn = caption.is_unattended
            && !(is_hidden || caption.named)
            && summary.git.is_empty()
            && (self.context.info.linked_folder.is_none() || summary.is_of_databases);
        let churn = is_churn.then(|| {
            let paths: Vec<&[u8]> =
                summary.files.iter().map(|file| file.encoded_path.as_bytes()).collect();
            format!("{:x}", fingerprint(&paths.join(&0)))
        });
        StoredCheckpoint {
            info: Checkpoint {
                id: new_id(),
                label: caption.label,
                named: caption.named,
                author: Author { kind: caption.author },
                run_id: caption.run,
                turn: caption.turn,
                files_changed: summary.files.len() as u64,
                git: summary.git,
                created_at: now_ms(),
            },
            tree: tree.to_string(),
            base_tree: base.to_string(),
            position: i64::MAX,
            step: 0,
            thinned: false,
            visibility: if is_hidden { Visibility::Hidden } else { Visibility::Listed },
            churn,
            effect: caption.effect,
            merged_from: None,
        }
    }

    /// The runs that `new` undoes or brings back, as they will be.
    async fn runs_turned_by(&self, new: &StoredCheckpoint) -> Result<Vec<Run>> {
        if !matches!(new.effect, Some(Effect::Undoes { .. } | Effect::Restores { .. })) {
            return Ok(Vec::new());
        }
        let (store, mut runs) = (&self.context.services.store, Vec::new());
        let all = store.all_checkpoints(&self.context.info.id).await?;
        let [before, after]: [HashSet<&RunId>; 2] =
            [undone_runs(all.iter()), undone_runs(std::iter::once(new).chain(&all))];
        for id in before.symmetric_difference(&after) {
            let is_undone = after.contains(id);
            let run = store.run(&self.context.owner, id).await?;
            let run =
                run.filter(|run| run.status.is_over() && run.undone_at.is_some() != is_undone);
            runs.extend(run.map(|run| Run { undone_at: is_undone.then(now_ms), ..run }));
        }
        runs.sort_by_key(|run| run.created_at);
        Ok(runs)
    }
}
