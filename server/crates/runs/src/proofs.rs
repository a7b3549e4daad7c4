//! Which change a run's or a thread's proof is about, and when one starts.

use std::collections::HashSet;
use std::sync::Arc;

use choir_api::{Proof, Run, Thread, UserId};
use choir_proof::Subject;
use choir_store::StoredCheckpoint;
use choir_workspaces::Workspace;

use crate::{Result, RunError, Runs};

async fn subject_of(workspace: &Workspace, run: &Run) -> Result<Subject> {
    let checkpoints = workspace.history.run_checkpoints(&run.id, None).await?;
    Ok(Subject {
        thread: run.thread_id.clone(),
        run: run.id.clone(),
        name: String::new(),
        checkpoints,
    })
}

impl Runs {
    pub async fn run_proof(&self, run: &Run) -> Result<Option<Proof>> {
        Ok(self.services.experiments.proof(&run.id, "").await?)
    }

    pub async fn prove_run(&self, user: &UserId, run: &Run, again: bool) -> Result<Proof> {
        if !run.status.is_over() {
            return Err(RunError::StillRunning);
        }
        let workspace = self.workspace_of(user, run).await?;
        let subject = subject_of(&workspace, run).await?;
        Ok(self.services.experiments.prove(&workspace, subject, again).await?)
    }

    pub async fn thread_proof(&self, user: &UserId, thread: &Thread) -> Result<Option<Proof>> {
        let Some((_, subject)) = self.thread_subject(user, thread).await? else { return Ok(None) };
        Ok(self.services.experiments.proof(&subject.run, &subject.name).await?)
    }

    pub async fn prove_thread(&self, user: &UserId, thread: &Thread, again: bool) -> Result<Proof> {
        if thread.runs.iter().any(|run| !run.status.is_over()) {
            return Err(RunError::StillRunning);
        }
        let nothing = || {
            RunError::BadRequest(
                "No change of this thread stands, so there is nothing to prove.".into(),
            )
        };
        let (workspace, subject) = self.thread_subject(user, thread).await?.ok_or_else(nothing)?;
        Ok(self.services.experiments.prove(&workspace, subject, again).await?)
    }

    /// For a run that has just passed its verifiers, and for its thread. A failure is not the run's.
    pub(crate) async fn prove_unasked(&self, workspace: &Arc<Workspace>, run: &Run) {
        let start = async {
            let own = subject_of(workspace, run).await?;
            if workspace.history.run_changes(&run.id).await?.files.is_empty() {
                return Ok(());
            }
            let thread = self.thread(&workspace.owner, &run.thread_id).await?;
            let earlier: Vec<_> =
                thread.runs.iter().map(|one| &one.id).take_while(|id| **id != run.id).collect();
            self.services.experiments.stop_thread_proofs(&earlier).await;
            // First, since it is the one that the conversation shows.
            if let Some((workspace, whole)) = self.thread_subject(&workspace.owner, &thread).await?
            {
                self.services.experiments.prove(&workspace, whole, false).await?;
            }
            self.services.experiments.prove(workspace, own, false).await?;
            Result::Ok(())
        };
        if run.driver.is_agent()
            && workspace.egress.rules().proof_seconds > 0
            && workspace.probes.refusal().is_none()
            && let Err(error) = Box::pin(start).await
        {
            tracing::warn!(run = %run.id, "its proof did not start: {error}");
        }
    }

    /// `None` if nothing of it stands. Where it is all one run's, it is that run's subject.
    async fn thread_subject(
        &self,
        user: &UserId,
        thread: &Thread,
    ) -> Result<Option<(Arc<Workspace>, Subject)>> {
        let (workspace, standing) = self.standing_changes(user, thread).await?;
        // A merge stands for the checkpoints of its copy, which are what was proved.
        let mut checkpoints = Vec::new();
        for one in standing {
            match one.merged_copy() {
                None => checkpoints.push(one),
                Some(_)
                    if checkpoints
                        .iter()
                        .any(|it| it.merged_from.as_ref() == one.merged_copy()) => {}
                Some(copy) => {
                    for run in thread.runs.iter().filter(|run| run.undone_at.is_none()) {
                        let own =
                            workspace.history.run_checkpoints(&run.id, None).await?.into_iter();
                        checkpoints.extend(own.filter(|it| it.merged_from.as_ref() == Some(copy)));
                    }
                }
            }
        }
        let with_files = checkpoints.iter().filter(|one| one.info.files_changed > 0);
        let changer_ids: HashSet<_> =
            with_files.filter_map(|one| one.info.run_id.clone()).collect();
        let changers: Vec<&Run> =
            thread.runs.iter().filter(|run| changer_ids.contains(&run.id)).collect();
        let Some(newest) = changers.last() else { return Ok(None) };
        let own = subject_of(&workspace, newest).await?;
        checkpoints
            .retain(|one| one.info.run_id.as_ref().is_some_and(|run| changer_ids.contains(run)));
        let name_of = |all: &[StoredCheckpoint]| {
            let ids: String = all.iter().map(|one| one.info.id.as_str()).collect();
            format!("{:x}", choir_daemon_rpc::chunks::fingerprint(ids.as_bytes()))
        };
        let name = name_of(&checkpoints);
        let subject = if name == name_of(&own.checkpoints) {
            own
        } else {
            Subject { name, checkpoints, ..own }
        };
        Ok(Some((workspace, subject)))
    }
}
