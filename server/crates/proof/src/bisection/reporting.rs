//! From what the search found to what a person is told.

use std::ops::RangeInclusive;
use std::sync::Arc;

use choir_api::{
    BisectionVerdict, Checkpoint, DiffQuery, FileDiff, ProbeOutcome, WsPath, first_changed_line,
    plural,
};
use choir_history::History;
use choir_workspaces::Result;

use super::narrowing::minimise;
use super::search::Finding;
use super::states::Past;

const LISTED_SUSPECTS: usize = 30;
const SHOWN_FILES: usize = 20;
const SHOWN_LINES: usize = 400;
const OUTSIDE: &str = "installed packages, a cache, the environment, a service or the date";

pub struct Report {
    pub verdict: BisectionVerdict,
    pub summary: String,
    pub suspects: Vec<Checkpoint>,
    pub undo_passes: Option<bool>,
    /// The changes to narrow down.
    pub span: Option<RangeInclusive<usize>>,
}

impl Past<'_> {
    /// `once_passed` is whether it is known to have passed on some checkpoint.
    pub fn report(&self, finding: Finding, once_passed: bool) -> Report {
        let plain = |verdict, summary: String| Report {
            verdict,
            summary,
            suspects: Vec::new(),
            undo_passes: None,
            span: None,
        };
        let changes = |span: RangeInclusive<usize>| -> Vec<Checkpoint> {
            self.states[span]
                .iter()
                .filter_map(|state| Some(state.change.clone()?.0))
                .take(LISTED_SUSPECTS)
                .collect()
        };
        match finding {
            Finding::Culprit { change, .. } if self.states[change].change.is_none() => plain(
                BisectionVerdict::OutsideHistory,
                "It broke in a part of history that was thinned to stay within its budget.".into(),
            ),
            Finding::Culprit { change, span, undo_passes } => {
                let undo = match undo_passes {
                    Some(true) => "With this change undone, it passes on today’s files.",
                    Some(false) => "Undoing it is not enough today: something later breaks it too, or needs this change.",
                    None => "Later edits overlap it, so its undo could not be tried.",
                };
                let summary = format!("This change broke it. {undo}");
                Report { suspects: changes(change..=change), undo_passes, span: Some(span), ..plain(BisectionVerdict::Found, summary) }
            }
            Finding::Among(span) => {
                let summary = format!(
                    "It broke in one of these {}. Which one is not known, since the states between them fail in other ways or cannot be judged.",
                    plural(span.clone().count(), "change")
                );
                Report { suspects: changes(span.clone()), span: Some(span), ..plain(BisectionVerdict::Ambiguous, summary) }
            }
            Finding::PassesToday => plain(
                BisectionVerdict::Passes,
                "It passes on today’s files in a probe. If it fails for you, the cause is outside history, such as a running program, a service’s data, /tmp or your home folder.".into(),
            ),
            Finding::TodayUnclear => {
                let why = self.today.as_ref().and_then(|today| today.failure.clone()).unwrap_or_default();
                plain(BisectionVerdict::Unknown, format!("It gave no answer on today’s files. {why}"))
            }
            Finding::Flaky => plain(
                BisectionVerdict::Flaky,
                "It is flaky: it gave two answers for the same files, so no change can be blamed.".into(),
            ),
            Finding::NeverPassed { .. } if once_passed => plain(
                BisectionVerdict::OutsideHistory,
                format!("It now fails even on files on which it once passed. So something outside history broke it, such as {OUTSIDE}, or it needs a secret, which a probe lacks."),
            ),
            Finding::NeverPassed { tried } => plain(
                BisectionVerdict::NeverPassed,
                format!(
                    "It passes in none of the {} tried, of {}. Either it never passed, or something outside history broke it, such as {OUTSIDE}.",
                    plural(tried, "state"),
                    self.states.len()
                ),
            ),
        }
    }

    /// The fewest hunks of these changes without which it passes.
    pub async fn narrow(&self, span: RangeInclusive<usize>) -> Result<Vec<FileDiff>> {
        let (good, bad) = (self.states[span.start() - 1].tree, self.states[*span.end()].tree);
        let history = &self.lab.workspace.history;
        let unmarked = |_: &WsPath, lines: &[&str]| vec![false; lines.len()];
        let patch =
            Arc::new(history.read(move |history| history.patch((good, bad), unmarked)).await?);
        let mut all: Vec<(WsPath, Option<u32>)> = (patch.files.iter())
            .flat_map(|file| {
                file.pieces.iter().map(|piece| (file.file.encoded_path.clone(), piece.line))
            })
            .collect();
        all.dedup();
        let suffices = |part: Vec<(WsPath, Option<u32>)>| {
            let (patch, part) = (patch.clone(), std::collections::HashSet::<_>::from_iter(part));
            let revert = move |history: &mut History| {
                history.revert(&patch, |file, piece| {
                    part.contains(&(file.file.encoded_path.clone(), piece.line))
                })
            };
            async move {
                let passes = self.run(Arc::new(revert)).await.outcome == ProbeOutcome::Passed;
                self.progress.send_modify(|bisection| bisection.narrowing_probes += 1);
                passes
            }
        };
        let least = minimise(all, suffices).await;

        let own =
            patch.files.iter().filter(|file| least.iter().any(|it| it.0 == file.file.encoded_path));
        let paths = own
            .take(SHOWN_FILES)
            .flat_map(|it| it.moved_from.iter().chain([&it.file.encoded_path]));
        let query =
            DiffQuery { files: paths.cloned().collect(), is_brief: true, ..DiffQuery::default() };
        if query.files.is_empty() {
            return Ok(Vec::new());
        }
        let (mut files, mut room) =
            (history.read(move |it| it.diff(good, bad, &query)).await?.files, SHOWN_LINES);
        for file in &mut files {
            let has = |line| least.contains(&(file.file.encoded_path.clone(), line));
            file.hunks.retain(|hunk| has(None) || has(Some(first_changed_line(hunk))));
            for hunk in &mut file.hunks {
                hunk.truncate(room);
                room -= hunk.len();
            }
            file.hunks.retain(|hunk| !hunk.is_empty());
        }
        Ok(files)
    }
}
