//! Merging a copy with what its agent read in mind, and having that agent catch up.

use std::collections::HashSet;
use std::sync::Arc;

use choir_api::{
    Event, ExperimentStatus, NewRun, RewindRequest, Rewound, Run, TouchKind, User, limits,
};
use choir_proof::MergeCheck;
use choir_workspaces::{Divergence, Workspace};

use crate::{Result, RunError, Runs};

/// How often the merged files are checked while the original goes on changing.
const CHECKS: usize = 3;
const NAMED_FILES: usize = 40;

impl Runs {
    /// Unless it is a dry run, the copy is destroyed.
    pub async fn merge(&self, copy: &Arc<Workspace>, request: RewindRequest) -> Result<Rewound> {
        let (workspaces, runs) =
            (&self.services.workspaces, self.runs_to_merge(copy, &request).await?);
        let (source, first) = (workspaces.source_of(copy).await?, runs.first());
        let title = first.map_or(copy.info.name.clone(), Run::title);
        let merge =
            |request| workspaces.merge(copy, first.map(|run| run.id.clone()), &title, request);
        let mut apart = workspaces.divergence(copy).await?;
        let mut unverified = None;
        if !(request.dry_run || request.force || apart.theirs.is_empty()) {
            // Conflicts come first, and cost no probe.
            merge(RewindRequest { dry_run: true, ..request.clone() }).await?;
            unverified = Box::pin(self.check_merge([copy, &source], &mut apart, &request)).await?;
            // A run may have begun meanwhile.
            self.runs_to_merge(copy, &request).await?;
        }
        let (stale_reads, mut unfinished) = (self.stale_reads(&runs, &apart).await?, Vec::new());
        for run in runs.iter().filter(|_| !request.dry_run) {
            let proof = self.run_proof(run).await?;
            unfinished
                .extend(proof.filter(|it| it.status == ExperimentStatus::Running).map(|_| run));
        }
        let merged = merge(request).await?;
        if !unfinished.is_empty() {
            // They end with the copy, and go on where its checkpoints are now.
            self.services.experiments.stop_all_in(Some(&copy.info.id)).await;
            for run in unfinished {
                self.prove_unasked(&source, run).await;
            }
        }
        Ok(Rewound { stale_reads, unverified, ..merged })
    }

    /// Gives the copy the original's later changes, and has its agent fit the work to them.
    pub async fn update_copy(
        self: &Arc<Self>,
        user: &User,
        copy: Arc<Workspace>,
        request: RewindRequest,
    ) -> Result<Run> {
        if request.dry_run {
            return Err(RunError::BadRequest(
                "An update has no dry run. That of a merge shows its conflicts.".into(),
            ));
        }
        let runs = self.runs_to_merge(&copy, &request).await?;
        let apart = self.services.workspaces.divergence(&copy).await?;
        if apart.theirs.is_empty() {
            return Err(RunError::BadRequest(
                "No file of the original has changed, so the copy is up to date.".into(),
            ));
        }
        let stale = self.stale_reads(&runs, &apart).await?;
        self.services.workspaces.catch_up(&copy, &apart, request).await?;
        let follow_up = match runs.iter().rfind(|run| run.driver.takes_prompts()) {
            Some(run) => NewRun {
                prompt: Some(catch_up_prompt(&apart, &stale)),
                follows: Some(run.id.clone()),
                ..NewRun::default()
            },
            None => NewRun { verify: true, ..NewRun::default() },
        };
        self.start(user, copy, follow_up).await
    }

    /// Oldest first.
    async fn runs_to_merge(&self, copy: &Workspace, request: &RewindRequest) -> Result<Vec<Run>> {
        self.services.workspaces.source_of(copy).await?;
        if request.paths.is_some() || request.turn.is_some() || request.git.is_some() {
            return Err(RunError::BadRequest(
                "A copy is merged whole. Undo in it first what you do not want.".into(),
            ));
        }
        let runs = self.services.store.runs_in(&copy.info.id).await?;
        if runs.iter().any(|run| !run.status.is_over()) {
            Err(RunError::CopyBusy)
        } else {
            Ok(runs)
        }
    }

    /// Returns why the verifiers cannot vouch for the merged files, if they cannot.
    async fn check_merge(
        &self,
        both: [&Arc<Workspace>; 2],
        apart: &mut Divergence,
        request: &RewindRequest,
    ) -> Result<Option<String>> {
        for _ in 0..CHECKS {
            match self.services.experiments.check_merge(both, apart, request).await? {
                MergeCheck::Breaks(probes) => return Err(RunError::MergeBreaks(probes)),
                MergeCheck::Unknown(why) => return Ok(Some(why)),
                MergeCheck::Passes => {}
            }
            let checked =
                std::mem::replace(apart, self.services.workspaces.divergence(both[0]).await?);
            let pairs = [(checked.original, apart.original), (checked.work.1, apart.work.1)];
            let is_same = both[0].history.read(move |history| {
                pairs.iter().try_fold(true, |is_same, (old, new)| {
                    Ok(is_same && history.changes(*old, *new)?.is_empty())
                })
            });
            if is_same.await? {
                return Ok(None);
            }
        }
        Ok(Some("They passed, but files went on changing while they ran.".into()))
    }

    /// By the agent's tools or by its commands.
    async fn stale_reads(&self, runs: &[Run], apart: &Divergence) -> Result<Vec<String>> {
        let mut read = HashSet::new();
        for run in runs.iter().filter(|_| !apart.theirs.is_empty()) {
            let mut cursor = Some(0);
            while let Some(after) = cursor {
                let page = self.events(run, after).await?;
                cursor = page.next.and(page.items.last().map(|last| last.cursor));
                for envelope in page.items {
                    let Event::FilesTouched { touches, .. } = envelope.event else { continue };
                    read.extend(
                        touches
                            .into_iter()
                            .filter(|it| it.kind == TouchKind::Read)
                            .map(|it| it.encoded_path),
                    );
                }
            }
        }
        let stale = apart.theirs.iter().filter(|file| read.contains(&file.encoded_path));
        Ok(stale.take(limits::PAGE_ITEMS).map(|file| file.path.clone()).collect())
    }
}

fn catch_up_prompt(apart: &Divergence, stale: &[String]) -> String {
    let list = |all: Vec<&String>| {
        let named: String =
            all.iter().take(NAMED_FILES).map(|path| format!("\n- {path}")).collect();
        if all.len() > NAMED_FILES {
            format!("{named}\n- and {} more", all.len() - NAMED_FILES)
        } else {
            named
        }
    };
    let others: Vec<_> =
        apart.theirs.iter().map(|file| &file.path).filter(|path| !stale.contains(path)).collect();
    let mut prompt = "Bring your work up to date.\n\nThe workspace changed while you worked in a copy of it, and those changes are now merged into your files.".to_owned();
    if !stale.is_empty() {
        prompt += &format!(
            "\n\nYou read these before they changed, so read them again:{}",
            list(stale.iter().collect())
        );
    }
    if !others.is_empty() {
        prompt += &format!("\n\nChanged, and not read by you:{}", list(others));
    }
    prompt + "\n\nRun the verifiers, and fit your work to those changes. Do not undo them."
}
