//! The `execute` tool, whose output streams into the transcript.

use std::sync::atomic::Ordering;
use std::time::Duration;

use choir_api::{Event, ExecRequest, limits};
use choir_daemon_rpc::{ExecEvent, ExecSpec};
use choir_workspaces::{Execution, exec_spec};
use tokio::time::{MissedTickBehavior, interval};

use super::{Outcome, Toolbox, off_thread};
use crate::output::Output;
use crate::{Result, RunError};

const OUTPUT_EVERY: Duration = Duration::from_millis(150);

impl Toolbox {
    /// A part of the run's, so that Cancel ends it.
    pub(super) fn job_of(&self, call: u32) -> String {
        format!("{}/{call}", self.run.id)
    }

    pub(super) fn spec_of(&self, request: &ExecRequest, call: u32) -> Result<ExecSpec> {
        Ok(ExecSpec {
            merge_output: true,
            by_agent: self.run.driver.is_agent(),
            ..exec_spec(request, self.job_of(call))?
        })
    }

    /// A person has applied this line, so the policy is not asked. It may not push, and stops at the
    /// first of its commands that fails.
    pub async fn set_up(&self, line: &str) -> Result<Outcome> {
        let (run_id, call) =
            (|| self.run.id.clone(), self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        let (tool, subject) = (Event::EXECUTE_TOOL.into(), line.trim().into());
        self.emit(Event::ToolStarted { run_id: run_id(), call, tool, subject }).await?;
        self.begin_turn().await?;
        let timeout_ms = Some(limits::EXEC_MAX_TIMEOUT_MS);
        let request = ExecRequest { timeout_ms, ..ExecRequest::shell(&format!("set -e; {line}")) };
        let outcome = self.execute(&request, call).await?;
        let (failed, exit_code) = (outcome.failure.is_some(), outcome.exit_code);
        self.emit(Event::ToolFinished { run_id: run_id(), call, failed, exit_code }).await?;
        Ok(outcome)
    }

    pub(super) async fn execute(&self, request: &ExecRequest, call: u32) -> Result<Outcome> {
        let spec = self.spec_of(request, call)?;
        let allowed = Duration::from_millis(spec.timeout_ms);
        self.begin_watching().await;
        let mut execution = Execution::start(&self.sandbox, spec).await?;
        let (mut output, mut whole) = (Output::for_transcript(), Output::for_model());
        let mut tick = interval(OUTPUT_EVERY);
        // Not at once, or the first report would cut a short command's reads in two.
        tick.reset();
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let ended = loop {
            tokio::select! {
                event = execution.next() => match event {
                    Ok(ExecEvent::Stdout(chunk) | ExecEvent::Stderr(chunk)) => {
                        output.push(&chunk);
                        whole.push(&chunk);
                    }
                    Ok(ExecEvent::Exit { code, timed_out }) => break Ok((code, timed_out)),
                    Err(error) => break Err(error.into()),
                },
                _ = tick.tick() => {
                    self.show(call, output.take_new()).await?;
                    self.report_touches().await?;
                }
                () = self.stop.cancelled() => break Err(RunError::Stopped),
            }
        };
        drop(execution);
        self.show(call, output.take_rest()).await?;
        self.report_touches().await?;
        let (exit_code, failure) = match ended? {
            (_, true) => {
                (None, Some(format!("The command was stopped at its time limit of {allowed:?}.")))
            }
            (0, _) => (Some(0), None),
            (code, _) => (Some(code), Some(format!("The command exited with status {code}."))),
        };
        Ok(Outcome::log(off_thread(move || whole.on_screen()).await?, failure, exit_code))
    }
}
