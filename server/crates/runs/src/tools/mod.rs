//! Carries out a run's tool calls in its workspace, and records each as events.

mod arguments;
mod background;
mod bisect;
mod catalog;
mod execute;
mod external;
mod files;
mod guard;
mod helper;
mod mcp;
mod outcome;
mod proposal;
mod read_set;
mod reading;
mod replacing;
mod specs;
mod touching;
mod web;
mod writing;

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use choir_api::{Approval, AuthorKind, Driver, Event, Run, headline};
use choir_daemon_rpc::{Sandbox, SandboxError};
use choir_models::{ToolCall, ToolResult, ToolSpec};
use choir_store::OpenTurn;
use choir_workspaces::{RunLease, Workspace, WorkspaceError};
use tokio::sync::{Mutex, broadcast};
use tokio_util::sync::CancellationToken;

pub use self::arguments::checked;
pub use self::catalog::{Tool, only_reads};
pub use self::outcome::Outcome;
pub use self::read_set::ReadSet;
pub use self::specs::specs;
use crate::output::ends_of;
use crate::{Result, RunError, Runs};

/// Of one tool's output, what the model is given and what the transcript keeps of a file.
const MODEL_OUTPUT_BYTES: usize = 48 * 1024;
const RECORDED_FILE_BYTES: usize = 4 * 1024;
const SUBJECT_BYTES: usize = 8 * 1024;
/// Room in a result for the line that says what was left out.
const REMARK_BYTES: usize = 256;

pub struct Toolbox {
    workspace: Arc<Workspace>,
    pub sandbox: Arc<Sandbox>,
    runs: Arc<Runs>,
    run: Run,
    pub lease: RunLease,
    pub stop: CancellationToken,
    calls: AtomicU32,
    pub draft: Option<proposal::DraftBuffer>,
    pub read_set: Arc<ReadSet>,
    /// The most text in one result.
    output_bytes: AtomicUsize,
    /// For an MCP client that may not run commands, and so could not otherwise read further.
    pub workspace_only: AtomicBool,
    turn: Mutex<Turn>,
    touch_watch: Mutex<touching::TouchWatch>,
    refusals: parking_lot::Mutex<broadcast::Receiver<Approval>>,
    browser: Mutex<Option<helper::Helper>>,
    mcp_servers: OnceLock<mcp::McpServers>,
}

/// A turn begins in history only at its first tool that can write. What the person does while
/// the model is thinking then stays theirs.
#[derive(Default)]
struct Turn {
    caption: Option<OpenTurn>,
    begun: bool,
}

impl Toolbox {
    pub fn new(
        workspace: Arc<Workspace>,
        sandbox: Arc<Sandbox>,
        runs: Arc<Runs>,
        run: Run,
        cap_usd: f64,
        draft: Option<choir_api::Draft>,
        stop: CancellationToken,
    ) -> Self {
        let lease = workspace.egress.lease_to_run(run.id.clone(), cap_usd);
        Self {
            refusals: runs.services.approvals.refusals().into(),
            workspace,
            sandbox,
            runs,
            run,
            lease,
            draft: draft.map(proposal::DraftBuffer::new),
            read_set: Arc::default(),
            output_bytes: MODEL_OUTPUT_BYTES.into(),
            workspace_only: false.into(),
            stop,
            calls: 0.into(),
            turn: Default::default(),
            touch_watch: Default::default(),
            browser: Default::default(),
            mcp_servers: OnceLock::new(),
        }
    }

    pub fn number_calls_after(&mut self, earlier: u32) {
        self.calls = earlier.into();
    }

    /// The same for the same declarations, since each request must begin with the one before.
    pub fn specs(&self) -> Vec<ToolSpec> {
        let is_offered = |name: &str| match self.draft {
            Some(_) => only_reads(name) || matches!(name, "edit" | "write"),
            None => true,
        };
        let ours = if self.run.driver == Driver::Mcp {
            specs()
        } else {
            specs::all().into_iter().map(|(spec, _)| spec).collect()
        };
        let theirs = self.mcp_servers.get().into_iter().flat_map(mcp::McpServers::specs);
        ours.into_iter().filter(|spec| is_offered(&spec.name)).chain(theirs).collect()
    }

    /// The error is for the model.
    pub fn parse(&self, call: &ToolCall) -> std::result::Result<Tool, String> {
        let declared = || Some(self.mcp_servers.get()?.parse(call)?.map(Tool::Mcp));
        Tool::parse(call).or_else(declared).unwrap_or_else(|| {
            let mut names: Vec<String> = self.specs().into_iter().map(|spec| spec.name).collect();
            if self.run.driver == Driver::Brain {
                names.extend(["plan", "ask"].map(String::from));
            }
            Err(format!(
                r#"There is no such tool as `{}`. The tools are: {}. For example, call read with {{"path": "README.md"}}"#,
                headline(&call.name),
                names.join(", ")
            ))
        })
    }

