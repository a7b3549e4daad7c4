//! Bringing a copy's work, and the history of that work, into its original.

use std::sync::Arc;

use choir_api::{CopyState, Event, RewindRequest, Rewound, Run, RunId, SkipReason, headline};
use choir_daemon_rpc::{PackSource, Part, Rescan, calls};
use choir_history::{Carried, Goal, History, Span, Tree};
use choir_store::{Effect, Tx};

use crate::checkpointer::{Caption, Intent, Recorder};
use crate::context::repository_in;
use crate::copies::carry;
use crate::history_reader::span;
use crate::{Result, Workspace, WorkspaceError, Workspaces};

const AUDITED_FILES: usize = 1000;

impl Workspaces {
    /// Applies all that changed in `copy` since it was taken, as one checkpoint of `run`. Unless it
    /// is a dry run, the copy is then destroyed.
    pub async fn merge(
        &self,
        copy: &Arc<Workspace>,
        run: Option<RunId>,
        title: &str,
        request: RewindRequest,
    ) -> Result<Rewound> {
        let source = self.source_of(copy).await?;
        let (label, effect) = (
            headline(&format!("Merged: {title}")),
            Some(Effect::Merges { copy: copy.info.id.clone(), run }),
        );
        let intent = |span| Intent {
            goal: Goal::Merge(span),
            label: label.clone(),
            effect: effect.clone(),
            mixed: false,
        };
        let mut work = copy.filled_span().await?;
        // Before the import, so that no prune takes what was imported.
        let mut recorder = source.supervisor.recorder().await?;
        if !request.dry_run && copy.sandbox().await?.call(calls::GetStatus).await?.processes > 0 {
            // Its programs are stopped only for a merge that will go through.
            let trial = RewindRequest { dry_run: true, ..request.clone() };
            let (Rewound { writers, .. }, _) =
                recorder.take_in(&source, copy, intent(work), work, trial).await?;
            if !writers.iter().all(|writer| writer.is_among(&request.stop)) {
                return Err(WorkspaceError::InUse(writers));
            }
            copy.supervisor.stop().await;
            work = copy.filled_span().await?;
        }
        let dry_run = request.dry_run;
        let (merged, carried) =
            recorder.take_in(&source, copy, intent(work), work, request).await?;
        if dry_run {
            return Ok(merged);
        }
        recorder.carry_over(copy, carried, Caption::of_rewind(&label, &effect)).await?;

        let imported = source.import_history(copy, &[]).await?;

        // Last of all, and held to its end, so that nothing written in it goes unseen.
        let mut last_look = copy.supervisor.recorder().await?;
        last_look.rescan = Rescan::Always;
        last_look.record_others().await?;
        let tip = last_look.newest_tree().await?;
        let late = copy.context.with_history(move |history| history.summary(work.1, tip)).await?;
        if !late.is_invisible()
            || late.unheld.iter().any(|(_, reason)| *reason != SkipReason::Unwatched)
        {
            return Err(WorkspaceError::CopyKept("something wrote in it meanwhile".into()));
        }
        source.import_history(copy, &imported).await?;
        let mut tx = self.services.store.write_for(&copy.owner).await?;
        if self.services.store.runs_in(&copy.info.id).await?.iter().any(|run| !run.status.is_over())
        {
            return Err(WorkspaceError::CopyKept("a run began in it meanwhile".into()));
        }
        tx.adopt_checkpoints(&copy.info.id, &source.info.id).await?;
        let event = Event::CopyMerged {
            workspace_id: source.info.id.clone(),
            copy: copy.info.clone(),
            files: merged
                .files
                .iter()
                .chain(&merged.carried)
                .take(AUDITED_FILES)
                .map(|file| file.path.clone())
                .collect(),
            git: merged.git.clone(),
        };
        tx.append_event(&copy.owner, event).await?;
        self.mark_closed(tx, copy, CopyState::Merged).await?;
        drop((last_look, recorder));
        self.clear_away(copy).await;
        Ok(merged)
    }

    /// Marks it destroyed, and leaves the rest to [`clear_away`](Self::clear_away). If it is a copy,
    /// its runs go to the original, and say what became of it.
    pub async fn close(&self, workspace: &Workspace, state: CopyState) -> Result<()> {
        self.mark_closed(self.services.store.write_for(&workspace.owner).await?, workspace, state)
            .await
    }

    async fn mark_closed(&self, mut tx: Tx, workspace: &Workspace, state: CopyState) -> Result<()> {
        if let Some(source) = &workspace.info.copy_of {
            let runs = self.services.store.runs_in(&workspace.info.id).await?.into_iter();
            let moved =
                runs.map(|run| Run { workspace_id: source.clone(), copy: Some(state), ..run });
            workspace.context.save_runs(&mut tx, moved.collect()).await?;
        }
        self.mark_destroyed(tx, workspace).await
    }
}

impl Workspace {
    pub(crate) async fn filled_span(&self) -> Result<Span> {
        let unfilled = "The copy never got its files, so there is nothing to merge. Drop it.";
        self.base_and_tip().await?.ok_or(WorkspaceError::BadRequest(unfilled.into()))
    }

    /// Returns the trees that were not among those `done`.
    async fn import_history(&self, copy: &Self, done: &[Tree]) -> Result<Vec<Tree>> {
        let mut trees = Vec::new();
        for row in self
            .context
            .services
            .store
            .all_checkpoints(&copy.info.id)
            .await?
            .iter()
            .filter(|row| !row.thinned)
        {
            trees.extend(
                <[Tree; 2]>::from(span(row)?).into_iter().filter(|tree| !done.contains(tree)),
            );
        }
        self.import(copy, trees.clone()).await.map(|()| trees)
    }

    pub(crate) async fn import(&self, copy: &Self, trees: Vec<Tree>) -> Result<()> {
        let theirs = repository_in(&self.context.services.folder, &copy.info.id);
        self.context
            .with_history(move |history| history.import(&History::new(&theirs), &trees))
            .await
    }
}

impl Recorder<'_> {
    async fn take_in(
        &mut self,
        into: &Workspace,
        copy: &Workspace,
        intent: Intent,
        (base, tip): Span,
        request: RewindRequest,
    ) -> Result<(Rewound, Vec<Carried>)> {
        into.import(copy, vec![base, tip]).await?;
        self.record_others().await?;
        self.reach(intent, request).await
    }

    async fn carry_over(
        &mut self,
        copy: &Arc<Workspace>,
        all: Vec<Carried>,
        caption: Caption,
    ) -> Result<()> {
        if all.is_empty() {
            return Ok(());
        }
        let (sandbox, mut unread) = (copy.sandbox().await?, Vec::new());
        for Carried { from, to, replaces } in all {
            if replaces {
                // No checkpoint holds it.
                self.sandbox.call_slow(calls::Trash(vec![to.clone()])).await?;
            }
            unread.extend(
                carry(&sandbox, PackSource::Path { from, to }, &self.sandbox, Part::Files).await?,
            );
        }
        self.rescan = Rescan::Ignored;
        self.record(caption).await?;
        unread.first().map_or(Ok(()), |name| {
            Err(WorkspaceError::CopyKept(format!("{name} cannot be read in it")))
        })
    }
}
