//! Verifiers, what they found, and the work items that require them.

use serde::{Deserialize, Serialize};

use crate::{Checkpoint, OnFailure, Run, SlideId, VerifierInfo, WorkItemId, WorkspaceId};

/// What one verifier found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Check {
    pub name: String,
    /// Why it did not pass.
    pub failure: Option<String>,
    pub log: String,
    pub slides: Vec<Slide>,
    pub duration_ms: i64,
}

impl Check {
    pub fn failed(name: &str, why: impl ToString, log: String) -> Self {
        Self {
            name: name.into(),
            failure: Some(why.to_string()),
            log,
            slides: Vec::new(),
            duration_ms: 0,
        }
    }

    /// `None` if all of them passed.
    pub fn failures(checks: &[Self]) -> Option<String> {
        let line =
            |check: &Self| Some(format!("`{}` failed: {}", check.name, check.failure.as_ref()?));
        let lines: Vec<String> = checks.iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| lines.join(" "))
    }
}

/// A picture that a verifier left, at `/workspaces/{id}/slides/{slide}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Slide {
    pub id: SlideId,
    pub caption: String,
}

/// What `choir.toml` declares, as of the newest checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Verification {
    pub verifiers: Vec<VerifierInfo>,
    pub on_failure: OnFailure,
    pub retries: u32,
    /// The names of the ACP agents that it adds to the presets.
    pub agents: Vec<String>,
    /// The mistake in the file, with its line.
    pub problem: Option<String>,
    pub last_good: Option<Checkpoint>,
    /// With no verifier declared, the project's obvious test command, if it has one.
    #[serde(default)]
    pub suggested_command: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct WorkBrief {
    /// Its first line is its title.
    pub description: String,
    #[serde(default)]
    pub criteria: Vec<String>,
    /// These run after each of its runs, whatever was changed.
    #[serde(default)]
    pub verifiers: Vec<String>,
}

impl WorkBrief {
    /// What the agent is asked.
    pub fn prompt(&self) -> String {
        let mut prompt = self.description.clone();
        if !self.criteria.is_empty() {
            prompt += &format!("\n\nIt is done when:\n- {}", self.criteria.join("\n- "));
        }
        if !self.verifiers.is_empty() {
            prompt += &format!(
                "\n\nThese verifiers of choir.toml must pass: {}.",
                self.verifiers.join(", ")
            );
        }
        prompt
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct WorkItem {
    pub id: WorkItemId,
    pub workspace_id: WorkspaceId,
    #[serde(flatten)]
    pub brief: WorkBrief,
    pub created_at: i64,
    /// Its newest run, which says how it stands.
    pub last_run: Option<Run>,
}
