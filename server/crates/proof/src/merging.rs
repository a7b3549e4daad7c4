//! Running the verifiers on the files that a merge would leave.

use std::sync::Arc;

use choir_api::{ProbeOutcome, ProbeResult, RewindRequest};
use choir_manifest::Manifest;
use choir_workspaces::{Divergence, Result, Workspace, WorkspaceError};

use crate::Experiments;
use crate::lab::{Lab, Until, at};

pub enum MergeCheck {
    /// Also if there is nothing to check.
    Passes,
    /// Each of these passes in the copy, and fails on the merged files with either side's caches.
    Breaks(Vec<ProbeResult>),
    /// Holds why.
    Unknown(String),
}

impl Experiments {
    /// First with the copy's caches on both sides, so that only the original's changes differ.
    pub async fn check_merge(
        &self,
        [copy, original]: [&Arc<Workspace>; 2],
        apart: &Divergence,
        request: &RewindRequest,
    ) -> Result<MergeCheck> {
        // The original's, which the work in the copy cannot have weakened.
        let mut manifest = choir_verify::newest_manifest(original).await?.unwrap_or_default();
        if manifest.verifiers.is_empty() {
            manifest = choir_verify::newest_manifest(copy).await?.unwrap_or_default();
        }
        manifest.verifiers.retain(|one| one.covers(&apart.theirs) || one.covers(&apart.ours));
        if apart.theirs.is_empty() || apart.ours.is_empty() || manifest.verifiers.is_empty() {
            return Ok(MergeCheck::Passes);
        }
        let Some(job) = self.jobs.begin(choir_base::new_id(), copy, true)? else {
            return Ok(MergeCheck::Passes);
        };
        let checking = async {
            let checked = check([copy, original], manifest, apart, request).await;
            Ok(checked.unwrap_or_else(|error| MergeCheck::Unknown(error.to_string())))
        };
        let stopped = |_| {
            WorkspaceError::BadRequest(
                "The check of the merged files was stopped, so nothing was merged.".into(),
            )
        };
        job.run(copy, checking).await.map_err(stopped)
    }
}

async fn check(
    [copy, original]: [&Arc<Workspace>; 2],
    manifest: Manifest,
    apart: &Divergence,
    request: &RewindRequest,
) -> Result<MergeCheck> {
    let (verifiers, merged) = (manifest.verifiers.clone(), apart.merged(request));
    let lab = Lab::open(copy, manifest.clone(), true).await?;
    let first = lab.run(&merged, &verifiers, Until::AllHaveRun).await;
    let Some(worst) = crate::lab::worst(&first) else { return Ok(MergeCheck::Passes) };
    let unknown = |why: &str| Ok(MergeCheck::Unknown(format!("`{}` {why}", worst.name)));
    if !worst.has_failed() {
        return unknown(&format!(
            "gave no answer. {}",
            worst.failure.as_deref().unwrap_or_default()
        ));
    }
    let alone = lab.run(&at(apart.work.1), &verifiers, Until::AllHaveRun).await;
    let is_broken = |at: usize| first[at].has_failed() && alone[at].outcome == ProbeOutcome::Passed;
    if !(0..verifiers.len()).any(is_broken) {
        return unknown("fails on the merged files, but also in a probe of the copy alone.");
    }
    // The original may have installed what its changes need, and its caches are those that stay.
    original.import_work(copy, apart).await?;
    let lab = Lab::open(original, manifest, true).await?;
    let again = lab.run(&merged, &verifiers, Until::AllHaveRun).await.into_iter().enumerate();
    let broken: Vec<_> = again
        .filter(|(at, one)| is_broken(*at) && one.has_failed())
        .map(|(at, _)| first[at].clone())
        .collect();
    if broken.is_empty() {
        unknown("fails on the merged files with the copy’s caches, but not with the original’s.")
    } else {
        Ok(MergeCheck::Breaks(broken))
    }
}
