//! The run that builds and applies an environment, and what any run does to have one ready.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{
    ApplyEnvironment, AuthorKind, Declaration, Event, NewRun, Run, ServiceStatus, User,
};
use choir_environments::RootLease;
use choir_workspaces::{BuildEvent, Workspace};
use tokio::sync::mpsc;

use crate::driver::{Job, Work};
use crate::output::{Output, ends_of};
use crate::tools::Toolbox;
use crate::{Result, RunError, Runs};

const OUTPUT_EVERY: Duration = Duration::from_millis(150);
const SERVICE_LOG_BYTES: usize = 2000;
const OLD_ONE_STAYS: &str = "The workspace keeps the environment that it had.";

impl Runs {
    /// The run applies the declaration as it is now, whatever the file says by its turn.
    pub async fn apply_environment(
        self: &Arc<Self>,
        user: &User,
        workspace: Arc<Workspace>,
        request: ApplyEnvironment,
    ) -> Result<Run> {
        let declaration = workspace.environment.to_apply(request.digest.as_deref()).await?;
        let title = match (declaration.source.as_str(), request.rebuild) {
            ("", _) => "Remove the environment",
            (_, true) => "Rebuild the environment",
            (_, false) => "Apply the environment",
        };
        let work = Work::Environment {
            declaration: Box::new(declaration.clone()),
            rebuild: request.rebuild,
        };
        let run = self
            .enqueue(user, workspace.clone(), None, NewRun::default(), (work, title.into()))
            .await?;
        workspace.environment.note_build(run.id.clone(), &declaration).await?;
        Ok(run)
    }
}

impl Job {
    /// Does the run's work, in the environment that it is to have.
    pub(crate) async fn work_in_environment(&mut self) -> Result<()> {
        let (workspace, mut calls) = (self.workspace.clone(), 0);
        let Work::Environment { declaration, rebuild } = &self.work else {
            let in_effect = workspace.environment.in_effect();
            if let Some(declaration) =
                in_effect.declaration.as_ref().filter(|_| in_effect.lacks_root())
            {
                let _built = self.build_root(declaration, false, &mut calls).await?;
                workspace.environment.take_up_root().await?;
            }
            return self.work_in_sandbox(calls).await;
        };
        let (declaration, rebuild) = (Declaration::clone(declaration), *rebuild);
        let tried = async {
            for text in &declaration.unsupported {
                self.notify(format!("{}: {text}", declaration.source)).await?;
            }
            let root = self.build_root(&declaration, rebuild, &mut calls).await?;
            if let Some(root) = root.as_ref().filter(|_| calls == 0) {
                self.notify(format!(
                    "It was built before, and takes {}.",
                    choir_api::format::bytes(root.built.bytes)
                ))
                .await?;
            }
            if root.as_ref().is_some_and(|root| !root.built.has_git) {
                self.notify("This image has no git. To have it, add `git` to `packages`.".into())
                    .await?;
            }
            // A start command waits for the set-up.
            let mut first = declaration.clone();
            first.services.retain(|service| !service.once || declaration.setup.is_none());
            let outcome = match workspace.environment.try_out(first, root.as_ref()).await {
                Ok(()) => self.work_in_sandbox(calls).await,
                Err(error) => Err(error.into()),
            };
            let ended = workspace.environment.end_trial(outcome.is_ok()).await;
            outcome.and(ended.map_err(Into::into))
        };
        match tried.await {
            Err(RunError::Stopped) => Err(RunError::Stopped),
            tried => tried.map_err(|error| RunError::Failed(format!("{error} {OLD_ONE_STAYS}"))),
        }
    }

    /// The services come first, since a set-up may fill a database, and again after it, since they may
    /// need what it installs.
    pub(crate) async fn set_up(&self, tools: &Toolbox, declaration: &Declaration) -> Result<()> {
        if let Some(line) = &declaration.setup {
            self.unready_services(tools).await?;
            self.run_setup(tools, line).await?;
            self.workspace.environment.complete_trial(&tools.sandbox, declaration).await?;
        }
        let mut problems = Vec::new();
        for service in self.unready_services(tools).await? {
            problems.push(self.explain(&service).await?);
        }
        if problems.is_empty() { Ok(()) } else { Err(RunError::Failed(problems.join(" "))) }
    }

