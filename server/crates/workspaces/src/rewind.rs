//! Restore and undo. Both work out a goal tree, note it in the database, and then write it.

use std::sync::Arc;

use choir_api::{AuthorKind, CheckpointId, Rewound, RunId};
use choir_history::{History, Merged, OnConflict, Tree};
use choir_store::PendingRewind;

use crate::ledger::{Caption, Recorder, Span, joined_spans, span, tree_of};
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
}

enum Goal {
    Tree(Tree),
    Reverse(Vec<Span>),
}

impl Workspace {
    pub async fn rewind(self: &Arc<Self>, rewind: Rewind<'_>, dry_run: bool) -> Result<Rewound> {
        let (goal, label, mixed) = self.interpret(rewind).await?;
        let mut recorder = self.recorder(&self.sandbox().await?).await;
        let Some(before) = recorder.record_others().await? else {
            // Nothing was ever here, so there is nothing to take back.
            drop(recorder);
            let before = self.checkpoint(None).await?.id;
            return Ok(Rewound { before, files: Vec::new(), kept: Vec::new(), mixed });
        };
        let current = tree_of(Some(&before))?;
        let plan = move |history: &mut History| {
            let merged = merge_towards(history, current, &goal)?;
            if !dry_run && merged.conflicts.is_empty() {
                history.save()?;
            }
            Ok((history.changes(current, merged.tree)?, merged))
        };
        let (files, Merged { tree, conflicts, kept }) = self.with_history(plan).await?;
        if !conflicts.is_empty() {
            return Err(WorkspaceError::Conflicts(conflicts));
        }
        if !dry_run && tree != current {
            let pending = PendingRewind {
                from_tree: current.to_string(),
                goal_tree: tree.to_string(),
                label,
            };
            recorder.set_pending(Some(&pending)).await?;
            recorder.carry_out(&pending).await?;
        }
        Ok(Rewound { before: before.info.id, files, kept, mixed })
    }

    /// The goal, a label for it, and whether it reverses work of mixed authors.
    async fn interpret(&self, rewind: Rewind<'_>) -> Result<(Goal, String, bool)> {
        let (checkpoints, title) = match rewind {
            Rewind::Restore(id) => {
                let checkpoint = self.stored_checkpoint(id).await?;
                let label = format!("Restored to: {}", checkpoint.info.label);
                return Ok((Goal::Tree(span(&checkpoint)?.1), label, false));
            }
            Rewind::Undo(id) => {
                let checkpoint = self.stored_checkpoint(id).await?;
                let title = checkpoint.info.label.clone();
                (vec![checkpoint], title)
            }
            Rewind::UndoRun { run, title } => {
                (self.services.store.run_checkpoints(run).await?, title.into())
            }
        };
        let mixed = checkpoints.iter().any(|c| c.info.author.kind == AuthorKind::Mixed);
        Ok((Goal::Reverse(joined_spans(&checkpoints)?), format!("Undid: {title}"), mixed))
    }
}

fn merge_towards(
    history: &mut History,
    current: Tree,
    goal: &Goal,
) -> choir_history::Result<Merged> {
    let spans = match goal {
        Goal::Tree(tree) => &vec![(*tree, current)],
        Goal::Reverse(spans) => spans,
    };
    let mut total = Merged { tree: current, conflicts: Vec::new(), kept: Vec::new() };
    for &(before, after) in spans.iter().rev() {
        let merged = history.merge(after, total.tree, before, OnConflict::Report)?;
        total.tree = merged.tree;
        for conflict in merged.conflicts {
            if total.conflicts.iter().all(|known| known.path != conflict.path) {
                total.conflicts.push(conflict);
            }
        }
        total.kept.extend(merged.kept);
    }
    Ok(total)
}

impl Recorder<'_> {
    /// The newest checkpoint must be the workspace as it is.
    pub async fn carry_out(&mut self, pending: &PendingRewind) -> Result<()> {
        let outcome = self.write_goal(pending).await;
        // If the sandbox is gone, its next start finishes the job. Any other failure would repeat.
        if self.sandbox.is_running() {
            self.set_pending(None).await?;
        }
        outcome
    }

    async fn write_goal(&mut self, pending: &PendingRewind) -> Result<()> {
        let (from, goal) = (Tree::parse(&pending.from_tree)?, Tree::parse(&pending.goal_tree)?);
        let Workspace { services, info, .. } = self.workspace;
        for _ in 0..ATTEMPTS {
            let current = tree_of(services.store.newest_checkpoint(&info.id).await?.as_ref())?;
            let sandbox = self.sandbox.clone();
            let write = move |history: &mut History| {
                let goal = history.merge(from, current, goal, OnConflict::TakeTheirs)?.tree;
                history.apply(&sandbox, current, goal)
            };
            let undisturbed = self.workspace.with_history(write).await;
            let label = match undisturbed {
                Ok(true) => pending.label.clone(),
                _ => format!("Partly done: {}", pending.label),
            };
            self.record(Caption::new(AuthorKind::Restore, &label)).await?;
            if undisturbed? {
                return Ok(());
            }
        }
        Err(WorkspaceError::KeepsChanging)
    }

    async fn set_pending(&self, pending: Option<&PendingRewind>) -> Result<()> {
        let mut tx = self.workspace.services.store.write().await?;
        tx.set_pending_rewind(&self.workspace.info.id, pending).await?;
        Ok(tx.commit().await?)
    }
}
