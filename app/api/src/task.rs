//! Tasks that end in a pull request, and the projects that they are for.

use serde::{Deserialize, Serialize};

use crate::{RunId, TaskId, WorkspaceId};

/// A workspace that was cloned from GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Project {
    pub workspace_id: WorkspaceId,
    /// The workspace's name as one word, for commands.
    pub name: String,
    /// Such as `owner/name`.
    pub repository: String,
    pub settings: ProjectSettings,
}

/// For each, the server has a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ProjectSettings {
    pub bot_name: Option<String>,
    pub bot_email: Option<String>,
    pub agent: Option<String>,
}

/// Give `issue` or `text`, or both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewTask {
    /// A project's name, its repository or its workspace's id.
    pub project: String,
    pub issue: Option<u64>,
    #[serde(default)]
    pub text: String,
}

impl NewTask {
    pub const USAGE: &str = "Write /fix PROJECT ISSUE-NUMBER, or /feat PROJECT what you want.";

    /// `None` unless it begins with `/fix` or `/feat`.
    pub fn parse(line: &str) -> Option<Result<Self, &'static str>> {
        let (verb, rest) = first_word(line);
        let (project, rest) = first_word(rest);
        let (number, more) = first_word(rest);
        let (issue, text) =
            match (verb.to_lowercase().as_str(), number.trim_start_matches('#').parse()) {
                ("/fix", Ok(issue)) => (Some(issue), more),
                ("/fix" | "/feat", _) => (None, rest),
                _ => return None,
            };
        let task = Self { project: project.into(), issue, text: text.into() };
        Some(if rest.is_empty() { Err(Self::USAGE) } else { Ok(task) })
    }
}

/// And the rest, both trimmed.
pub fn first_word(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Preparing,
    Working,
    Publishing,
    /// Its pull request is open, and is watched for comments.
    InReview,
    /// Its pull request was merged or closed, or is no longer watched.
    Done,
    Failed,
    Cancelled,
}

impl TaskStatus {
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Preparing | Self::Working | Self::Publishing)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Preparing => "Preparing",
            Self::Working => "Working",
            Self::Publishing => "Publishing",
            Self::InReview => "In review",
            Self::Done => "Done",
            Self::Failed => "Failed",
            Self::Cancelled => "Cancelled",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Task {
    pub id: TaskId,
    /// The project's.
    pub workspace_id: WorkspaceId,
    pub repository: String,
    pub issue: Option<u64>,
    pub text: String,
    pub title: String,
    pub status: TaskStatus,
    /// Why it failed, or what it is waiting out.
    pub problem: Option<String>,
    pub branch: String,
    /// Its throwaway workspace, while it has one.
    pub copy_id: Option<WorkspaceId>,
    /// The first, and then one for each round of review.
    pub runs: Vec<RunId>,
    pub pull_request: Option<PullRequest>,
    pub created_at: i64,
}

impl Task {
    /// What chat calls it.
    pub fn short_id(&self) -> &str {
        self.id.0.get(..6).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}
