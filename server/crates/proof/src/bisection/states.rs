//! The workspace's past, as the search asks about it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{
    Bisection, Checkpoint, ProbeOutcome, ProbeResult, RewindRequest, TriedState, WsPath,
};
use choir_history::{Goal, History, Span, Tree};
use choir_manifest::Verifier;
use choir_store::{StoredCheckpoint, Visibility};
use choir_workspaces::{MakeTree, Result, span};
use tokio::sync::watch;

use super::search::{Judge, Verdict};
use crate::lab::Lab;
use crate::logs;

/// A probe that takes less than this on average is worth repeating.
const QUICK: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct State {
    pub tree: Tree,
    /// What led to it. `None` at the start, and where that was thinned.
    pub change: Option<(Checkpoint, Span)>,
}

/// Oldest first, from checkpoints that are newest first.
pub fn states_of(all: Vec<StoredCheckpoint>) -> Result<Vec<State>> {
    let (mut states, mut is_after_gap) = (Vec::new(), true);
    for one in all.into_iter().rev().filter(|one| one.merged_from.is_none()) {
        if one.visibility == Visibility::Hidden
            || (one.info.files_changed == 0 && one.info.git.is_empty())
        {
            continue;
        } else if one.thinned {
            is_after_gap = true;
            continue;
        }
        let span = span(&one)?;
        if std::mem::take(&mut is_after_gap) {
            states.push(State { tree: span.0, change: None });
        }
        states.push(State { tree: span.1, change: Some((one.info, span)) });
    }
    Ok(states)
}

pub struct Past<'a> {
    pub lab: Lab,
    pub verifier: &'a Verifier,
    pub states: Arc<Vec<State>>,
    pub keep: Arc<Vec<WsPath>>,
    pub progress: &'a watch::Sender<Bisection>,
    pub today: Option<ProbeResult>,
    pub began: Instant,
}

impl Past<'_> {
    fn todays_tree(&self) -> Tree {
        self.states.last().map_or(Tree::empty(), |state| state.tree)
    }

    /// With what is to be kept of today's files.
    pub async fn run(&self, make: MakeTree) -> ProbeResult {
        let (keep, today) = (self.keep.clone(), self.todays_tree());
        let kept: MakeTree = Arc::new(move |history| {
            let tree = make(history)?;
            if keep.is_empty() { Ok(tree) } else { history.graft(tree, today, &keep) }
        });
        self.lab.run_one(&kept, self.verifier).await
    }
}

impl Judge for Past<'_> {
    async fn judge(&mut self, state: usize) -> Verdict {
        let result = self.run(crate::lab::at(self.states[state].tree)).await;
        let today = self.today.get_or_insert_with(|| result.clone());
        let (verdict, outcome) = match result.outcome {
            ProbeOutcome::Passed => (Verdict::Passes, ProbeOutcome::Passed),
            _ if result.has_failed() && logs::is_like(&result, today) => {
                (Verdict::Fails, ProbeOutcome::Failed)
            }
            ProbeOutcome::BrokeBuild => (Verdict::Unclear, ProbeOutcome::BrokeBuild),
            ProbeOutcome::Failed | ProbeOutcome::Unknown => {
                (Verdict::Unclear, ProbeOutcome::Unknown)
            }
        };
        self.progress.send_modify(|bisection| {
            bisection.trail.push(TriedState { state: state as u32, outcome });
            bisection.today.get_or_insert(result);
            bisection.probes = self.lab.probes();
        });
        verdict
    }

    async fn undo_passes(&mut self, change: usize) -> Option<bool> {
        let (today, (_, span)) = (self.todays_tree(), self.states[change].change.clone()?);
        let plan = move |history: &mut History| {
            history.plan(today, &Goal::Reverse(vec![span]), &RewindRequest::default())
        };
        self.lab
            .workspace
            .history
            .read(plan)
            .await
            .ok()
            .filter(|it| it.findings.conflicts.is_empty())?;
        let result = self.run(Arc::new(move |history| Ok(plan(history)?.tree))).await;
        self.progress.send_modify(|bisection| bisection.probes = self.lab.probes());
        (result.outcome != ProbeOutcome::Unknown).then_some(result.outcome == ProbeOutcome::Passed)
    }

    async fn reversals(&mut self, change: usize) -> Vec<usize> {
        let (states, Some((_, span))) = (self.states.clone(), self.states[change].change.clone())
        else {
            return Vec::new();
        };
        let find = move |history: &mut History| {
            let (files, mut found) = (history.changes(span.0, span.1)?, Vec::new());
            // The files that undoing it there would still change.
            let standing = |history: &mut History, tree| {
                let undone = history.without(tree, span)?;
                Ok::<_, choir_history::HistoryError>(history.changes(tree, undone)?.len())
            };
            let mut last = files.len();
            for (at, pair) in states.windows(2).enumerate().skip(change) {
                let changed = history.changes(pair[0].tree, pair[1].tree)?;
                if changed
                    .iter()
                    .any(|one| files.iter().any(|own| own.encoded_path == one.encoded_path))
                {
                    let now = standing(history, pair[1].tree)?;
                    found.extend((now < std::mem::replace(&mut last, now)).then_some(at + 1));
                }
            }
            Ok(found)
        };
        // In doubt, every later state.
        self.lab.workspace.history.read(find).await.unwrap_or((change..self.states.len()).collect())
    }

    fn is_quick(&self) -> bool {
        self.began.elapsed() < QUICK * self.lab.probes()
    }

    fn is_specific(&self) -> bool {
        self.today.as_ref().is_some_and(|today| logs::failure_lines(&today.log).len() > 1)
    }
}