    /// A mistake in the call is a failed result. An error ends the run.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolResult> {
        let outcome = self.run(self.parse(call), &call.name).await?;
        Ok(self.for_model(outcome, &call.id).await)
    }

    /// Ends the browser and the MCP servers. Jobs in the background go on.
    pub async fn finish(&self) {
        if let Some(mut browser) = self.browser.lock().await.take() {
            self.end_helper(&mut browser).await;
        }
        self.end_mcp_servers().await;
    }

    /// Ends the turn before, and says whose the next one is.
    pub async fn name_turn(
        &self,
        author: AuthorKind,
        number: Option<u32>,
        label: String,
    ) -> Result<()> {
        self.end_turn().await?;
        self.turn.lock().await.caption =
            Some(OpenTurn { run: self.run.id.clone(), author, number, label });
        Ok(())
    }

    pub async fn end_turn(&self) -> Result<()> {
        if std::mem::take(&mut self.turn.lock().await.begun) {
            self.workspace.end_turn().await?;
        }
        Ok(())
    }

    /// To go after a tool's output. Empty if nothing has been reversed since the last.
    pub async fn news_of_rewinds(&self) -> Result<String> {
        let mut told_until = self.read_set.told_until.lock().await;
        let Some((note, time)) = self.workspace.history.rewinds_after(*told_until).await? else {
            return Ok(String::new());
        };
        *told_until = time;
        Ok(format!("\n\n{note}"))
    }

    pub fn output_bytes(&self) -> usize {
        self.output_bytes.load(Ordering::Relaxed)
    }

    /// So that no result takes more than an eighth of a small context window.
    pub fn fit_to_window(&self, tokens: u64) {
        self.output_bytes.store(MODEL_OUTPUT_BYTES.min(tokens as usize * 3 / 8), Ordering::Relaxed);
    }

    pub async fn emit(&self, event: Event) -> Result<()> {
        Ok(self.workspace.emit(event).await?)
    }

    /// A mistake in the call is an outcome for the model to fix. An error ends the run.
    pub async fn run(
        &self,
        tool: std::result::Result<Tool, String>,
        name: &str,
    ) -> Result<Outcome> {
        let (run_id, call) =
            (|| self.run.id.clone(), self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        if self.stop.is_cancelled() {
            return Err(RunError::Stopped);
        }
        let subject = ends_of(&tool.as_ref().map(Tool::subject).unwrap_or_default(), SUBJECT_BYTES);
        self.emit(Event::ToolStarted {
            run_id: run_id(),
            call,
            tool: headline(name),
            subject: subject.clone(),
        })
        .await?;
        let streams = matches!(tool, Ok(Tool::Execute(_)));
        let outcome = match tool {
            Ok(tool) => self.dispatch(tool, name, call).await.or_else(fixable)?,
            Err(mistake) => Outcome::failed(mistake),
        };
        let unsent = if streams { "" } else { &outcome.output };
        let remark = outcome.failure.as_deref().filter(|_| outcome.exit_code.is_none());
        self.show(call, ends_of(remark.unwrap_or(unsent), RECORDED_FILE_BYTES)).await?;
        self.show_pictures(&outcome, &subject, call).await?;
        let (failed, exit_code) = (outcome.failure.is_some(), outcome.exit_code);
        self.emit(Event::ToolFinished { run_id: run_id(), call, failed, exit_code }).await?;
        Ok(outcome)
    }

    async fn dispatch(&self, tool: Tool, name: &str, call: u32) -> Result<Outcome> {
        let mut may_push = false;
        if let Some(draft) = &self.draft {
            self.keep_to_draft(draft, &tool)?;
            if only_reads(name) {
                self.clear(&tool, name, call).await?;
            }
        } else {
            // A person's own command needs no approval.
            may_push =
                self.run.driver == Driver::Command || self.clear(&tool, name, call).await?.pushes;
            if !only_reads(name) {
                self.begin_turn().await?;
            }
        }
        if self.stop.is_cancelled() {
            return Err(RunError::Stopped);
        }
        let _permit = may_push.then(|| self.workspace.egress.permit_pushes(self.job_of(call)));
        match tool {
            Tool::Read(arguments) => self.read(arguments).await,
            Tool::List(arguments) => self.list(arguments).await,
            Tool::Search(arguments) => self.search(arguments).await,
            Tool::Edit(arguments) => self.edit(arguments, call).await,
            Tool::Write(arguments) => self.write(arguments, call).await,
            Tool::Execute(request) => self.execute(&request, call).await,
            Tool::Background(request) => self.start_in_background(&request, call).await,
            Tool::Job(arguments) => self.job(arguments).await,
            Tool::Bisect(arguments) => Box::pin(self.bisect(arguments)).await,
            Tool::Fetch(url) => self.fetch(&url, call).await,
            Tool::Browser(request) => self.browse(&request, call).await,
            Tool::Mcp(request) => self.call_mcp(request).await,
        }
    }

    pub async fn begin_turn(&self) -> Result<()> {
        let mut turn = self.turn.lock().await;
        if !std::mem::replace(&mut turn.begun, true) {
            self.workspace
                .begin_turn(turn.caption.clone().ok_or(crate::broker::BrokerError::Garbled)?)
                .await?;
        }
        Ok(())
    }

    async fn show(&self, call: u32, text: String) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.emit(Event::ToolOutput { run_id: self.run.id.clone(), call, text }).await
    }
}

/// For the model to fix.
fn mistake<T>(why: impl Into<String>) -> Result<T> {
    Err(RunError::BadRequest(why.into()))
}

/// For work on megabytes of text.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|panic| RunError::Failed(format!("A tool failed: {panic}")))
}

fn fixable(error: RunError) -> Result<Outcome> {
    match error {
        RunError::BadRequest(_)
        | RunError::Workspace(
            WorkspaceError::BadCommand(_)
            | WorkspaceError::BadPath(_)
            | WorkspaceError::Sandbox(SandboxError::Fault(_)),
        ) => Ok(Outcome::failed(error)),
        fatal => Err(fatal),
    }
}
