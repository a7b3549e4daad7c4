//! Carries out a run's tool calls in its workspace, and records each as events.

mod catalog;
mod execute;
mod files;
mod guard;
mod guests;
mod proposal;
mod touching;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use choir_api::{AuthorKind, Driver, Event, Run};
use choir_sandbox::{Sandbox, SandboxError};
use choir_store::OpenTurn;
use choir_workspaces::{Attendance, Workspace, WorkspaceError};
use tokio_util::sync::CancellationToken;

pub use catalog::{Tool, only_reads, specs};

use crate::output::ends_of;
use crate::{Result, RunError, Runs};

/// Of one tool's output, what the model is given and what the transcript keeps of a file.
const MODEL_OUTPUT_BYTES: usize = 48 * 1024;
const RECORDED_FILE_BYTES: usize = 4 * 1024;
const SUBJECT_BYTES: usize = 8 * 1024;

pub struct Toolbox {
    workspace: Arc<Workspace>,
    pub sandbox: Arc<Sandbox>,
    runs: Arc<Runs>,
    run: Run,
    pub presence: Attendance,
    pub stop: CancellationToken,
    calls: AtomicU32,
    pub sketch: Option<proposal::Sketch>,
    pub knowledge: Arc<Knowledge>,
    turn: tokio::sync::Mutex<Turn>,
    touch_watch: tokio::sync::Mutex<touching::TouchWatch>,
}

/// What an agent knows of the workspace. An MCP client's outlasts its runs.
pub struct Knowledge {
    /// The ETag of each file as it last saw it.
    seen: parking_lot::Mutex<std::collections::HashMap<choir_api::WsPath, String>>,
    /// It knows of every restore and undo up to this time.
    told_until: tokio::sync::Mutex<i64>,
}

impl Default for Knowledge {
    fn default() -> Self {
        Self { seen: Default::default(), told_until: choir_store::now_ms().into() }
    }
}

/// A turn begins in history only at its first tool that can write. What the person does while
/// the model is thinking then stays theirs.
#[derive(Default)]
struct Turn {
    caption: Option<OpenTurn>,
    begun: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub output: String,
    pub failure: Option<String>,
    exit_code: Option<i32>,
}

impl Outcome {
    fn failed(why: impl ToString) -> Self {
        Self { failure: Some(why.to_string()), ..Self::default() }
    }

    pub fn for_model(self) -> String {
        match (ends_of(&self.output, MODEL_OUTPUT_BYTES), self.failure) {
            (output, Some(failure)) if output.is_empty() => failure,
            (output, Some(failure)) => format!("{output}\n{failure}"),
            (output, None) if output.trim().is_empty() => "(No output.)".into(),
            (output, None) => output,
        }
    }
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
        let presence = workspace.attend(run.id.clone(), cap_usd);
        Self {
            workspace,
            sandbox,
            runs,
            run,
            presence,
            sketch: draft.map(proposal::Sketch::new),
            knowledge: Arc::default(),
            stop,
            calls: 0.into(),
            turn: Default::default(),
            touch_watch: Default::default(),
        }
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
        let mut told_until = self.knowledge.told_until.lock().await;
        let Some((note, time)) = self.workspace.rewinds_after(*told_until).await? else {
            return Ok(String::new());
        };
        *told_until = time;
        Ok(format!("\n\n{note}"))
    }

    pub async fn emit(&self, event: Event) -> Result<()> {
        Ok(self.workspace.emit(event).await?)
    }

    /// A mistake in the call is an outcome for the model to mend. An error ends the run.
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
            tool: choir_api::headline(name),
            subject,
        })
        .await?;
        let streams = matches!(tool, Ok(Tool::Execute(_)));
        let outcome = match tool {
            Ok(tool) => self.dispatch(tool, name, call).await.or_else(mendable)?,
            Err(mistake) => Outcome::failed(mistake),
        };
        let unsent = if streams { "" } else { &outcome.output };
        let remark = outcome.failure.as_deref().filter(|_| outcome.exit_code.is_none());
        self.show(call, ends_of(remark.unwrap_or(unsent), RECORDED_FILE_BYTES)).await?;
        let (failed, exit_code) = (outcome.failure.is_some(), outcome.exit_code);
        self.emit(Event::ToolFinished { run_id: run_id(), call, failed, exit_code }).await?;
        Ok(outcome)
    }

    async fn dispatch(&self, tool: Tool, name: &str, call: u32) -> Result<Outcome> {
        let mut may_push = false;
        if let Some(sketch) = &self.sketch {
            self.keep_to_sketch(sketch, &tool)?;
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
        let _leave = may_push.then(|| self.presence.allow_pushes());
        let output = match tool {
            Tool::Execute(request) => return self.execute(&request, call).await,
            Tool::Read(arguments) => self.read(arguments).await,
            Tool::List(arguments) => self.list(arguments).await,
            Tool::Search(arguments) => self.search(arguments).await,
            Tool::Edit(arguments) => self.edit(arguments).await,
            Tool::Write(arguments) => self.write(arguments).await,
        };
        Ok(Outcome { output: output?, ..Outcome::default() })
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

fn mendable(error: RunError) -> Result<Outcome> {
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
