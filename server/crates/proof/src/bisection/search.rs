//! The search itself, which knows nothing of sandboxes. State `n` is what change `n` left.
//!
//! It looks for the last change before which the command passed. History is not taken to be in
//! order, as `git bisect` takes it: things break and get fixed, and an old break must not be blamed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// What a search of 200 changes needs at most. One that needs fewer spends the rest on making sure.
const USUAL_PROBES: usize = 18;
const GALLOP: usize = 4;
/// How long it looks for any state that passes.
const EXPLORING_PROBES: usize = 48;
/// So many changes among states that cannot be judged are each tried.
const SUSPECTS: usize = 12;
const REPEATS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Passes,
    /// As it does today.
    Fails,
    /// It fails in another way, or gave no answer.
    Unclear,
}

pub trait Judge {
    async fn judge(&mut self, state: usize) -> Verdict;
    /// Whether it passes today with this change undone. `None` if that cannot be tried.
    async fn undo_passes(&mut self, change: usize) -> Option<bool>;
    /// The later states in which somebody had taken this change back.
    async fn reversals(&mut self, change: usize) -> Vec<usize>;
    /// Whether probes are quick enough to spend some on making sure.
    fn is_quick(&self) -> bool;
    /// Whether the output says what fails, so that another break would not look the same.
    fn is_specific(&self) -> bool;
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// `span` has the states that could not be judged around it too.
    Culprit {
        change: usize,
        span: RangeInclusive<usize>,
        undo_passes: Option<bool>,
    },
    Among(RangeInclusive<usize>),
    PassesToday,
    TodayUnclear,
    Flaky,
    NeverPassed {
        tried: usize,
    },
}

struct Search<'a, J> {
    judge: &'a mut J,
    today: usize,
    known: BTreeMap<usize, Verdict>,
    probes: usize,
}

/// `hint` is a state that once passed.
pub async fn search(judge: &mut impl Judge, today: usize, hint: Option<usize>) -> Finding {
    let mut search = Search { judge, today, known: BTreeMap::new(), probes: 0 };
    match search.probe(today).await {
        Verdict::Unclear => return Finding::TodayUnclear,
        Verdict::Passes if search.holds(&[today], search.repeats()).await => {
            return Finding::PassesToday;
        }
        Verdict::Passes => return Finding::Flaky,
        Verdict::Fails => {}
    }
    while let Some(state) = search.next_to_explore(hint) {
        search.probe(state).await;
    }
    loop {
        let Some(span) = search.narrow().await else {
            let is_steady = search.holds(&[today], 1).await;
            return if is_steady {
                Finding::NeverPassed { tried: search.known.len() }
            } else {
                Finding::Flaky
            };
        };
        if let Some(finding) = search.conclude(span).await {
            return finding;
        }
    }
}

