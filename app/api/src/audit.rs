//! The audit log, which is a reading of the event log.

use serde::{Deserialize, Serialize};

use crate::{AccountAction, Event, RunId, SandboxChange, WorkspaceId, format, plural, wire_name};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    /// With changes to the ways into the account.
    SignIn,
    Run,
    Command,
    Policy,
    Approval,
    Host,
    Model,
    Limit,
    /// Workspaces, their sandboxes, rules, snapshots and releases.
    Workspace,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct AuditNote {
    pub kind: AuditKind,
    pub workspace_id: Option<WorkspaceId>,
    pub run_id: Option<RunId>,
    pub subject: String,
    pub outcome: String,
    /// Whether something was refused, stopped or failed.
    pub adverse: bool,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    pub cursor: i64,
    pub at: i64,
    #[serde(flatten)]
    pub note: AuditNote,
}

impl AuditNote {
    fn new(kind: AuditKind, workspace: Option<&WorkspaceId>, subject: &str, outcome: &str) -> Self {
        let (workspace_id, subject, outcome) = (workspace.cloned(), subject.into(), outcome.into());
        Self {
            kind,
            workspace_id,
            run_id: None,
            subject,
            outcome,
            adverse: false,
            detail: String::new(),
        }
    }

    fn with(self, adverse: bool, detail: impl Into<String>) -> Self {
        Self { adverse, detail: detail.into(), ..self }
    }

