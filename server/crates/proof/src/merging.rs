//! Running the verifiers on the files that a merge would leave.

use std::sync::Arc;

use choir_api::{ProbeOutcome, ProbeResult, RewindRequest};
use choir_manifest::Manifest;
use choir_workspaces::{Divergence, Result, Workspace};

use crate::Experiments;
use crate::lab::{Lab, Until, at};

pub enum MergeCheck {
    /// Also if there is nothing to check.
    Passes,
    /// Each of these passes in the copy, and failed twice on the merged files.
    Breaks(Vec<ProbeResult>),
    /// Holds why.
    Unknown(String),
}

impl Experiments {
    /// With the copy's caches on both sides, so that only the original's changes differ.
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
        let checked = job.run(copy, check(copy, manifest, apart, request)).await;
        Ok(checked.unwrap_or_else(MergeCheck::Unknown))
    }
}

async fn check(
    copy: &Arc<Workspace>,
    manifest: Manifest,
    apart: &Divergence,
    request: &RewindRequest,
) -> Result<MergeCheck> {
    let (verifiers, merged) = (manifest.verifiers.clone(), apart.merged(request));
    let lab = Lab::open(copy, manifest, true).await?;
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
    let again = lab.run(&merged, &verifiers, Until::AllHaveRun).await.into_iter().enumerate();
    let broken: Vec<_> =
        again.filter(|(at, one)| is_broken(*at) && one.has_failed()).map(|it| it.1).collect();
    if broken.is_empty() {
        unknown("gave two answers on the merged files.")
    } else {
        Ok(MergeCheck::Breaks(broken))
    }
}
