//! Takes one run from the queue to its end.

use std::sync::Arc;

use choir_api::{AuthorKind, Event, ExecRequest, Run, RunStatus, format};
use choir_daemon::protocol::{Request, Rescan};
use choir_models::ModelClient;
use choir_sandbox::{Launched, Role, SandboxError};
use choir_store::{new_id, now_ms};
use choir_workspaces::{Workspace, WorkspaceError};
use futures::future::maybe_done;

use crate::broker::{self, BrokerError};
use crate::host::AgentHost;
use crate::tools::{Tool, Toolbox};
use crate::{Budget, Control, Result, RunError, Runs, memory};

pub enum Work {
    Command(ExecRequest),
    Prompt(Box<ModelClient>),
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
        tokio::spawn(async move {
            let _ended = self.control.ended.clone().drop_guard();
            let outcome = match self.control.stop.run_until_cancelled(&mut place).await {
                Some(()) => self.work().await,
                None => Err(RunError::Stopped),
            };
            let (status, error) = self.verdict(outcome);
            if let Err(error) =
                self.runs.end(&self.control.owner, self.run.clone(), status, error).await
            {
                tracing::error!(run = %self.run.id, "the end of a run was not recorded: {error}");
            }
            self.runs.unfinished.lock().remove(&self.run.id);
        });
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
        (self.run.status, self.run.started_at) = (RunStatus::Running, Some(now_ms()));
        self.runs.save(&self.control.owner, &self.run).await?;
        let sandbox = self.workspace.sandbox().await?;
        // A replay starts from the newest checkpoint, even if the first turns only read.
        self.workspace.checkpoint_quietly(&sandbox, Rescan::Never).await;
        let (run, stop) = (self.run.clone(), self.control.stop.child_token());
        let tools = Toolbox::new(
            self.workspace.clone(),
            sandbox.clone(),
            self.runs.clone(),
            run,
            self.budget.cost_usd,
            self.draft.take(),
            stop,
        );
        tools
            .emit(Event::RunConfined {
                run_id: self.run.id.clone(),
                confinement: self.workspace.confinement(),
            })
            .await?;

        let mut work = std::pin::pin!(async {
            match &self.work {
                Work::Command(command) => self.run_command(&tools, command).await,
                Work::Prompt(model) => self.run_brain(&tools, model, self.budget).await,
            }
        });
        let outcome = match tokio::time::timeout(self.budget.time, &mut work).await {
            Ok(outcome) => outcome,
            Err(_) => {
                self.control.stop.cancel();
                work.await.or(Err(RunError::OutOfTime(format::span(self.budget.time.as_secs()))))
            }
        };
        if self.control.stop.is_cancelled() {
            let _ = sandbox.call::<()>(Request::EndJob(self.run.id.to_string())).await;
        }
        let checkpointed = tools.end_turn().await;
        if sandbox.is_running() {
            outcome.and(checkpointed)
        } else {
            Err(SandboxError::Lost.into())
        }
    }

    async fn run_command(&self, tools: &Toolbox, command: &ExecRequest) -> Result<()> {
        tools.name_turn(AuthorKind::User, None, self.run.title()).await?;
        let outcome = tools.run(Ok(Tool::Execute(command.clone())), Event::EXECUTE_TOOL).await?;
        outcome.failure.map_or(Ok(()), |failure| Err(RunError::Failed(failure)))
    }

    async fn run_brain(&self, tools: &Toolbox, model: &ModelClient, budget: Budget) -> Result<()> {
        let prompt = tools
            .sketch
            .as_ref()
            .map_or(self.run.input.clone(), |sketch| sketch.briefing(&self.run.input));
        let messages = memory::opening(&self.runs, &self.control.owner, &self.run, &prompt).await?;
        let host = AgentHost::new(tools, model, budget, &self.run, messages);
        let token: String = new_id();
        let role = Role::Brain { token: token.clone() };
        let Launched { pipe, process } = self.runs.services.provider.launch(role).await?;
        match broker::serve(pipe, &token, &tools.stop, |call| host.answer(call)).await {
            Err(RunError::Broker(BrokerError::Closed)) => {
                let cause = process.post_mortem().await;
                Err(RunError::Failed(format!("The agent's process stopped. {cause}")))
            }
            Ok(()) => tools.propose().await,
            failure => failure,
        }
    }
}
