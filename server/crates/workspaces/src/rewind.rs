//! Restore and undo. Both work out a goal tree, note it in the database, and then write it.

use std::sync::Arc;

use choir_api::{AuthorKind, CheckpointId, RewindRequest, Rewound, RunId, plural};
use choir_history::{Goal, History, Merged, OnConflict, Tree};
use choir_store::{PendingRewind, StoredCheckpoint};

use crate::ledger::{Caption, Recorder, is_lost, tree_of};
use crate::past::{joined_spans, span};
use crate::{Result, Workspace, WorkspaceError};

/// How often to save what a busy program wrote and try again.
const ATTEMPTS: usize = 5;

pub enum Rewind<'a> {
    /// Make the workspace what it was at this checkpoint.
    Restore(&'a CheckpointId),
    /// Reverse this checkpoint's change, and keep what came later.
    Undo(&'a CheckpointId),
    UndoRun {
        run: &'a RunId,
        title: &'a str,
    },
    /// Reverse these, which are oldest first.
    UndoAll {
        checkpoints: Vec<StoredCheckpoint>,
        title: &'a str,
    },
}

impl Workspace {
    pub async fn rewind(
        self: &Arc<Self>,
        rewind: Rewind<'_>,
        request: RewindRequest,
    ) -> Result<Rewound> {
        // First, so that nothing is thinned between finding the goal and reaching it.
        let recorder = self.recorder(&self.sandbox().await?).await;
        let (goal, label, mixed) = self.interpret(rewind, &request).await?;
        let reached = recorder.reach(goal, Caption::new(AuthorKind::Restore, &label), request);
        Ok(Rewound { mixed, ..reached.await? })
    }

    /// The goal, a label for it, and whether it reverses work of mixed authors.
    async fn interpret(
        &self,
        rewind: Rewind<'_>,
        request: &RewindRequest,
    ) -> Result<(Goal, String, bool)> {
        let part = match request.paths.as_deref() {
            None => String::new(),
            Some([only]) => format!(" {only}"),
            Some(many) => format!(" {}", plural(many.len(), "path")),
        };
        let (checkpoints, title) = match (rewind, request.turn) {
            (Rewind::UndoRun { run, title }, turn) => (
                self.run_checkpoints(run, turn).await?,
                turn.map_or(title.into(), |turn| format!("Turn {turn}: {title}")),
            ),
            (_, Some(_)) => {
                return Err(WorkspaceError::BadRequest(
                    "`turn` goes with the undo of a run.".into(),
                ));
            }
            (Rewind::UndoAll { checkpoints, title }, _) => (checkpoints, title.into()),
            (Rewind::Restore(id), _) => {
                let checkpoint = self.stored_checkpoint(id).await?;
                return Ok((
                    Goal::Tree(span(&checkpoint)?.1),
                    format!("Restored{part} to: {}", checkpoint.info.label),
                    false,
                ));
            }
            (Rewind::Undo(id), _) => {
                let checkpoint = self.stored_checkpoint(id).await?;
                let title = checkpoint.info.label.clone();
                (vec![checkpoint], title)
            }
        };
        let mixed = checkpoints.iter().any(|c| c.info.author.kind == AuthorKind::Mixed);
        Ok((Goal::Reverse(joined_spans(&checkpoints)?), format!("Undid{part}: {title}"), mixed))
    }
}

impl Recorder<'_> {
    pub async fn reach(
        mut self,
        goal: Goal,
        caption: Caption,
        request: RewindRequest,
    ) -> Result<Rewound> {
        let before = match self.record_others().await? {
            Some(newest) => newest,
            None => self.record_empty().await?,
        };
        let (current, dry_run) = (tree_of(Some(&before))?, request.dry_run);
        let plan = move |history: &mut History| {
            let merged =
                history.plan(current, &goal, request.paths.as_deref(), &request.resolutions)?;
            if !dry_run && merged.conflicts.is_empty() {
                history.save()?;
            }
            Ok((history.changes(current, merged.tree)?, merged))
        };
        let (files, Merged { tree, conflicts, kept }) = self.workspace.with_history(plan).await?;
        if !conflicts.is_empty() {
            return Err(WorkspaceError::Conflicts(conflicts));
        }
        if !dry_run && tree != current {
            let pending = PendingRewind {
                from_tree: current.to_string(),
                goal_tree: tree.to_string(),
                label: caption.label.clone(),
            };
            self.set_pending(Some(&pending)).await?;
            self.carry_out(&pending, caption).await?;
        }
        Ok(Rewound { before: before.info.id, files, kept, mixed: false })
    }

    /// The newest checkpoint must be the workspace as it is.
    pub async fn carry_out(&mut self, pending: &PendingRewind, caption: Caption) -> Result<()> {
        let outcome = self.write_goal(pending, caption).await;
        // If the sandbox is gone, its next start finishes the job. Any other failure would repeat.
        if self.sandbox.is_running() && !is_lost(&outcome) {
            self.set_pending(None).await?;
        }
        outcome
    }

    async fn write_goal(&mut self, pending: &PendingRewind, caption: Caption) -> Result<()> {
        let (from, goal) = (Tree::parse(&pending.from_tree)?, Tree::parse(&pending.goal_tree)?);
        for _ in 0..ATTEMPTS {
            let (current, sandbox) = (self.newest_tree().await?, self.sandbox.clone());
            let write = move |history: &mut History| {
                let goal = history.merge(from, current, goal, OnConflict::TakeTheirs)?.tree;
                history.save()?;
                Ok(history.apply(&sandbox, current, goal)?.then_some(goal))
            };
            let reached = self.workspace.with_history(write).await;
            if let Ok(Some(goal)) = reached {
                return self.record_reached(goal, caption).await;
            }
            // It may have met a change that the watcher could not see.
            self.ledger.cache.doubt();
            self.record(Caption::new(
                AuthorKind::Restore,
                &format!("Partly done: {}", pending.label),
            ))
            .await?;
            reached?;
        }
        Err(WorkspaceError::KeepsChanging)
    }

    async fn set_pending(&self, pending: Option<&PendingRewind>) -> Result<()> {
        let mut tx = self.workspace.services.store.write().await?;
        tx.set_pending_rewind(&self.workspace.info.id, pending).await?;
        Ok(tx.commit().await?)
    }
}
