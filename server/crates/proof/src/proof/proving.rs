//! The course of one proof. It begins and ends with the change as it is, which must pass both times.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{ExperimentStatus, Moment, ProbeResult, Proof, ProofLine, ProofMark, format};
use choir_history::Tree;
use choir_manifest::{Manifest, Verifier};
use choir_store::StoredCheckpoint;
use choir_workspaces::{MakeTree, Result, Workspace, WorkspaceError};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::change::Change;
use crate::lab::{Lab, Until, at, worst};

/// A revert can make a test hang. It gets so many times what the verifiers took, and this much more.
const PATIENCE: (u32, Duration) = (5, Duration::from_secs(60));
const NO_VERIFIER: &str = "choir.toml declares no verifier, so there is nothing to prove it with.";

pub struct Prover<'a> {
    pub lab: Lab,
    pub change: Arc<Change>,
    pub verifiers: Vec<Verifier>,
    /// Of the trees on which all verifiers have run.
    pub seen: HashMap<Tree, Vec<ProbeResult>>,
    pub has_seen_failure: bool,
    progress: &'a watch::Sender<Proof>,
    began: Instant,
}

pub async fn prove(
    workspace: &Arc<Workspace>,
    checkpoints: &[StoredCheckpoint],
    budget: Duration,
    progress: &watch::Sender<Proof>,
) -> Result<Proof> {
    let (began, refuse) = (Instant::now(), |why: &str| WorkspaceError::BadRequest(why.into()));
    let manifest =
        manifest_for(workspace, checkpoints).await?.ok_or_else(|| refuse(NO_VERIFIER))?;
    let change = Arc::new(Change::read(workspace, checkpoints, manifest.verifiers.clone()).await?);
    if change.patch.files.is_empty() {
        return Err(refuse("It changed no file, so there is nothing to prove."));
    }
    let (verifiers, tip) = (change.verifiers.clone(), at(change.tip));
    let out_of_time = format!("Its time budget of {} ran out.", format::span(budget.as_secs()));
    let first = async {
        let lab = Lab::open(workspace, manifest, false).await?;
        let mut prover = Prover {
            lab,
            change,
            verifiers,
            seen: HashMap::new(),
            has_seen_failure: false,
            progress,
            began,
        };
        prover.list_hunks();
        let began = Instant::now();
        Result::Ok((prover.run_anew(&tip).await?, prover, began.elapsed()))
    };
    let (results, mut prover, took) =
        timeout_at(began + budget, first).await.or(Err(refuse(&out_of_time)))??;
    if let Some(failed) = worst(&results) {
        let why = format!(
            "`{}` does not pass in a probe even with the change, so nothing can be proved. A probe has no secrets, logins or running programs.",
            failed.name
        );
        return Ok(prover.ended(ExperimentStatus::Failed, Some(unknown(why).shown_by(failed))));
    }
    let patience = (took * PATIENCE.0 + PATIENCE.1).as_secs();
    prover
        .verifiers
        .iter_mut()
        .for_each(|it| it.info.timeout_seconds = it.info.timeout_seconds.min(patience));

    let experiments = async {
        prover.try_new_tests().await?;
        prover.try_old_tests().await?;
        prover.try_hunks().await
    };
    // The last probe has its time set aside.
    let is_whole = timeout_at(began + budget - took, experiments).await.ok().transpose()?.is_some();
    let mut problem = (!is_whole).then(|| unknown(&out_of_time));
    if prover.has_seen_failure
        && let Some(failed) = worst(&prover.run_anew(&tip).await?)
    {
        let why = format!(
            "`{}` is flaky: it gave two answers for the same files, so its failures prove nothing.",
            failed.name
        );
        problem = Some(unknown(why).shown_by(failed));
        prover.update(forget_failures);
    }
    Ok(prover.ended(ExperimentStatus::Succeeded, problem))
}

pub fn unknown(text: impl ToString) -> ProofLine {
    ProofLine::new(ProofMark::Unknown, text)
}

/// Takes back each fact that rests on a verifier's failing.
pub fn forget_failures(proof: &mut Proof) {
    if proof.fails_without_change.take_if(|fails| *fails).is_some() {
        proof.new_tests = None;
    }
    if proof.passes_old_tests.take_if(|passes| !*passes).is_some() {
        proof.old_tests = None;
    }
    for hunk in proof.hunks.iter_mut().filter(|hunk| hunk.checked == Some(true)) {
        (hunk.checked, hunk.only_breaks_build) = (None, false);
    }
}

/// With the verifiers that were declared before the change, or else today's. `None` if there are none.
async fn manifest_for(workspace: &Workspace, all: &[StoredCheckpoint]) -> Result<Option<Manifest>> {
    let moment =
        |one: &StoredCheckpoint, before| Moment { checkpoint_id: one.info.id.clone(), before };
    let before =
        choir_verify::manifest_in(workspace, all.first().map(|it| moment(it, true))).await?;
    let after =
        choir_verify::manifest_in(workspace, all.last().map(|it| moment(it, false))).await?;
    let today = choir_verify::newest_manifest(workspace).await?;
    let declared = [before, today].into_iter().flatten().find(|one| !one.verifiers.is_empty());
    let frontends = after.map(|after| after.frontends).unwrap_or_default();
    Ok(declared.map(|mut declared| {
        declared.frontends.splice(..0, frontends);
        declared
    }))
}

impl Prover<'_> {
    pub fn update(&self, change: impl FnOnce(&mut Proof)) {
        self.progress.send_modify(|proof| {
            change(proof);
            (proof.probes, proof.duration_ms) =
                (self.lab.probes(), self.began.elapsed().as_millis() as i64);
        });
    }

    pub fn so_far(&self) -> Proof {
        self.progress.borrow().clone()
    }

    /// Whether this revert conflicts with what others wrote meanwhile.
    pub async fn is_overlapped(&self, revert: &MakeTree) -> Result<bool> {
        Ok(self.lab.tree_of(revert).await? == self.change.tip)
    }

    pub async fn run_anew(&mut self, make: &MakeTree) -> Result<Vec<ProbeResult>> {
        let results = self.lab.run(make, &self.verifiers, Until::AllHaveRun).await;
        self.has_seen_failure |= results.iter().any(ProbeResult::has_failed);
        self.seen.insert(self.lab.tree_of(make).await?, results.clone());
        Ok(results)
    }

    pub async fn run(&mut self, make: &MakeTree) -> Result<Vec<ProbeResult>> {
        match self.seen.get(&self.lab.tree_of(make).await?) {
            Some(results) => Ok(results.clone()),
            None => self.run_anew(make).await,
        }
    }

    fn ended(&self, status: ExperimentStatus, problem: Option<ProofLine>) -> Proof {
        self.update(|_| {});
        let mut proof = Proof { status, problem, ..self.so_far() };
        if status == ExperimentStatus::Succeeded {
            proof.new_tests.get_or_insert(unknown(
                "Whether the new tests fail without the change is not known.",
            ));
            proof
                .old_tests
                .get_or_insert(unknown("Whether the old tests still pass is not known."));
        }
        proof
    }
}
