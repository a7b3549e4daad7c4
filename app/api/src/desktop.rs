//! How a person has set their desktop up, and what it tells them.

use serde::{Deserialize, Serialize};

use crate::{ApprovalKind, ApprovalStatus, Driver, Event, RunId, RunStatus, WorkspaceId, headline};

/// A command that ends sooner was watched to its end.
const NOTABLE_COMMAND_MS: i64 = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Wallpaper {
    #[default]
    Aurora,
    Lagoon,
    Meadow,
    Ember,
    Slate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Appearance {
    pub theme: Theme,
    pub wallpaper: Wallpaper,
}

/// The server keeps it for the desktop, and does not read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SavedLayout {
    pub layout: serde_json::Value,
}

/// As a browser's `PushSubscription` gives it.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PushTarget {
    pub endpoint: String,
    pub keys: PushKeys,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PushKeys {
    pub p256dh: String,
    pub auth: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PushStatus {
    /// The server's VAPID key, in base64url.
    pub public_key: String,
    /// Whether this session gets pushes.
    pub subscribed: bool,
}

/// Something worth interrupting a person for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The same however it arrives, so that it shows once.
    pub tag: String,
    pub title: String,
    pub body: String,
    pub workspace_id: WorkspaceId,
    pub run_id: Option<RunId>,
    pub needs_answer: bool,
}

impl Notice {
    pub fn of(event: &Event) -> Option<Self> {
        match event {
            Event::ApprovalChanged { approval } if approval.status == ApprovalStatus::Pending => {
                Some(Self {
                    tag: approval.id.to_string(),
                    title: if approval.kind == ApprovalKind::Host {
                        "Allow this host?"
                    } else {
                        "An action needs your approval"
                    }
                    .into(),
                    body: headline(&approval.subject),
                    workspace_id: approval.workspace_id.clone(),
                    run_id: approval.run_id.clone(),
                    needs_answer: true,
                })
            }
            Event::QuestionAsked { workspace_id, run_id, question, .. } => Some(Self {
                tag: format!("{run_id} {}", headline(question)),
                title: "The agent has a question".into(),
                body: headline(question),
                workspace_id: workspace_id.clone(),
                run_id: Some(run_id.clone()),
                needs_answer: true,
            }),
            Event::RunReported { run, duration_ms, .. }
                if run.status != RunStatus::Cancelled
                    && (run.driver, run.status) != (Driver::Mcp, RunStatus::Succeeded)
                    && (run.driver.takes_prompts() || *duration_ms >= NOTABLE_COMMAND_MS) =>
            {
                Some(Self {
                    tag: run.id.to_string(),
                    title: format!("Run {}", run.status.name().to_lowercase()),
                    body: run.title(),
                    workspace_id: run.workspace_id.clone(),
                    run_id: Some(run.id.clone()),
                    needs_answer: false,
                })
            }
            _ => None,
        }
    }
}