impl<J: Judge> Search<'_, J> {
    async fn probe(&mut self, state: usize) -> Verdict {
        self.probes += 1;
        let verdict = self.judge.judge(state).await;
        self.known.insert(state, verdict);
        verdict
    }

    fn repeats(&self) -> usize {
        if self.judge.is_quick() { REPEATS } else { 1 }
    }

    fn spare_probes(&self) -> usize {
        USUAL_PROBES.saturating_sub(self.probes)
    }

    /// Whether each state gives its answer again, so many times.
    async fn holds(&mut self, states: &[usize], times: usize) -> bool {
        for &state in states.iter().cycle().take(states.len() * times) {
            let earlier = self.known[&state];
            if self.probe(state).await != earlier {
                return false;
            }
        }
        true
    }

    fn last_pass(&self) -> Option<usize> {
        self.known.iter().rfind(|(_, verdict)| **verdict == Verdict::Passes).map(|(at, _)| *at)
    }

    /// Pairs of tried states that have untried ones between them.
    fn gaps(&self, within: RangeInclusive<usize>) -> Vec<(usize, usize)> {
        let tried = || self.known.range(within.clone()).map(|(at, _)| *at);
        tried().zip(tried().skip(1)).filter(|(older, newer)| newer - older > 1).collect()
    }

    /// Most breaks are recent, so it gallops back from today.
    fn next_to_explore(&self, hint: Option<usize>) -> Option<usize> {
        let steps = std::iter::successors(Some(1), |step| Some(step * GALLOP));
        let gallop =
            steps.map_while(|step| self.today.checked_sub(step).filter(|state| *state > 0));
        // The command may be younger than the workspace, and have passed from its first day.
        let is_promising = |(older, newer): (usize, usize)| {
            self.known[&older] != self.known[&newer] && self.known[&newer] == Verdict::Fails
        };
        let gaps = self.gaps(0..=self.today).into_iter().filter(|_| self.probes < EXPLORING_PROBES);
        let widest = gaps.max_by_key(|gap| (is_promising(*gap), gap.1 - gap.0));
        let mut all = hint
            .into_iter()
            .chain(gallop)
            .chain([self.today.min(1)])
            .chain(widest.map(middle))
            .chain([0]);
        all.find(|state| !self.known.contains_key(state)).filter(|_| self.last_pass().is_none())
    }

    /// The changes from the last pass to the first failure after it. `None` if nothing passes.
    async fn narrow(&mut self) -> Option<RangeInclusive<usize>> {
        loop {
            let good = self.last_pass()?;
            let (&bad, _) = self.known.range(good..).find(|(_, it)| **it == Verdict::Fails)?;
            // A long run of states that cannot be judged is only marked out.
            let is_wanted =
                |gap: &(usize, usize)| gap.0 == good || gap.1 == bad || bad - good <= 2 * SUSPECTS;
            match self
                .gaps(good..=bad)
                .into_iter()
                .filter(is_wanted)
                .max_by_key(|gap| gap.1 - gap.0)
            {
                Some(gap) => self.probe(middle(gap)).await,
                None => return Some(good + 1..=bad),
            };
        }
    }

    /// `None` if a later state turns out to pass, so that this break was fixed.
    async fn conclude(&mut self, span: RangeInclusive<usize>) -> Option<Finding> {
        let (first, bad) = (*span.start(), *span.end());
        let mut undos = Vec::new();
        for change in span.clone().filter(|at| at - first < SUSPECTS / 2 || bad - at < SUSPECTS / 2)
        {
            let passes = self.judge.undo_passes(change).await;
            self.probes += usize::from(passes.is_some());
            undos.push((change, passes));
        }
        undos.retain(|(_, passes)| first == bad || *passes == Some(true));
        let culprit = if let [only] = undos[..] { Some(only) } else { None };

        let reversals = self.judge.reversals(culprit.map_or(bad, |it| it.0)).await;
        // With no undo to vouch for it, only the later states show that it was never fixed.
        let is_vouched_for = culprit.is_some_and(|(_, passes)| passes == Some(true))
            || (self.judge.is_specific() && !self.judge.is_quick());
        if self.any_passes(reversals.into_iter().filter(|state| *state > first)).await
            || (!is_vouched_for && self.any_passes(first..self.today).await)
        {
            return None;
        }
        let more =
            if self.judge.is_quick() { (self.spare_probes() / 2).clamp(1, REPEATS) } else { 1 };
        if !self.holds(&[first - 1, bad], more).await {
            return Some(Finding::Flaky);
        }
        // A passing break is mostly fixed soon after it.
        let untried = (bad..self.today).filter(|state| !self.known.contains_key(state));
        let spare = self.spare_probes().min(if self.judge.is_quick() { usize::MAX } else { 1 });
        if self.any_passes(untried.take(spare).collect::<Vec<_>>()).await {
            return None;
        }
        Some(match culprit {
            Some((change, undo_passes)) => Finding::Culprit { change, span, undo_passes },
            None => Finding::Among(span),
        })
    }

    async fn any_passes(&mut self, states: impl IntoIterator<Item = usize>) -> bool {
        for state in states {
            if !self.known.contains_key(&state) && self.probe(state).await == Verdict::Passes {
                return true;
            }
        }
        false
    }
}

fn middle((older, newer): (usize, usize)) -> usize {
    older.midpoint(newer)
}

#[cfg(test)]
mod tests;
