//! What an original has done since its copy was taken, and bringing that into the copy.

use std::sync::Arc;

use choir_api::{Checkpoint, CheckpointId, FileChange, RewindRequest, headline};
use choir_base::{new_id, now_ms};
use choir_history::{Goal, History, Span, Tree};
use choir_store::{Effect, StoredCheckpoint, Visibility};

use crate::checkpointer::Intent;
use crate::{MakeTree, Result, Workspace, WorkspaceError, Workspaces};

/// All of its trees are in the copy's history.
pub struct Divergence {
    /// What the copy began with, and what it has come to.
    pub work: Span,
    pub original: Tree,
    /// What the original has changed meanwhile.
    pub theirs: Vec<FileChange>,
    pub ours: Vec<FileChange>,
}

impl Divergence {
    /// The original as a merge would leave it.
    pub fn merged(&self, request: &RewindRequest) -> MakeTree {
        let (original, goal, request) = (self.original, Goal::Merge(self.work), request.clone());
        Arc::new(move |history| Ok(history.plan(original, &goal, &request)?.tree))
    }
}

impl Workspaces {
    pub async fn divergence(&self, copy: &Workspace) -> Result<Divergence> {
        let (source, work) = (self.source_of(copy).await?, copy.filled_span().await?);
        let original = {
            let mut recorder = source.supervisor.recorder().await?;
            recorder.record_others().await?;
            recorder.newest_tree().await?
        };
        if original != work.0 {
            let _no_other_writer = copy.checkpointer.pause().await;
            copy.import(&source, vec![original]).await?;
        }
        let read = move |history: &mut History| {
            Ok((history.changes(work.0, original)?, history.changes(work.0, work.1)?))
        };
        let (theirs, ours) = copy.context.with_history(read).await?;
        Ok(Divergence { work, original, theirs, ours })
    }

    /// Gives the copy the files that a merge would give the original. A merge then starts from here.
    pub async fn catch_up(
        &self,
        copy: &Workspace,
        apart: &Divergence,
        request: RewindRequest,
    ) -> Result<()> {
        let source = self.source_of(copy).await?;
        let label = headline(&format!("Brought up to date with {}", source.name().await?));
        let mut recorder = copy.supervisor.recorder().await?;
        recorder.record_others().await?;
        copy.import(&source, vec![apart.original]).await?;
        let (base, original, tip) = (apart.work.0, apart.original, recorder.newest_tree().await?);
        let writing =
            RewindRequest { git: Some(true), stop: request.stop.clone(), ..Default::default() };
        let plan = move |history: &mut History| {
            let plan = history.plan(original, &Goal::Merge((base, tip)), &request)?;
            // What history does not hold did not come, and so stays as the copy got it.
            let new_base = history.replay(base, (base, original))?;
            history.save().map(|()| (plan, new_base))
        };
        let (plan, new_base) = copy.context.with_history(plan).await?;
        if !plan.findings.conflicts.is_empty() {
            return Err(WorkspaceError::Conflicts(plan.findings.conflicts));
        }
        let effect = Some(Effect::Updates { base: copy.keep_as_base(new_base, &source).await? });
        let intent = Intent { goal: Goal::Tree(plan.tree), label, effect, mixed: false };
        recorder.reach(intent, writing).await.map(drop)
    }
}

impl Workspace {
    /// So that this original's probes can have [`Divergence::merged`].
    pub async fn import_work(&self, copy: &Self, apart: &Divergence) -> Result<()> {
        let _no_other_writer = self.checkpointer.pause().await;
        self.import(copy, vec![apart.work.0, apart.work.1]).await
    }

    /// As a checkpoint that the copy never was at. History neither shows nor thins it.
    async fn keep_as_base(&self, tree: Tree, source: &Self) -> Result<CheckpointId> {
        let (store, id) = (&self.context.services.store, &self.info.id);
        let old = store.copy_base(id).await?.ok_or(WorkspaceError::NotFound("checkpoint"))?;
        let old = self.history.stored_checkpoint(&old).await?;
        let new = StoredCheckpoint {
            info: Checkpoint { id: new_id(), created_at: now_ms(), named: true, ..old.info },
            tree: tree.to_string(),
            base_tree: tree.to_string(),
            step: now_ms(),
            visibility: Visibility::Hidden,
            merged_from: Some(source.info.id.clone()),
            ..old
        };
        let mut tx = store.write_for(&self.owner).await?;
        tx.insert_checkpoint(id, &new).await?;
        tx.commit().await?;
        Ok(new.info.id)
    }
}