    /// A service that is down does not stop the run, which may be the one that fixes it.
    pub(crate) async fn await_environment(&self, tools: &Toolbox) -> Result<()> {
        let mut unready = self.unready_services(tools).await?;
        if let Some(line) = self.workspace.environment.take_due_setup() {
            self.run_setup(tools, &line).await?;
            if let Some(declaration) = self.workspace.environment.in_effect().declaration {
                self.workspace.environment.complete_trial(&tools.sandbox, &declaration).await?;
            }
            unready = self.unready_services(tools).await?;
        }
        for problem in unready.iter().filter_map(ServiceStatus::problem) {
            self.notify(format!("{problem} Its log is in Environment.")).await?;
        }
        Ok(())
    }

    async fn run_setup(&self, tools: &Toolbox, line: &str) -> Result<()> {
        tools.name_turn(AuthorKind::User, None, "The environment’s set-up".into()).await?;
        let failure = tools.set_up(line).await?.failure;
        tools.end_turn().await?;
        failure.map_or(Ok(()), |failure| {
            Err(RunError::Failed(format!("The set-up failed. {failure}")))
        })
    }

    async fn unready_services(&self, tools: &Toolbox) -> Result<Vec<ServiceStatus>> {
        let waiting = self.workspace.environment.await_services(&tools.sandbox);
        Ok(tools.stop.run_until_cancelled(waiting).await.ok_or(RunError::Stopped)??)
    }

    /// With the end of its log, which goes with the environment that failed.
    async fn explain(&self, service: &ServiceStatus) -> Result<String> {
        let log = self.workspace.environment.service_log(&service.name).await.unwrap_or_default();
        let problem = service.problem().unwrap_or_default();
        Ok(match log.is_empty() {
            true => problem,
            false => format!("{problem} It printed:\n{}\n", ends_of(&log, SERVICE_LOG_BYTES)),
        })
    }

    async fn notify(&self, text: String) -> Result<()> {
        Ok(self.workspace.emit(Event::RunNotice { run_id: self.run.id.clone(), text }).await?)
    }

    /// Each step is a call in the run's transcript.
    async fn build_root(
        &self,
        declaration: &Declaration,
        anew: bool,
        calls: &mut u32,
    ) -> Result<Option<RootLease>> {
        let _at_work = self.workspace.egress.lease_to_run(self.run.id.clone(), 0.0);
        let (events, received) = mpsc::channel(16);
        let building = self.control.stop.run_until_cancelled(self.workspace.environment.build(
            declaration,
            anew,
            events,
        ));
        let (built, recorded) = tokio::join!(building, self.record_build(received, calls));
        recorded?;
        Ok(built.ok_or(RunError::Stopped)??)
    }

    async fn record_build(
        &self,
        mut events: mpsc::Receiver<BuildEvent>,
        call: &mut u32,
    ) -> Result<()> {
        let (run_id, mut output) = (|| self.run.id.clone(), Output::for_transcript());
        let mut tick = tokio::time::interval(OUTPUT_EVERY);
        tick.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let (text, event) = tokio::select! {
                _ = tick.tick() => (output.take_new(), None),
                event = events.recv() => match event {
                    None => return Ok(()),
                    Some(BuildEvent::Output(chunk)) => {
                        output.push(&chunk);
                        continue;
                    }
                    Some(BuildEvent::StepStarted(subject)) => {
                        *call += 1;
                        let tool = Event::BUILD_TOOL.into();
                        (String::new(), Some(Event::ToolStarted { run_id: run_id(), call: *call, tool, subject }))
                    }
                    Some(BuildEvent::StepEnded(code)) => (
                        std::mem::replace(&mut output, Output::for_transcript()).take_rest(),
                        Some(Event::ToolFinished { run_id: run_id(), call: *call, failed: code != 0, exit_code: None }),
                    ),
                },
            };
            let printed = (!text.is_empty()).then(|| Event::ToolOutput {
                run_id: run_id(),
                call: *call,
                text,
            });
            for event in printed.into_iter().chain(event) {
                self.workspace.emit(event).await?;
            }
        }
    }
}
