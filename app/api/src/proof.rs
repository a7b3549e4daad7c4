//! What probes found out about a change.

use serde::{Deserialize, Serialize};

use crate::{WsPath, plural};

/// Of a proof or a bisection. One that `succeeded` ran to its end, whatever it found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ExperimentStatus {
    #[default]
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ProbeOutcome {
    Passed,
    Failed,
    /// It failed, and its output says that the code did not compile or load.
    BrokeBuild,
    /// It timed out, could not start, or exited with 125.
    Unknown,
}

/// What one verifier or command did in a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ProbeResult {
    pub name: String,
    pub outcome: ProbeOutcome,
    pub exit_code: Option<i32>,
    /// Why it did not pass.
    pub failure: Option<String>,
    /// The end of its output.
    pub log: String,
}

impl ProbeResult {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, ProbeOutcome::Failed | ProbeOutcome::BrokeBuild)
    }
}

/// A fact that could not be established is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schema", schema(as = ChangeProof))]
pub struct Proof {
    pub status: ExperimentStatus,
    /// Whether the new and changed tests fail on the code as it was.
    pub fails_without_change: Option<bool>,
    /// Whether the tests as they were pass on the new code.
    pub passes_old_tests: Option<bool>,
    /// Without those of tests and of generated files.
    pub hunks: Vec<ProvedHunk>,
    /// Past the limit, and so neither listed nor tried.
    pub more_hunks: u32,
    /// The first fact in words, or why it is not known.
    pub new_tests: Option<ProofLine>,
    /// The same for the second.
    pub old_tests: Option<ProofLine>,
    /// Why it failed, or stopped early.
    pub problem: Option<ProofLine>,
    pub probes: u32,
    pub duration_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ProvedHunk {
    pub path: String,
    pub encoded_path: WsPath,
    /// Its first changed line in the new file.
    pub line: u32,
    /// Whether a verifier fails when this hunk alone is reverted.
    pub checked: Option<bool>,
    /// If so, the verifier failed without having tested what the hunk does.
    pub only_breaks_build: bool,
    pub is_documentation: bool,
    /// The one that failed, or that could not tell.
    pub probe: Option<ProbeResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ProofLine {
    pub mark: ProofMark,
    pub text: String,
    pub probe: Option<ProbeResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ProofMark {
    Holds,
    /// A reviewer should look.
    Doubt,
    Unknown,
}

impl ProofLine {
    pub fn new(mark: ProofMark, text: impl ToString) -> Self {
        Self { mark, text: text.to_string(), probe: None }
    }

    pub fn shown_by(self, probe: &ProbeResult) -> Self {
        Self { probe: Some(probe.clone()), ..self }
    }
}

impl Proof {
    /// The hunks of code that can be reverted with no verifier failing.
    pub fn unchecked(&self) -> impl Iterator<Item = &ProvedHunk> {
        self.hunks.iter().filter(|hunk| hunk.checked == Some(false) && !hunk.is_documentation)
    }

    /// The three lines, as far as they are worked out.
    pub fn lines(&self) -> [Option<ProofLine>; 3] {
        let is_over = self.status == ExperimentStatus::Succeeded;
        [self.new_tests.clone(), self.old_tests.clone(), is_over.then(|| self.hunks_line())]
    }

    fn hunks_line(&self) -> ProofLine {
        let code = || self.hunks.iter().filter(|hunk| !hunk.is_documentation);
        let (all, unchecked) =
            (code().count() + self.more_hunks as usize, self.unchecked().count());
        let checked = code().filter(|hunk| hunk.checked == Some(true)).count();
        let (unknown, by_build) =
            (all - checked - unchecked, code().filter(|hunk| hunk.only_breaks_build).count());
        let (mark, mut text) = match (all, unchecked, unknown) {
            (0, ..) => (ProofMark::Unknown, "It changes no code.".into()),
            (1, 1, _) => (ProofMark::Doubt, "Nothing checks its one hunk.".into()),
            (_, 1.., _) => {
                (ProofMark::Doubt, format!("Nothing checks {unchecked} of {all} hunks."))
            }
            (1, _, 0) => {
                (ProofMark::Holds, "A verifier notices if its one hunk is reverted.".into())
            }
            (_, _, 0) => (
                ProofMark::Holds,
                format!("A verifier notices if any of its {all} hunks is reverted."),
            ),
            _ => (
                ProofMark::Unknown,
                format!("A verifier checks {checked} of {}.", plural(all, "hunk")),
            ),
        };
        if unknown > 0 {
            text += &format!(" For {unknown} it is not known.");
        }
        if by_build > 0 {
            text += &format!(" Without {by_build} of them the code only fails to build.");
        }
        ProofLine::new(if by_build == all { ProofMark::Unknown } else { mark }, text)
    }

    /// Asks the agent to test what nothing checks.
    pub fn prompt_for_tests(&self) -> String {
        let places: String = self
            .unchecked()
            .map(|hunk| format!("\n- {}, from line {}", hunk.path, hunk.line))
            .collect();
        format!(
            "Test the hunks that nothing checks.\n\nEach of these can be reverted with no verifier failing:{places}\n\n\
             Add tests that fail without each of them. If one is not needed for the task, or cannot be tested, say so."
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct NewProof {
    /// Work it out anew if it has ended.
    pub again: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewVerifier {
    pub command: String,
}
