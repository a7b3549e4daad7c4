//! Restore and undo. Both work out a goal tree, note it in the database, and then write it.

use std::collections::HashSet;

use choir_api::{
    AuthorKind, Change, CheckpointId, FileChange, RewindRequest, Rewound, RunId, Skipped, Writer,
    WsPath, headline, plural,
};
use choir_daemon_rpc::calls;
use choir_history::{Carried, Goal, History, Plan, Tree};
use choir_store::{CheckpointFilter, Effect, PendingRewind, StoredCheckpoint};

use crate::checkpointer::{Caption, Recorder, is_lost};
use crate::history_reader::{joined_spans, span};
use crate::{HistoryReader, Result, WorkspaceError};

/// How often to save what a busy program wrote and try again.
const ATTEMPTS: usize = 5;
/// So many restores and undos after a checkpoint are looked through for other work.
const SEARCHED_CHECKPOINTS: usize = 100;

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

pub struct Intent {
    pub goal: Goal,
    pub label: String,
    pub effect: Option<Effect>,
    /// Whether it reverses work of mixed authors.
    pub mixed: bool,
}

impl HistoryReader {
    async fn interpret(&self, rewind: Rewind<'_>, request: &mut RewindRequest) -> Result<Intent> {
        let part = match request.paths.as_deref() {
            None => String::new(),
            Some([only]) => format!(" {only}"),
            Some(many) => format!(" {}", plural(many.len(), "path")),
        };
        let (checkpoints, title) = match (rewind, request.turn) {
            (Rewind::UndoRun { run, title }, None) => {
                (self.whole_runs(std::slice::from_ref(run)).await?, title.into())
            }
            (Rewind::UndoRun { run, title }, Some(turn)) => {
                (self.run_checkpoints(run, Some(turn)).await?, format!("Turn {turn}: {title}"))
            }
            (_, Some(_)) => {
                return Err(WorkspaceError::BadRequest(
                    "`turn` goes with the undo of a run.".into(),
                ));
            }
            (Rewind::UndoAll { checkpoints, title }, _) => (checkpoints, title.into()),
            (Rewind::Restore(id), _) => {
                let to = self.stored_checkpoint(id).await?;
                request.git = Some(request.git.unwrap_or(self.was_only_rewound_since(&to).await?));
                let effect = Effect::Restores {
                    position: to.position,
                    keeps_git: request.git != Some(true),
                };
                return Ok(Intent {
                    goal: Goal::Tree(span(&to)?.1),
                    label: format!("Restored{part} to: {}", to.info.label),
                    effect: (request.paths.is_none() && to.merged_from.is_none()).then_some(effect),
                    mixed: false,
                });
            }
            (Rewind::Undo(id), _) => {
                let checkpoint = self.stored_checkpoint(id).await?;
                let title = checkpoint.info.label.clone();
                (self.with_earlier_parts(checkpoint).await?, title)
            }
        };
        let effect = Effect::Undoes {
            checkpoints: checkpoints.iter().map(|one| one.info.id.clone()).collect(),
            keeps_git: request.git == Some(false),
        };
        Ok(Intent {
            goal: Goal::Reverse(joined_spans(&checkpoints)?),
            label: format!("Undid{part}: {title}"),
            effect: request.paths.is_none().then_some(effect),
            mixed: checkpoints.iter().any(|one| one.info.author.kind == AuthorKind::Mixed),
        })
    }

    /// A rewind that was cut short has several checkpoints, which are undone together.
    async fn with_earlier_parts(&self, last: StoredCheckpoint) -> Result<Vec<StoredCheckpoint>> {
        let filter =
            CheckpointFilter { before_position: Some(last.position), ..Default::default() };
        let mut parts = self
            .context
            .services
            .store
            .checkpoints(&self.context.info.id, &filter, ATTEMPTS + 1)
            .await?;
        let is_part = |one: &&StoredCheckpoint| match (&one.effect, last.merged_copy()) {
            (Some(Effect::Part), None) => last.info.author.kind == AuthorKind::Restore,
            (_, copy) => copy.is_some() && one.merged_copy() == copy,
        };
        parts.truncate(parts.iter().take_while(is_part).count());
        Ok(parts.into_iter().rev().chain([last]).collect())
    }

