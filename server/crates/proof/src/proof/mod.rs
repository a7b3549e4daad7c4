//! Starting proofs, and keeping what they find.

mod change;
mod hunks;
mod inline_tests;
mod proving;
mod tests_old_and_new;

use std::sync::Arc;
use std::time::Duration;

use choir_api::{Event, ExperimentStatus, Proof, ProofLine, ProofMark, RunId, ThreadId, limits};
use choir_store::StoredCheckpoint;
use choir_workspaces::{Result, Workspace};
use tokio::sync::watch;
use tracing::Instrument;

pub use self::change::VERIFIERS_LABEL;
use crate::Experiments;
use crate::jobs::CUT_SHORT;

/// A change to prove.
#[derive(Clone)]
pub struct Subject {
    pub thread: ThreadId,
    /// Of a thread, the newest that changed anything.
    pub run: RunId,
    /// Empty for all that `run` did.
    pub name: String,
    /// Oldest first.
    pub checkpoints: Vec<StoredCheckpoint>,
}

fn key_of(run: &RunId, name: &str) -> String {
    format!("{run} {name}")
}

fn fail(proof: &mut Proof, why: impl ToString) {
    proof.status = ExperimentStatus::Failed;
    proof.problem = Some(ProofLine::new(ProofMark::Unknown, why));
    // No last probe has shown that the failures were the change's doing.
    proving::forget_failures(proof);
}

impl Experiments {
    pub async fn proof(&self, run: &RunId, name: &str) -> Result<Option<Proof>> {
        // First, since a job is stored before it ends.
        let was_under_way = self.jobs.has(&key_of(run, name));
        let mut proof = self.store.proof(run, name).await?;
        if let Some(proof) = proof.as_mut().filter(|it| it.status == ExperimentStatus::Running)
            && !(was_under_way || self.jobs.has(&key_of(run, name)))
        {
            fail(proof, CUT_SHORT);
        }
        Ok(proof)
    }

    /// Those of whole threads that ended with one of these runs, which a later run has outdated.
    pub async fn stop_thread_proofs(&self, runs: &[&RunId]) {
        let is_meant = |(run, name): (&str, &str)| {
            !name.is_empty() && runs.iter().any(|id| id.as_str() == run)
        };
        self.jobs.stop(|key, _| key.split_once(' ').is_some_and(is_meant)).await;
    }

    /// One that succeeded is worked out anew only if it is asked for `again`.
    pub async fn prove(
        self: &Arc<Self>,
        workspace: &Arc<Workspace>,
        subject: Subject,
        again: bool,
    ) -> Result<Proof> {
        let job = self.jobs.begin(key_of(&subject.run, &subject.name), workspace, false)?;
        let earlier = self.store.proof(&subject.run, &subject.name).await?;
        let is_done = earlier.as_ref().is_some_and(|it| it.status == ExperimentStatus::Succeeded);
        let Some(job) = job.filter(|_| again || !is_done) else {
            return Ok(earlier.unwrap_or_default());
        };
        let budget = match workspace.egress.rules().proof_seconds {
            0 => limits::PROOF_USUAL_SECONDS,
            seconds => seconds,
        };
        self.save_proof(workspace, &subject, &Proof::default()).await?;
        let (this, workspace) = (self.clone(), workspace.clone());
        let span = tracing::info_span!(parent: None, "proof", run = %subject.run);
        let work = async move {
            let (progress, budget) =
                (watch::Sender::new(Proof::default()), Duration::from_secs(budget.into()));
            let save = |so_far: Proof| {
                let (this, workspace, subject) = (&this, &workspace, &subject);
                async move { this.save_proof(workspace, subject, &so_far).await }
            };
            let proving = proving::prove(&workspace, &subject.checkpoints, budget, &progress);
            let last =
                job.run_saving(&workspace, proving, &progress, save).await.unwrap_or_else(|why| {
                    let mut proof = progress.borrow().clone();
                    fail(&mut proof, why);
                    proof
                });
            if let Err(error) = save(last).await {
                tracing::error!("a proof was not stored: {error}");
            }
        };
        tokio::spawn(Box::pin(work).instrument(span));
        Ok(Proof::default())
    }

    async fn save_proof(
        &self,
        workspace: &Workspace,
        subject: &Subject,
        proof: &Proof,
    ) -> Result<()> {
        // Its runs may have gone to its original, which is where the desktop then listens.
        let Some(run) = self.store.run(&workspace.owner, &subject.run).await? else {
            return Ok(());
        };
        let event = Event::ProofChanged {
            workspace_id: run.workspace_id,
            thread_id: subject.thread.clone(),
        };
        let mut saved = self.events.begin(&workspace.owner, event).await?;
        saved.tx.save_proof(&subject.run, &subject.name, proof).await?;
        Ok(saved.commit().await?)
    }
}
