//! Takes one run from the queue to its end.

use std::sync::Arc;

use choir_api::{AuthorKind, Check, Driver, Event, ExecRequest, Run, RunStatus, format};
use choir_base::now_ms;
use choir_daemon_rpc::{Rescan, SandboxError, calls};
use choir_models::ModelClient;
use choir_threads::Entry;
use choir_workspaces::{Workspace, WorkspaceError};
use futures::future::maybe_done;
use tracing::Instrument;

use crate::tools::{Tool, Toolbox};
use crate::verifying::VerificationPlan;
use crate::{Budget, Control, Result, RunError, Runs};

pub enum Work {
    Command(ExecRequest),
    Prompt(Box<ModelClient>),
    External(Box<crate::external::ExternalAgent>),
    Verify,
    Environment {
        declaration: Box<choir_api::Declaration>,
        rebuild: bool,
    },
    Mcp(
        tokio::sync::Mutex<tokio::sync::mpsc::Receiver<crate::mcp_sessions::ClientCall>>,
        Arc<crate::tools::ReadSet>,
    ),
}

pub struct Job {
    pub runs: Arc<Runs>,
    pub workspace: Arc<Workspace>,
    pub control: Arc<Control>,
    pub run: Run,
    pub work: Work,
    pub budget: Budget,
    pub draft: Option<choir_api::Draft>,
}

impl Job {
    pub async fn spawn(mut self) {
        // Joins the queue before the request is answered, so runs start in the order asked for.
        let mut place = Box::pin(maybe_done(self.control.queue.clone().lock_owned()));
        let _ = futures::poll!(&mut place);
        let (id, workspace) = (&self.run.id, &self.workspace.info.id);
        let span = tracing::info_span!(parent: None, "run", %id, %workspace);
        span.follows_from(tracing::Span::current());
        let drive = async move {
            let _ended = self.control.ended.clone().drop_guard();
            let (seats, needs_seat) = (self.control.seats.clone(), self.run.driver.takes_prompts());
            let wait = async {
                (&mut place).await;
                for earlier in &self.control.after {
                    earlier.cancelled().await;
                }
                seats.acquire_many(needs_seat.into()).await
            };
            let outcome = match self.control.stop.run_until_cancelled(wait).await {
                Some(_seat) => self.work().await,
                None => Err(RunError::Stopped),
            };
            if let (Work::Mcp(arrivals, _), Err(error)) = (&self.work, &outcome) {
                crate::mcp_sessions::turn_away(&mut *arrivals.lock().await, error);
            }
            let (status, error) = self.verdict(outcome);
            // Nobody else would ever end it, so it waits for the database to come back.
            while let Err(failure @ RunError::Store(_)) =
                self.runs.end(&self.control.owner, self.run.clone(), status, error.clone()).await
            {
                tracing::error!(run = %self.run.id, "the end of a run is not recorded yet: {failure}");
                tokio::time::sleep(std::time::Duration::from_secs(5)).await;
            }
            self.runs.unfinished.lock().remove(&self.run.id);
        };
        tokio::spawn(drive.instrument(span));
    }

    fn verdict(&self, outcome: Result<()>) -> (RunStatus, Option<String>) {
        let interrupted = |why: RunError| (RunStatus::Interrupted, Some(why.to_string()));
        match (outcome, self.control.stopped_as.get()) {
            (Ok(()), _) => (RunStatus::Succeeded, None),
            (Err(_), Some(RunStatus::Cancelled)) => (RunStatus::Cancelled, None),
            (Err(_), Some(_)) => interrupted(RunError::ServerStopped),
            (Err(RunError::Workspace(WorkspaceError::Sandbox(SandboxError::Lost))), _) => {
                interrupted(RunError::SandboxStopped)
            }
            (Err(error), _) => (RunStatus::Failed, Some(error.to_string())),
        }
    }

    async fn work(&mut self) -> Result<()> {
        if self.run.driver == Driver::Brain {
            // From the moment that it shows as running, it can be steered.
            self.control.inbox.open();
        }
        (self.run.status, self.run.started_at) = (RunStatus::Running, Some(now_ms()));
        self.runs.save(&self.control.owner, &self.run).await?;
        self.work_in_environment().await
    }

