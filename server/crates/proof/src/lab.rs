//! Running verifiers on trees, a probe for each tree.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use choir_api::{Check, ProbeOutcome, ProbeResult};
use choir_history::Tree;
use choir_manifest::{Manifest, Verifier};
use choir_verify::{Address, End};
use choir_workspaces::{Base, MakeTree, Result, Workspace};

use crate::logs;

/// As for `git bisect run`.
const CANNOT_JUDGE: i32 = 125;
/// As by the limit on memory.
const KILLED: i32 = 137;
const NO_COMMAND: [i32; 2] = [126, 127];

pub struct Lab {
    pub workspace: Arc<Workspace>,
    base: Arc<Base>,
    /// For the frontends that verifiers open.
    manifest: Manifest,
    needs_whole_copies: AtomicBool,
    probes: AtomicU32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    AllHaveRun,
    /// Other than by a broken build.
    OneFails,
}

pub fn at(tree: Tree) -> MakeTree {
    Arc::new(move |_| Ok(tree))
}

impl Lab {
    pub async fn open(
        workspace: &Arc<Workspace>,
        manifest: Manifest,
        is_urgent: bool,
    ) -> Result<Self> {
        let base = workspace.probes.base(is_urgent).await?;
        let (needs_whole_copies, probes) = Default::default();
        Ok(Self { workspace: workspace.clone(), base, manifest, needs_whole_copies, probes })
    }

    pub fn probes(&self) -> u32 {
        self.probes.load(Ordering::Relaxed)
    }

    pub async fn tree_of(&self, make: &MakeTree) -> Result<Tree> {
        let make = make.clone();
        self.workspace.history.read(move |history| make(history)).await
    }

    pub async fn run_one(&self, make: &MakeTree, verifier: &Verifier) -> ProbeResult {
        self.run(make, std::slice::from_ref(verifier), Until::AllHaveRun).await.swap_remove(0)
    }

    /// In order and in one probe, since one may use what another built.
    pub async fn run(
        &self,
        make: &MakeTree,
        verifiers: &[Verifier],
        until: Until,
    ) -> Vec<ProbeResult> {
        self.probes.fetch_add(1, Ordering::Relaxed);
        loop {
            let mut results = Vec::new();
            let is_overlay = self.try_run(make, verifiers, until, &mut results).await;
            let is_refused =
                |one: &ProbeResult| one.has_failed() && logs::tells_of_refused_rename(&one.log);
            match is_overlay {
                Ok(true) if results.iter().any(is_refused) => {
                    self.needs_whole_copies.store(true, Ordering::Relaxed);
                    continue;
                }
                Ok(_) => {}
                Err(error) => results.extend(verifiers[results.len()..].iter().map(|one| {
                    let check = Check::failed(&one.info.name, &error, String::new());
                    result_of(check, Some(End::Lost))
                })),
            }
            return results;
        }
    }

    async fn try_run(
        &self,
        make: &MakeTree,
        verifiers: &[Verifier],
        until: Until,
        results: &mut Vec<ProbeResult>,
    ) -> Result<bool> {
        let probe =
            self.base.probe(make.clone(), self.needs_whole_copies.load(Ordering::Relaxed)).await?;
        for verifier in verifiers {
            let address = Address::Declared(&self.manifest);
            let (check, end) =
                choir_verify::attempt(&self.workspace, &probe.sandbox, verifier, address, false)
                    .await?;
            results.push(result_of(check, end));
            if until == Until::OneFails
                && results.iter().any(|it| it.outcome == ProbeOutcome::Failed)
            {
                break;
            }
        }
        Ok(probe.is_overlay)
    }
}

fn result_of(Check { name, failure, log, .. }: Check, end: Option<End>) -> ProbeResult {
    let exit_code = if let Some(End::Exit(code)) = end { Some(code) } else { None };
    let outcome = match end {
        Some(End::Exit(0)) => ProbeOutcome::Passed,
        Some(End::Exit(CANNOT_JUDGE | KILLED) | End::TimedOut(_) | End::Lost) => {
            ProbeOutcome::Unknown
        }
        Some(End::Exit(code))
            if !NO_COMMAND.contains(&code) && !logs::tells_of_broken_build(&log) =>
        {
            ProbeOutcome::Failed
        }
        // Also a frontend that did not start.
        Some(End::Exit(_)) | None => ProbeOutcome::BrokeBuild,
    };
    ProbeResult { name, outcome, exit_code, failure, log }
}

/// The one that says most: a failed test, a broken build, or no answer. `None` if all passed.
pub fn worst(results: &[ProbeResult]) -> Option<&ProbeResult> {
    let first = |outcome| results.iter().find(|one| one.outcome == outcome);
    [ProbeOutcome::Failed, ProbeOutcome::BrokeBuild, ProbeOutcome::Unknown]
        .into_iter()
        .find_map(first)
}
