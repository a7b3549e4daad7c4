//! Each user's event log. A run's events are the one source of its transcript and receipt.

use serde::{Deserialize, Serialize};

use crate::{
    AgentStatus, Appearance, Approval, Check, Checkpoint, Confinement, Contact, ContextUse,
    Decision, ModelSettings, OpenPort, PlanStep, Proposal, Release, Resource, Rules, Run, RunId,
    SandboxChange, Slide, Snapshot, ThreadId, Tokens, Touch, WorkItemId, Workspace, WorkspaceId,
    WsPath,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Envelope {
    pub cursor: i64,
    pub at: i64,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    WorkspaceCreated {
        workspace: Workspace,
    },
    WorkspaceDestroyed {
        workspace: Workspace,
    },
    WorkspaceChanged {
        workspace: Workspace,
        change: crate::WorkspaceChange,
    },
    RulesChanged {
        workspace_id: WorkspaceId,
        rules: Rules,
    },
    SandboxChanged {
        workspace_id: WorkspaceId,
        change: SandboxChange,
    },
    /// All that listen in the sandbox now.
    PortsChanged {
        workspace_id: WorkspaceId,
        ports: Vec<OpenPort>,
    },
    SnapshotSaved {
        workspace_id: WorkspaceId,
        snapshot: Snapshot,
    },
    SnapshotDeleted {
        snapshot: Snapshot,
    },
    SignedIn {
        device: String,
    },
    SignInRefused {
        device: String,
        reason: String,
    },
    AccountChanged {
        action: crate::AccountAction,
        subject: String,
    },
    TaskChanged {
        task: crate::Task,
    },
    /// What a bound chat said, and whether it was obeyed.
    ChatCommanded {
        channel: crate::ChannelKind,
        command: String,
        refusal: Option<String>,
    },
    /// It was asked, or settled.
    ApprovalChanged {
        approval: Approval,
    },
    /// In these three, `run_id` is the run that was at work in the sandbox, if one was.
    HostContacted {
        workspace_id: WorkspaceId,
        run_id: Option<RunId>,
        contact: Contact,
    },
    LimitReached {
        workspace_id: WorkspaceId,
        run_id: Option<RunId>,
        resource: Resource,
        message: String,
    },
    /// A program in the sandbox called the model through the gate.
    ModelUsed {
        workspace_id: WorkspaceId,
        run_id: Option<RunId>,
        model: String,
        tokens: Tokens,
        cost_usd: f64,
        /// The model's price is unknown, and `cost_usd` is 0.
        #[serde(default)]
        unpriced: bool,
    },
    /// The gate put a secret in a request.
    SecretUsed {
        workspace_id: WorkspaceId,
        run_id: Option<RunId>,
        secret: crate::SecretUse,
    },
    /// It began or ended a build, or one of its services changed.
    EnvironmentChanged {
        workspace_id: WorkspaceId,
    },
    /// A variable or a secret. With no workspace, it is for all of them.
    VariableChanged {
        workspace_id: Option<WorkspaceId>,
        name: String,
        /// A secret's.
        hosts: Vec<String>,
        deleted: bool,
    },
    PersonalSetupChanged,
    SignInShared {
        workspace_id: WorkspaceId,
        agent: String,
        shared: bool,
    },
    CheckpointCreated {
        workspace_id: WorkspaceId,
        checkpoint: Checkpoint,
    },
    LastGoodMoved {
        workspace_id: WorkspaceId,
        checkpoint: Checkpoint,
    },
    /// It was made, edited or deleted.
    WorkItemChanged {
        workspace_id: WorkspaceId,
        work_item_id: WorkItemId,
    },
    /// A role started, stopped or failed, or the frontend was pinned or unpinned.
    FrontendChanged {
        workspace_id: WorkspaceId,
        frontend: String,
    },
    ReleaseChanged {
        release: Release,
    },
    /// The customised desktop was made, or granted other workspaces.
    DesktopChanged {
        granted: Vec<WorkspaceId>,
    },
    /// A command that the person runs through the API is about to start.
    CommandStarted {
        workspace_id: WorkspaceId,
        command: String,
    },
    /// It has ended.
    CommandExecuted {
        workspace_id: WorkspaceId,
        command: String,
        exit_code: i32,
    },
    /// One that was refused, or that is no part of a run.
    McpCalled {
        workspace_id: Option<WorkspaceId>,
        token: String,
        call: String,
        refusal: Option<String>,
    },
    ModelChanged {
        settings: ModelSettings,
    },
    AppearanceChanged {
        appearance: Appearance,
    },
    /// What a run from an editor's pane came up with.
    Proposed {
        run_id: RunId,
        proposal: Proposal,
    },
    /// A copy's work is in its original, and the copy is about to be destroyed.
    CopyMerged {
        workspace_id: WorkspaceId,
        copy: Workspace,
        /// The first thousand.
        files: Vec<String>,
        git: Vec<crate::GitChange>,
    },
    /// A run was made, started, ended or undone, or its undo was.
    RunChanged {
        run_id: RunId,
        run: Run,
    },
    RunConfined {
        run_id: RunId,
        confinement: Confinement,
    },
    /// Sums a run up, just before it ends.
    RunReported {
        run_id: RunId,
        run: Run,
        files: Vec<String>,
        cost_usd: f64,
        #[serde(default)]
        unpriced: bool,
        duration_ms: i64,
    },
    PolicyDecided {
        workspace_id: WorkspaceId,
        run_id: RunId,
        call: u32,
        action: String,
        decision: Decision,
    },
    /// A turn is one model reply and its tool calls.
    TurnStarted {
        run_id: RunId,
        turn: u32,
        model: String,
    },
    /// More of the model's reply.
    ModelText {
        run_id: RunId,
        text: String,
    },
    /// More of what the model shows of its reasoning.
    ModelThinking {
        run_id: RunId,
        text: String,
    },
    /// The model call failed and will be made again. Discard this turn's text so far.
    ModelRetry {
        run_id: RunId,
        reason: String,
        wait_ms: u64,
        retry_at: Option<i64>,
    },
    ModelReplied {
        run_id: RunId,
        tokens: Tokens,
        cost_usd: f64,
        /// The model's price is unknown, and `cost_usd` is 0.
        #[serde(default)]
        unpriced: bool,
        context: Option<ContextUse>,
    },
    /// The conversation starts afresh from this summary.
    Compacted {
        run_id: RunId,
        summary: String,
    },
    /// The whole plan, as it now stands.
    PlanChanged {
        run_id: RunId,
        plan: Vec<PlanStep>,
    },
    /// The agent waits for the person, whose next steer is the answer.
    QuestionAsked {
        workspace_id: WorkspaceId,
        run_id: RunId,
        question: String,
        options: Vec<String>,
    },
    AgentStatusChanged {
        run_id: RunId,
        status: AgentStatus,
    },
    /// Something that Choir tells the person, in the thread.
    RunNotice {
        run_id: RunId,
        text: String,
    },
    ThreadRenamed {
        workspace_id: WorkspaceId,
        thread_id: ThreadId,
        title: String,
    },
    /// By a tool or a command, as it happens. After a turn's checkpoint, all that it changed.
    FilesTouched {
        run_id: RunId,
        touches: Vec<Touch>,
    },
    /// `call` numbers the run's tool calls from 1.
    ToolStarted {
        run_id: RunId,
        call: u32,
        tool: String,
        subject: String,
    },
    ToolOutput {
        run_id: RunId,
        call: u32,
        text: String,
    },
    /// What an edit or a write changed, as the hunks of a unified diff. A long one is cut.
    ToolDiff {
        run_id: RunId,
        call: u32,
        patch: String,
    },
    /// A picture that the call showed the model.
    ToolPicture {
        run_id: RunId,
        call: u32,
        slide: Slide,
    },
    ToolFinished {
        run_id: RunId,
        call: u32,
        failed: bool,
        exit_code: Option<i32>,
    },
    /// The person said this to the agent while it was at work.
    Steered {
        run_id: RunId,
        message: String,
        #[serde(default)]
        attachments: Vec<WsPath>,
    },
    VerifierStarted {
        run_id: RunId,
        name: String,
    },
    VerifierFinished {
        run_id: RunId,
        check: Check,
    },
    /// That of the thread, or of one of its runs, began, went further or ended.
    ProofChanged {
        workspace_id: WorkspaceId,
        thread_id: ThreadId,
    },
    BisectionChanged {
        workspace_id: WorkspaceId,
        bisection_id: crate::BisectionId,
    },
    /// In place of a stored event that is damaged.
    Unreadable,
}

impl Event {
    /// The `tool` of a call that runs a command.
    pub const EXECUTE_TOOL: &str = "execute";
    /// That of a step in an environment's build.
    pub const BUILD_TOOL: &str = "build";

    /// The text of an event that is one piece of a stream.
    pub fn streamed_text(&mut self) -> Option<&mut String> {
        match self {
            Self::ModelText { text, .. }
            | Self::ModelThinking { text, .. }
            | Self::ToolOutput { text, .. } => Some(text),
            _ => None,
        }
    }

    /// Most of a run's events name only the run.
    pub fn workspace_id(&self) -> Option<&WorkspaceId> {
        match self {
            Self::WorkspaceCreated { workspace }
            | Self::WorkspaceDestroyed { workspace }
            | Self::WorkspaceChanged { workspace, .. } => Some(&workspace.id),
            Self::RulesChanged { workspace_id, .. }
            | Self::SandboxChanged { workspace_id, .. }
            | Self::PortsChanged { workspace_id, .. }
            | Self::SnapshotSaved { workspace_id, .. }
            | Self::HostContacted { workspace_id, .. }
            | Self::LimitReached { workspace_id, .. }
            | Self::ModelUsed { workspace_id, .. }
            | Self::SecretUsed { workspace_id, .. }
            | Self::EnvironmentChanged { workspace_id }
            | Self::SignInShared { workspace_id, .. }
            | Self::CheckpointCreated { workspace_id, .. }
            | Self::CopyMerged { workspace_id, .. }
            | Self::LastGoodMoved { workspace_id, .. }
            | Self::QuestionAsked { workspace_id, .. }
            | Self::ThreadRenamed { workspace_id, .. }
            | Self::ProofChanged { workspace_id, .. }
            | Self::BisectionChanged { workspace_id, .. }
            | Self::WorkItemChanged { workspace_id, .. }
            | Self::FrontendChanged { workspace_id, .. }
            | Self::CommandStarted { workspace_id, .. }
            | Self::CommandExecuted { workspace_id, .. }
            | Self::PolicyDecided { workspace_id, .. } => Some(workspace_id),
            Self::ApprovalChanged { approval } => Some(&approval.workspace_id),
            Self::McpCalled { workspace_id, .. } | Self::VariableChanged { workspace_id, .. } => {
                workspace_id.as_ref()
            }
            Self::ReleaseChanged { release } => Some(&release.workspace_id),
            Self::RunChanged { run, .. } | Self::RunReported { run, .. } => Some(&run.workspace_id),
            Self::SnapshotDeleted { .. }
            | Self::SignedIn { .. }
            | Self::SignInRefused { .. }
            | Self::AccountChanged { .. }
            | Self::TaskChanged { .. }
            | Self::ChatCommanded { .. }
            | Self::DesktopChanged { .. }
            | Self::ModelChanged { .. }
            | Self::AppearanceChanged { .. }
            | Self::PersonalSetupChanged
            | Self::Proposed { .. }
            | Self::RunConfined { .. }
            | Self::TurnStarted { .. }
            | Self::ModelText { .. }
            | Self::ModelThinking { .. }
            | Self::ModelRetry { .. }
            | Self::ModelReplied { .. }
            | Self::Compacted { .. }
            | Self::PlanChanged { .. }
            | Self::AgentStatusChanged { .. }
            | Self::RunNotice { .. }
            | Self::FilesTouched { .. }
            | Self::ToolStarted { .. }
            | Self::ToolOutput { .. }
            | Self::ToolDiff { .. }
            | Self::ToolPicture { .. }
            | Self::ToolFinished { .. }
            | Self::Steered { .. }
            | Self::VerifierStarted { .. }
            | Self::VerifierFinished { .. }
            | Self::Unreadable => None,
        }
    }

    pub fn run_id(&self) -> Option<&RunId> {
        match self {
            Self::RunChanged { run_id, .. }
            | Self::RunConfined { run_id, .. }
            | Self::Proposed { run_id, .. }
            | Self::FilesTouched { run_id, .. }
            | Self::RunReported { run_id, .. }
            | Self::PolicyDecided { run_id, .. }
            | Self::TurnStarted { run_id, .. }
            | Self::ModelText { run_id, .. }
            | Self::ModelThinking { run_id, .. }
            | Self::Compacted { run_id, .. }
            | Self::PlanChanged { run_id, .. }
            | Self::QuestionAsked { run_id, .. }
            | Self::AgentStatusChanged { run_id, .. }
            | Self::RunNotice { run_id, .. }
            | Self::ToolDiff { run_id, .. }
            | Self::ToolPicture { run_id, .. }
            | Self::ModelRetry { run_id, .. }
            | Self::ModelReplied { run_id, .. }
            | Self::ToolStarted { run_id, .. }
            | Self::ToolOutput { run_id, .. }
            | Self::Steered { run_id, .. }
            | Self::VerifierStarted { run_id, .. }
            | Self::VerifierFinished { run_id, .. }
            | Self::ToolFinished { run_id, .. } => Some(run_id),
            Self::CheckpointCreated { checkpoint, .. } => checkpoint.run_id.as_ref(),
            Self::ApprovalChanged { approval } => approval.run_id.as_ref(),
            Self::HostContacted { run_id, .. }
            | Self::LimitReached { run_id, .. }
            | Self::SecretUsed { run_id, .. }
            | Self::ModelUsed { run_id, .. } => run_id.as_ref(),
            Self::WorkspaceCreated { .. }
            | Self::WorkspaceDestroyed { .. }
            | Self::WorkspaceChanged { .. }
            | Self::RulesChanged { .. }
            | Self::SandboxChanged { .. }
            | Self::PortsChanged { .. }
            | Self::SnapshotSaved { .. }
            | Self::SnapshotDeleted { .. }
            | Self::SignedIn { .. }
            | Self::SignInRefused { .. }
            | Self::AccountChanged { .. }
            | Self::TaskChanged { .. }
            | Self::ChatCommanded { .. }
            | Self::LastGoodMoved { .. }
            | Self::WorkItemChanged { .. }
            | Self::FrontendChanged { .. }
            | Self::ReleaseChanged { .. }
            | Self::DesktopChanged { .. }
            | Self::CommandStarted { .. }
            | Self::CommandExecuted { .. }
            | Self::McpCalled { .. }
            | Self::ModelChanged { .. }
            | Self::AppearanceChanged { .. }
            | Self::EnvironmentChanged { .. }
            | Self::VariableChanged { .. }
            | Self::PersonalSetupChanged
            | Self::SignInShared { .. }
            | Self::CopyMerged { .. }
            | Self::ThreadRenamed { .. }
            | Self::ProofChanged { .. }
            | Self::BisectionChanged { .. }
            | Self::Unreadable => None,
        }
    }
}