    /// `None` for an event that only tells of progress.
    pub fn of(event: &Event) -> Option<Self> {
        use AuditKind as Kind;
        let note = match event {
            Event::SignedIn { device } => Self::new(Kind::SignIn, None, device, "Signed in"),
            Event::AccountChanged { action, subject } => {
                let words = wire_name(action).replace('_', " ");
                let is_adverse = matches!(
                    action,
                    AccountAction::ProofRefused
                        | AccountAction::RecoveryAsked
                        | AccountAction::UserDisabled
                );
                Self::new(Kind::SignIn, None, subject, &(words[..1].to_uppercase() + &words[1..]))
                    .with(is_adverse, "")
            }
            Event::ChatCommanded { channel, command, refusal } => {
                let detail =
                    format!("From {}. {}", channel.name(), refusal.as_deref().unwrap_or_default());
                Self::new(
                    Kind::Command,
                    None,
                    command,
                    if refusal.is_some() { "Refused" } else { "Done" },
                )
                .with(refusal.is_some(), detail)
            }
            Event::TaskChanged { task }
                if task.status == crate::TaskStatus::Failed
                    || !(task.status.is_busy() || task.copy_id.is_some()) =>
            {
                let pull = task.pull_request.as_ref().map(|pull| pull.url.as_str());
                let detail: Vec<&str> = [Some(task.branch.as_str()), pull, task.problem.as_deref()]
                    .into_iter()
                    .flatten()
                    .collect();
                Self::new(Kind::Run, Some(&task.workspace_id), &task.title, task.status.name())
                    .with(task.problem.is_some(), detail.join("\n"))
            }
            Event::SignInRefused { device, reason } => {
                Self::new(Kind::SignIn, None, device, "Refused").with(true, reason)
            }
            Event::RunChanged { run, .. } if run.undone_at.is_some() => {
                Self::new(Kind::Run, Some(&run.workspace_id), &run.input, "Undone")
            }
            Event::RunReported { run, files, cost_usd, unpriced, duration_ms, .. } => {
                let facts = [
                    format::duration(*duration_ms),
                    format::cost(*cost_usd, *unpriced),
                    plural(files.len(), "file"),
                ];
                let detail =
                    [facts.join(" · "), files.join("\n"), run.error.clone().unwrap_or_default()];
                let detail: Vec<String> =
                    detail.into_iter().filter(|part| !part.is_empty()).collect();
                Self::new(Kind::Run, Some(&run.workspace_id), &run.input, run.status.name())
                    .with(run.error.is_some(), detail.join("\n"))
            }
            Event::RunChanged { run, .. }
                if (run.driver, run.status)
                    == (crate::Driver::Command, crate::RunStatus::Running) =>
            {
                Self::new(Kind::Command, Some(&run.workspace_id), &run.input, "Started")
            }
            Event::CommandStarted { workspace_id, command } => {
                Self::new(Kind::Command, Some(workspace_id), command, "Started")
            }
            Event::CommandExecuted { workspace_id, command, exit_code } => {
                Self::new(Kind::Command, Some(workspace_id), command, &format!("Exit {exit_code}"))
                    .with(*exit_code != 0, "")
            }
            Event::McpCalled { workspace_id, token, call, refusal } => Self::new(
                Kind::Command,
                workspace_id.as_ref(),
                call,
                if refusal.is_some() { "Refused" } else { "Done" },
            )
            .with(
                refusal.is_some(),
                format!(
                    "Over MCP, with the token {token}. {}",
                    refusal.as_deref().unwrap_or_default()
                ),
            ),
            Event::PolicyDecided { workspace_id, action, decision, .. } => {
                let detail = format!(
                    "{}\nFactors: {}\nZones: {}",
                    decision.reason,
                    names(&decision.factors),
                    names(&decision.zones)
                );
                Self::new(Kind::Policy, Some(workspace_id), action, decision.level.name())
                    .with(decision.level == crate::Level::Deny, detail)
            }
            Event::ApprovalChanged { approval } => {
                let adverse =
                    approval.status != crate::ApprovalStatus::Pending && !approval.status.allows();
                Self::new(
                    Kind::Approval,
                    Some(&approval.workspace_id),
                    &approval.subject,
                    approval.status.name(),
                )
                .with(adverse, format!("{}. {}", approval.level.name(), approval.reason))
            }
            Event::HostContacted { workspace_id, contact, .. } => {
                Self::new(Kind::Host, Some(workspace_id), &contact.host, contact.outcome.name())
                    .with(!contact.outcome.got_through(), "")
            }
            Event::SecretUsed { workspace_id, secret, .. } => {
                Self::new(Kind::Host, Some(workspace_id), &secret.host, "Secret sent")
                    .with(false, &secret.name)
            }
            Event::VariableChanged { workspace_id, name, hosts, deleted } => {
                let (outcome, detail) = match (deleted, &hosts[..]) {
                    (true, _) => ("Deleted", String::new()),
                    (_, []) => ("Variable set", String::new()),
                    _ => ("Secret set", format!("Hosts: {}", names(hosts))),
                };
                Self::new(Kind::Workspace, workspace_id.as_ref(), name, outcome).with(false, detail)
            }
            Event::PersonalSetupChanged => {
                Self::new(Kind::Workspace, None, "Personal set-up", "Changed")
            }
            Event::SignInShared { workspace_id, agent, shared } => {
                let outcome = if *shared { "Shared" } else { "Withdrawn" };
                Self::new(
                    Kind::Workspace,
                    Some(workspace_id),
                    &format!("Sign-in to {agent}"),
                    outcome,
                )
            }
            Event::ModelUsed { workspace_id, model, tokens, cost_usd, unpriced, .. } => {
                let detail = format!("{} tokens in, {} out", tokens.input, tokens.output);
                Self::new(
                    Kind::Model,
                    Some(workspace_id),
                    model,
                    &format::cost(*cost_usd, *unpriced),
                )
                .with(false, detail)
            }
            Event::ModelChanged { settings } => match &settings.current {
                Some(model) => {
                    Self::new(Kind::Model, None, &model.model, "Chosen").with(false, &model.url)
                }
                None => Self::new(Kind::Model, None, "No model", "Chosen"),
            },
            Event::LimitReached { workspace_id, resource, message, .. } => {
                Self::new(Kind::Limit, Some(workspace_id), resource.name(), "Reached")
                    .with(true, message)
            }
            Event::WorkspaceCreated { workspace } => {
                let source = workspace.clone_url.clone().or(workspace.linked_folder.clone());
                Self::new(Kind::Workspace, Some(&workspace.id), &workspace.name, "Created")
                    .with(false, source.unwrap_or_default())
            }
            Event::WorkspaceChanged { workspace, change } => Self::new(
                Kind::Workspace,
                Some(&workspace.id),
                &workspace.name,
                &change.describe(workspace),
            ),
            Event::CopyMerged { workspace_id, copy, files, git } => {
                let lines: Vec<String> =
                    git.iter().map(ToString::to_string).chain(files.iter().cloned()).collect();
                Self::new(Kind::Workspace, Some(workspace_id), &copy.name, "Merged")
                    .with(false, lines.join("\n"))
            }
            Event::WorkspaceDestroyed { workspace } => {
                Self::new(Kind::Workspace, Some(&workspace.id), &workspace.name, "Destroyed")
            }
            Event::RulesChanged { workspace_id, rules } => {
                let detail = format!(
                    "Profile: {}\nPresets: {}\nAllowed: {}\nDenied: {}\nModel access: {}\nSeconds for a proof: {}",
                    wire_name(&rules.profile),
                    names(&rules.presets),
                    names(&rules.allowed_hosts),
                    names(&rules.denied_hosts),
                    if rules.model_access { "on" } else { "off" },
                    rules.proof_seconds,
                );
                Self::new(Kind::Workspace, Some(workspace_id), "Rules", "Changed")
                    .with(false, detail)
            }
            Event::SandboxChanged { workspace_id, change } => {
                let outcome = match change {
                    SandboxChange::Started => "Started",
                    SandboxChange::Stopped => "Stopped",
                    SandboxChange::Idle => "Idle",
                    SandboxChange::OutOfTime => "Out of time",
                    SandboxChange::Died => "Died",
                };
                Self::new(Kind::Workspace, Some(workspace_id), "Sandbox", outcome)
                    .with(*change == SandboxChange::Died, "")
            }
            Event::SnapshotSaved { workspace_id, snapshot } => {
                Self::new(Kind::Workspace, Some(workspace_id), &snapshot.name, "Snapshot saved")
            }
            Event::ReleaseChanged { release } if !release.status.is_candidate() => {
                let subject = format!("{}, release {}", release.frontend, release.number);
                let forced = if release.forced { "Forced, without verification. " } else { "" };
                Self::new(
                    Kind::Workspace,
                    Some(&release.workspace_id),
                    &subject,
                    release.status.name(),
                )
                .with(
                    release.reason.is_some(),
                    format!("{forced}{}", release.reason.as_deref().unwrap_or_default()),
                )
            }
            Event::DesktopChanged { granted } => {
                Self::new(Kind::Workspace, None, "Customised desktop", "Granted")
                    .with(false, format!("Workspaces: {}", names(granted)))
            }
            Event::SnapshotDeleted { snapshot } => {
                Self::new(Kind::Workspace, None, &snapshot.name, "Snapshot deleted")
            }
            Event::PortsChanged { .. }
            | Event::EnvironmentChanged { .. }
            | Event::TaskChanged { .. }
            | Event::CheckpointCreated { .. }
            | Event::LastGoodMoved { .. }
            | Event::WorkItemChanged { .. }
            | Event::FrontendChanged { .. }
            | Event::ReleaseChanged { .. }
            | Event::AppearanceChanged { .. }
            | Event::Proposed { .. }
            | Event::RunChanged { .. }
            | Event::RunConfined { .. }
            | Event::TurnStarted { .. }
            | Event::ModelText { .. }
            | Event::ModelThinking { .. }
            | Event::ModelRetry { .. }
            | Event::ModelReplied { .. }
            | Event::Compacted { .. }
            | Event::PlanChanged { .. }
            | Event::QuestionAsked { .. }
            | Event::AgentStatusChanged { .. }
            | Event::RunNotice { .. }
            | Event::ThreadRenamed { .. }
            | Event::ProofChanged { .. }
            | Event::BisectionChanged { .. }
            | Event::FilesTouched { .. }
            | Event::ToolStarted { .. }
            | Event::ToolOutput { .. }
            | Event::ToolDiff { .. }
            | Event::ToolPicture { .. }
            | Event::ToolFinished { .. }
            | Event::Steered { .. }
            | Event::VerifierStarted { .. }
            | Event::VerifierFinished { .. }
            | Event::Unreadable => return None,
        };
        Some(Self { run_id: event.run_id().cloned(), ..note })
    }
}

fn names(values: &[impl Serialize]) -> String {
    match values {
        [] => "none".into(),
        _ => values.iter().map(wire_name).collect::<Vec<_>>().join(", "),
    }
}