    /// `calls` have been recorded before.
    pub(crate) async fn work_in_sandbox(&mut self, calls: u32) -> Result<()> {
        if self.workspace.is_unfilled_copy().await? {
            let source = self.runs.services.workspaces.source_of(&self.workspace).await?;
            let filled = self.control.stop.run_until_cancelled(self.workspace.fill_from(&source));
            filled.await.ok_or(RunError::Stopped)??;
        }
        let sandbox = self.workspace.sandbox().await?;
        // A replay starts from the newest checkpoint, even if the first turns only read.
        self.workspace.checkpointer.checkpoint_quietly(&sandbox.client(), Rescan::Never).await;
        let (run, stop) = (self.run.clone(), self.control.stop.child_token());
        let mut tools = Toolbox::new(
            self.workspace.clone(),
            sandbox.client(),
            self.runs.clone(),
            run,
            self.budget.cost_usd,
            self.draft.take(),
            stop,
        );
        tools.number_calls_after(calls);
        match &self.work {
            Work::Mcp(_, read_set) => tools.read_set = read_set.clone(),
            Work::Prompt(model) => {
                model.discover().await;
                tools.fit_to_window(model.window());
            }
            Work::External(_) => tools.lease.use_model(self.run.model_id.clone()),
            Work::Command(_) | Work::Verify | Work::Environment { .. } => {}
        }
        tools
            .emit(Event::RunConfined {
                run_id: self.run.id.clone(),
                confinement: self.workspace.egress.confinement(),
            })
            .await?;

        let plan =
            VerificationPlan::before(self.runs.clone(), self.workspace.clone(), self.run.clone())
                .await?;
        let outcome = self.within_time(self.attempt(&tools, &plan)).await;
        tools.finish().await;
        if self.control.stop.is_cancelled() {
            let _ = sandbox.call(calls::EndJob(self.run.id.to_string())).await;
        }
        let checkpointed = tools.end_turn().await;
        if !sandbox.is_running() {
            return Err(SandboxError::Lost.into());
        }
        let checks = outcome?;
        checkpointed?;
        let Some(failures) = Check::failures(&checks) else {
            if !checks.is_empty() {
                self.runs.prove_unasked(&self.workspace, &self.run).await;
            }
            return Ok(());
        };
        let (upshot, is_undone) = plan.settle().await?;
        self.run.undone_at = is_undone.then(now_ms);
        Err(RunError::Unverified(format!("{failures} {upshot}")))
    }

    async fn within_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        if let Ok(outcome) = tokio::time::timeout(self.budget.time, &mut work).await {
            return outcome;
        }
        self.control.stop.cancel();
        work.await.or(Err(RunError::OutOfTime(format::span(self.budget.time.as_secs()))))
    }

    /// Does the work, and returns what the verifiers found at the last.
    async fn attempt(&self, tools: &Toolbox, plan: &VerificationPlan) -> Result<Vec<Check>> {
        if self.run.driver != Driver::Environment {
            self.await_environment(tools).await?;
        }
        match &self.work {
            Work::Environment { declaration, .. } => {
                return self.set_up(tools, declaration).await.map(|()| Vec::new());
            }
            Work::Prompt(model) => return self.run_agent(tools, model, plan).await,
            Work::External(agent) => {
                self.workspace.environment.sync_home().await;
                let outcome = self.run_external(tools, agent, plan).await;
                self.workspace.environment.sync_home().await;
                return outcome;
            }
            Work::Command(command) => self.run_command(tools, command).await?,
            Work::Mcp(arrivals, _) => self.serve_visits(tools, &mut *arrivals.lock().await).await?,
            Work::Verify => {}
        }
        plan.verify(tools, false).await
    }

    async fn run_command(&self, tools: &Toolbox, command: &ExecRequest) -> Result<()> {
        tools.name_turn(AuthorKind::User, None, self.run.title()).await?;
        let outcome = tools.run(Ok(Tool::Execute(command.clone())), Event::EXECUTE_TOOL).await?;
        outcome.failure.map_or(Ok(()), |failure| Err(RunError::Failed(failure)))
    }

    /// Adds to the thread's stored conversation, all or none.
    pub(crate) async fn append(&self, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut tx = self.runs.services.store.write_for(&self.control.owner).await?;
        for entry in entries {
            tx.append_thread_entry(&self.run.id, entry).await?;
        }
        Ok(tx.commit().await?)
    }
}
