use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// A history with one planted break, which was never fixed.
#[derive(Debug)]
struct Planted {
    states: Vec<Verdict>,
    culprit: usize,
    /// As when a second break came later, or edits overlap.
    undo: Option<bool>,
    /// Earlier changes that made the same mistake, and the states in which it was taken back.
    twins: Vec<(usize, usize)>,
    probes: usize,
}

impl Planted {
    fn new(changes: usize, born: usize, culprit: usize) -> Self {
        let verdict = |state| match state {
            _ if state < born => Verdict::Unclear,
            _ if state < culprit => Verdict::Passes,
            _ => Verdict::Fails,
        };
        let states = (0..=changes).map(verdict).collect();
        Self { states, culprit, undo: Some(true), twins: Vec::new(), probes: 0 }
    }

    fn search(&mut self) -> Finding {
        let today = self.states.len() - 1;
        futures::executor::block_on(search(self, today, None))
    }
}

impl Judge for Planted {
    async fn judge(&mut self, state: usize) -> Verdict {
        self.probes += 1;
        self.states[state]
    }

    async fn undo_passes(&mut self, change: usize) -> Option<bool> {
        self.probes += 1;
        let is_same = change == self.culprit || self.twins.iter().any(|twin| twin.0 == change);
        if is_same { self.undo } else { Some(false) }
    }

    async fn reversals(&mut self, change: usize) -> Vec<usize> {
        self.twins.iter().filter(|twin| twin.0 == change).map(|twin| twin.1).collect()
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn is_specific(&self) -> bool {
        false
    }
}

#[test]
fn any_break_among_200_changes_takes_at_most_18_probes() {
    // A command that came later can have passed anywhere, and that must first be found.
    for (born, passing) in [(0, 2), (1, 1), (2, 30), (5, 30), (60, 50)] {
        for culprit in born + passing..=200 {
            let mut history = Planted::new(200, born, culprit);
            let found = history.search();
            assert_eq!(
                found,
                Finding::Culprit {
                    change: culprit,
                    span: culprit..=culprit,
                    undo_passes: Some(true)
                }
            );
            assert!(history.probes <= 18, "{} for {culprit}, born at {born}", history.probes);
        }
    }
}

#[test]
fn a_command_that_passes_today_or_never_did_blames_nobody() {
    assert_eq!(Planted::new(30, 0, 31).search(), Finding::PassesToday);
    assert_eq!(Planted::new(30, 9, 9).search(), Finding::NeverPassed { tried: 31 });
    assert_eq!(Planted::new(0, 0, 0).search(), Finding::NeverPassed { tried: 1 });
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_planted_break_is_named_or_nothing_is(
        (changes, culprit) in (2..250usize).prop_flat_map(|changes| (Just(changes), 1..=changes)),
        undo in prop::sample::select(&[Some(true), Some(true), Some(false), None][..]),
        fixed_breaks in prop::collection::vec((1..250usize, 1..60usize, any::<bool>()), 0..4),
        refactorings in prop::collection::vec((0..250usize, 1..30usize), 0..3),
    ) {
        let mut history = Planted { undo, ..Planted::new(changes, 0, culprit) };
        for (start, length, is_twin) in fixed_breaks {
            // It passes on both sides of it.
            let end = start + length;
            if end < culprit && history.states[start - 1..=end].iter().all(|it| *it == Verdict::Passes) {
                history.states[start..end].fill(Verdict::Fails);
                history.twins.extend(is_twin.then_some((start, end)));
            }
        }
        let is_clear = refactorings.is_empty();
        for (start, length) in refactorings {
            let hidden = start.min(changes)..(start + length).min(changes);
            // With every pass after an old break hidden, that break cannot be told from the new one.
            if history.states[hidden.start.saturating_sub(1)..=hidden.end].windows(2).all(|it| it != [Verdict::Fails, Verdict::Passes]) {
                history.states[hidden].fill(Verdict::Unclear);
            }
        }
        match history.search() {
            Finding::Culprit { change, .. } => prop_assert_eq!(change, culprit),
            Finding::Among(span) => prop_assert!(span.contains(&culprit) && !is_clear),
            Finding::NeverPassed { .. } => prop_assert!(!is_clear || culprit <= 5),
            other => prop_assert!(false, "{other:?}"),
        }
    }
}
