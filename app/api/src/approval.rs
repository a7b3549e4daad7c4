//! Questions that only a person can answer.

use serde::{Deserialize, Serialize};

use crate::{ApprovalId, ChallengeAnswer, Level, RunId, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ApprovalKind {
    /// One tool call.
    Action,
    /// A push that the gate found, where no approved command was pushing.
    Push,
    /// A host that is not on the allowlist.
    Host,
    /// A release of the customised desktop.
    Promotion,
    /// An MCP server that the workspace declares. Once accepted, it is not asked about until it changes.
    McpServer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    /// For one use.
    Approved,
    /// The host went on the allowlist.
    Always,
    Refused,
    /// The host went on the list of denied ones.
    Never,
    Expired,
    /// What asked has stopped.
    Withdrawn,
}

impl ApprovalStatus {
    pub fn allows(self) -> bool {
        matches!(self, Self::Approved | Self::Always)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "Asked",
            Self::Approved => "Approved once",
            Self::Always => "Always allowed",
            Self::Refused => "Refused",
            Self::Never => "Never allowed",
            Self::Expired => "Expired",
            Self::Withdrawn => "Withdrawn",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Approval {
    pub id: ApprovalId,
    pub workspace_id: WorkspaceId,
    pub run_id: Option<RunId>,
    pub kind: ApprovalKind,
    /// The exact action, or the host.
    pub subject: String,
    pub level: Level,
    pub reason: String,
    pub status: ApprovalStatus,
    /// What the person said in refusing it.
    pub refusal: Option<String>,
    pub created_at: i64,
    /// When the program that asked stops waiting, if that is before the question expires. Allowing
    /// it later serves the next attempt.
    #[serde(default)]
    pub held_until: Option<i64>,
    pub expires_at: i64,
}

impl Approval {
    /// What chat calls it.
    pub fn short_id(&self) -> &str {
        self.id.0.get(..8).unwrap_or_default()
    }

    /// Level C takes a passkey, and nobody should approve what a message cannot show whole.
    pub fn fits_chat(&self) -> bool {
        self.level < Level::C && made_visible(&self.subject).len() <= 3000
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Once,
    /// Only for a host.
    Always,
    Refuse,
    /// Only for a host.
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ApprovalAnswer {
    pub choice: Choice,
    /// To approve level C: the answer to a challenge made for this approval.
    pub proof: Option<ChallengeAnswer>,
    /// With a refusal: what the agent is told.
    pub reason: Option<String>,
}

/// Spells out characters that could hide or reorder a part of what a person is asked to approve.
pub fn made_visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            '\n' | '\t' | ' ' => shown.push(character),
            '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_control() || character.is_whitespace() => {
                shown.extend(character.escape_unicode())
            }
            _ => shown.push(character),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_an_action_can_hide() {
        assert_eq!(super::made_visible("é a\n\u{202e}b\r\u{1b}"), "é a\n\\u{202e}b\\u{d}\\u{1b}");
    }
}
