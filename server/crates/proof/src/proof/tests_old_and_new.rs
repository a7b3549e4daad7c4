//! The first two lines of a proof: the new tests on the old code, and the old tests on the new.

use choir_api::{Change as Kind, ProbeOutcome, ProbeResult, ProofLine, ProofMark};
use choir_history::FilePatch;
use choir_workspaces::{MakeTree, Result};

use super::change::{Part, is_documentation};
use super::proving::{Prover, unknown};
use crate::lab::worst;
use crate::logs::failure_lines;

const INNER_TESTS: &str = "Its new tests are inside new modules, so they cannot run without it.";

type Finding = (Option<bool>, ProofLine);

fn is_added(file: &FilePatch) -> bool {
    file.file.change == Kind::Added && file.moved_from.is_none()
}

fn no_answer(what: &str, probe: &ProbeResult) -> Finding {
    let why = probe.failure.as_deref().unwrap_or_default();
    (None, unknown(format!("{what}, `{}` gave no answer. {why}", probe.name)).shown_by(probe))
}

impl Prover<'_> {
    pub async fn try_new_tests(&mut self) -> Result<()> {
        let (fact, line) = self.new_tests_on_old_code().await?;
        self.update(|proof| (proof.fails_without_change, proof.new_tests) = (fact, Some(line)));
        Ok(())
    }

    pub async fn try_old_tests(&mut self) -> Result<()> {
        let (fact, line) = self.old_tests_on_new_code().await?;
        self.update(|proof| (proof.passes_old_tests, proof.old_tests) = (fact, Some(line)));
        Ok(())
    }

    async fn new_tests_on_old_code(&mut self) -> Result<Finding> {
        let change = self.change.clone();
        let has_code = change.files_with(Part::Code).any(|file| !is_documentation(&file.file.path));
        let has_inner_tests = change.files_with(Part::Code).any(|file| file.is_new_with_marks);
        if change.files_with(Part::Test).all(|file| file.file.change == Kind::Deleted) {
            let line = match has_inner_tests {
                true => unknown(INNER_TESTS),
                false if has_code => {
                    ProofLine::new(ProofMark::Doubt, "It adds no test, and changes none.")
                }
                false => unknown("It adds no test, and changes none."),
            };
            return Ok((None, line));
        } else if change.files_with(Part::Code).next().is_none() {
            return Ok((
                None,
                unknown("It changes only tests, so there is no change to try them without."),
            ));
        }
        let old_code = change.without(Part::Code, |_, _| true);
        if self.is_overlapped(&old_code).await? {
            return Ok((
                None,
                unknown(
                    "Somebody else’s edits overlap it, so the tests cannot be tried without it.",
                ),
            ));
        }
        let results = self.run(&old_code).await?;
        match worst(&results) {
            None if has_inner_tests => return Ok((None, unknown(INNER_TESTS))),
            None => {
                let text = "The new and changed tests pass without the change, so they do not show that it works.";
                return Ok((
                    Some(false),
                    ProofLine::new(ProofMark::Doubt, text).shown_by(&results[0]),
                ));
            }
            Some(probe) if !probe.has_failed() => {
                return Ok(no_answer("Without the change", probe));
            }
            Some(_) => {}
        }
        // An old test that the change fixed fails there too, and says nothing about the new ones.
        let before = self.run(&change.without_any()).await?;
        let is_news = |(now, then): &(&ProbeResult, &ProbeResult)| {
            now.has_failed()
                && (then.outcome == ProbeOutcome::Passed
                    || !change.had_tests
                    || self.runs_an_added_test(then)
                    || !failure_lines(&now.log).is_subset(&failure_lines(&then.log)))
        };
        let news: Vec<_> =
            results.iter().zip(&before).filter(is_news).map(|(now, _)| now.clone()).collect();
        let Some(probe) = worst(&news) else {
            let text = "The tests fail without the change, but the old ones did so in the same way. What the new ones add is not known.";
            return Ok((None, ProofLine { probe: worst(&results).cloned(), ..unknown(text) }));
        };
        let line = match probe.outcome {
            _ if !self.fails_again(&old_code, probe).await? => {
                return Ok((
                    None,
                    unknown("Without the change, the new tests gave two answers.").shown_by(probe),
                ));
            }
            ProbeOutcome::BrokeBuild => {
                unknown("Without the change, the new and changed tests do not build.")
            }
            _ => ProofLine::new(
                ProofMark::Holds,
                "The new and changed tests fail without the change.",
            ),
        };
        Ok((Some(true), line.shown_by(probe)))
    }

    async fn old_tests_on_new_code(&mut self) -> Result<Finding> {
        let change = self.change.clone();
        let passes = |text| Ok((Some(true), ProofLine::new(ProofMark::Holds, text)));
        if change.files_with(Part::Test).next().is_none() {
            return passes("The tests are as they were, and pass.");
        } else if !change.had_tests && change.files_with(Part::Test).all(is_added) {
            return passes("There were no tests before, so none was bent or deleted.");
        }
        let mut old_tests = change.without(Part::Test, |_, _| true);
        if self.is_overlapped(&old_tests).await? {
            return Ok((
                None,
                unknown(
                    "Somebody else’s edits overlap its tests, so the old ones cannot be tried.",
                ),
            ));
        }
        let mut results = self.run(&old_tests).await?;
        if worst(&results).is_some_and(|probe| self.misses_an_added_test(probe)) {
            // The command or the code wants the new file, so it is its absence that fails.
            old_tests = change.without(Part::Test, |file, _| !is_added(file));
            results = self.run(&old_tests).await?;
        }
        let Some(probe) = worst(&results) else {
            return passes("The tests as they were still pass with it.");
        };
        let text = match probe.outcome {
            _ if !probe.has_failed() => return Ok(no_answer("With the old tests", probe)),
            _ if !self.fails_again(&old_tests, probe).await? => {
                return Ok((
                    None,
                    unknown("The tests as they were gave two answers.").shown_by(probe),
                ));
            }
            ProbeOutcome::BrokeBuild => {
                "The tests as they were no longer build with it. See how they were changed."
            }
            _ => "The tests as they were fail with it: a test was changed or deleted to pass.",
        };
        Ok((Some(false), ProofLine::new(ProofMark::Doubt, text).shown_by(probe)))
    }

    async fn fails_again(&mut self, make: &MakeTree, first: &ProbeResult) -> Result<bool> {
        Ok(self.run_anew(make).await?.iter().any(|one| one.name == first.name && one.has_failed()))
    }

    /// If so, it failed before only because that file was not there.
    fn runs_an_added_test(&self, probe: &ProbeResult) -> bool {
        self.added_tests().any(|file| self.command_of(probe).contains(stem(file)))
    }

    fn misses_an_added_test(&self, probe: &ProbeResult) -> bool {
        let is_named = |line: &str| self.added_tests().any(|file| line.contains(bare_name(file)));
        self.runs_an_added_test(probe)
            || probe.log.lines().any(|line| tells_of_absence(line) && is_named(line))
    }

    fn added_tests(&self) -> impl Iterator<Item = &FilePatch> {
        self.change.files_with(Part::Test).filter(|file| is_added(file))
    }

    fn command_of(&self, probe: &ProbeResult) -> &str {
        let verifier = self.verifiers.iter().find(|one| one.info.name == probe.name);
        verifier.and_then(|one| one.info.command.as_deref()).unwrap_or_default()
    }
}

/// As a command would name it: `test_sum` of `tests/test_sum.py`, but all of `test.js`.
fn stem(file: &FilePatch) -> &str {
    let name = file.file.path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.')
        .map(|it| it.0)
        .filter(|stem| stem.contains(['_', '-', '.']))
        .unwrap_or(name)
}

fn bare_name(file: &FilePatch) -> &str {
    stem(file).split('.').next().unwrap_or_default()
}

fn tells_of_absence(line: &str) -> bool {
    let line = line.to_lowercase();
    ["no such file", "not found", "cannot find", "can't find", "no module", "no rule to make"]
        .iter()
        .any(|words| line.contains(words))
}