    /// If so, a restore to it takes those back, and drops nobody's commit.
    async fn was_only_rewound_since(&self, to: &StoredCheckpoint) -> Result<bool> {
        let (store, filter) = (&self.context.services.store, CheckpointFilter::default());
        let newest =
            store.checkpoints(&self.context.info.id, &filter, SEARCHED_CHECKPOINTS).await?;
        let Some(place) = newest.iter().position(|one| one.info.id == to.info.id) else {
            return Ok(false);
        };
        let is_rewind = |one: &StoredCheckpoint| {
            one.info.author.kind == AuthorKind::Restore || one.effect.is_some()
        };
        let later = &newest[..place];
        Ok(later.last().is_some_and(is_rewind)
            && later.iter().all(|one| is_rewind(one) || one.churn.is_some()))
    }
}

impl Recorder<'_> {
    /// As the recorder's, so that nothing is thinned between finding the goal and reaching it.
    pub async fn rewind(
        &mut self,
        rewind: Rewind<'_>,
        mut request: RewindRequest,
    ) -> Result<Rewound> {
        self.record_others().await?;
        let intent = self.checkpointer.history.interpret(rewind, &mut request).await?;
        Ok(self.reach(intent, request).await?.0)
    }

    /// The newest checkpoint must be the workspace as it is. What is to be carried is left to the caller.
    pub async fn reach(
        &mut self,
        intent: Intent,
        mut request: RewindRequest,
    ) -> Result<(Rewound, Vec<Carried>)> {
        let (mut before, current) = (self.newest_listed().await?.id, self.newest_tree().await?);
        let (dry_run, stop, sandbox) =
            (request.dry_run, std::mem::take(&mut request.stop), self.sandbox.clone());
        let plan = move |history: &mut History| {
            let mut plan = history.plan(current, &intent.goal, &request)?;
            let mut writers =
                history.writers(&sandbox, (current, plan.tree), &in_question(&plan))?;
            // A file that is being written has no version that would still hold.
            let mut is_settled_anew = false;
            for conflict in &plan.findings.conflicts {
                let own = request
                    .resolutions
                    .iter_mut()
                    .find(|one| one.encoded_path == conflict.encoded_path);
                if let Some(resolution) =
                    own.filter(|_| writers.iter().any(|one| one.path == conflict.path))
                {
                    (resolution.version, is_settled_anew) = (conflict.version.clone(), true);
                }
            }
            if is_settled_anew {
                plan = history.plan(current, &intent.goal, &request)?;
                writers = history.writers(&sandbox, (current, plan.tree), &in_question(&plan))?;
            }
            let mut named = HashSet::new();
            writers.retain(|writer| writer.pid.is_none_or(|pid| named.insert(pid)));
            if !dry_run && plan.findings.conflicts.is_empty() {
                history.save()?;
            }
            Ok((history.preview_of(current, plan.tree)?, plan, writers))
        };
        let ((files, git), plan, mut writers) = self.context.with_history(plan).await?;
        if !dry_run && !writers.iter().all(|writer| writer.is_among(&stop)) {
            return Err(WorkspaceError::InUse(writers));
        } else if !plan.findings.conflicts.is_empty() {
            return Err(WorkspaceError::Conflicts(plan.findings.conflicts));
        }
        if !dry_run && !writers.is_empty() {
            self.stop_writers(
                std::mem::take(&mut writers),
                (current, plan.tree),
                in_question(&plan),
            )
            .await?;
            before = self.newest_listed().await?.id;
        }
        if !dry_run && plan.tree != current {
            let pending = PendingRewind {
                from_tree: current.to_string(),
                goal_tree: plan.tree.to_string(),
                label: headline(&intent.label),
                effect: intent.effect,
            };
            self.set_pending(Some(&pending)).await?;
            self.carry_out(&pending).await?;
        }
        let carried = plan.carried.iter().map(|Carried { to, replaces, .. }| FileChange {
            path: to.to_string(),
            encoded_path: to.clone(),
            change: if *replaces { Change::Modified } else { Change::Added },
        });
        let carried = carried.collect();
        let kept = plan
            .findings
            .kept
            .into_iter()
            .map(|(path, reason)| Skipped { path: path.to_string(), reason });
        let (kept, git_kept, mixed) = (kept.collect(), plan.findings.git_kept, intent.mixed);
        Ok((
            Rewound {
                before,
                files,
                git,
                git_kept,
                kept,
                carried,
                writers,
                mixed,
                stale_reads: Vec::new(),
                unverified: None,
            },
            plan.carried,
        ))
    }

    /// What they write as they end gets a checkpoint, and is then replaced with the rest.
    async fn stop_writers(
        &mut self,
        writers: Vec<Writer>,
        span: (Tree, Tree),
        also: Vec<WsPath>,
    ) -> Result<()> {
        let pids = writers.iter().filter_map(|writer| writer.pid).collect();
        self.sandbox.call(calls::EndProcesses(pids)).await?;
        self.record_others().await?;
        let sandbox = self.sandbox.clone();
        let others = self
            .context
            .with_history(move |history| history.writers(&sandbox, span, &also))
            .await?;
        if others.is_empty() { Ok(()) } else { Err(WorkspaceError::InUse(others)) }
    }

    /// The newest checkpoint must be the workspace as it is.
    pub async fn carry_out(&mut self, pending: &PendingRewind) -> Result<()> {
        let outcome = self.write_goal(pending).await;
        // If the sandbox is gone, its next start finishes the job. Any other failure would repeat.
        if self.sandbox.is_running() && !is_lost(&outcome) {
            self.set_pending(None).await?;
        }
        outcome
    }

    async fn write_goal(&mut self, pending: &PendingRewind) -> Result<()> {
        let change = (Tree::parse(&pending.from_tree)?, Tree::parse(&pending.goal_tree)?);
        // A merged copy's checkpoints were made where no guard was.
        let (store, id) = (&self.context.services.store, &self.context.info.id);
        let is_own_past = !matches!(pending.effect, Some(Effect::Merges { .. }))
            && (self.context.info.linked_folder.is_none()
                || !store.has_merged_checkpoints(id).await?);
        for _ in 0..ATTEMPTS {
            let (current, sandbox) = (self.newest_tree().await?, self.sandbox.clone());
            let write = move |history: &mut History| {
                let goal = history.replay(current, change)?;
                history.save()?;
                Ok(history.apply(&sandbox, (current, goal), is_own_past)?.then_some(goal))
            };
            let reached = self.context.with_history(write).await;
            if let Ok(Some(goal)) = reached {
                return self
                    .record_reached(goal, Caption::of_rewind(&pending.label, &pending.effect))
                    .await;
            }
            // It may have met a change that the watcher could not see.
            self.state.cache.doubt();
            self.record(Caption::of_part(pending, "Partly done")).await?;
            reached?;
        }
        Err(WorkspaceError::KeepsChanging)
    }

    async fn set_pending(&self, pending: Option<&PendingRewind>) -> Result<()> {
        let mut tx = self.context.services.store.write_for(&self.context.owner).await?;
        tx.set_pending_rewind(&self.context.info.id, pending).await?;
        Ok(tx.commit().await?)
    }
}

/// What a plan may replace besides what its tree does.
fn in_question(plan: &Plan) -> Vec<WsPath> {
    let unsettled = plan.findings.conflicts.iter().map(|conflict| &conflict.encoded_path);
    unsettled.chain(plan.carried.iter().map(|carried| &carried.to)).cloned().collect()
}
