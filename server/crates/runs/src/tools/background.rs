//! Commands in the background, and the `job` tool. The daemon holds them, so they outlast the run.

use std::time::Duration;

use choir_api::{ExecRequest, headline, limits};
use choir_daemon_rpc::{BackgroundJob, calls};
use tokio::time::{Instant, sleep};

use super::catalog::Job;
use super::{Outcome, Toolbox, off_thread};
use crate::output::Output;
use crate::{Result, RunError};

/// Long enough to see a command fail as it starts.
const FIRST_WAIT: Duration = Duration::from_millis(1500);
const LOOK_EVERY: Duration = Duration::from_millis(100);

fn state_of(exit_code: Option<i32>) -> String {
    exit_code.map_or("is running".into(), |code| format!("exited with status {code}"))
}

impl Toolbox {
    pub(super) async fn start_in_background(
        &self,
        request: &ExecRequest,
        call: u32,
    ) -> Result<Outcome> {
        let mut spec = self.spec_of(request, call)?;
        spec.timeout_ms = request.timeout_ms.unwrap_or(u64::MAX);
        let start = calls::StartBackground { spec, name: headline(&request.display_line()) };
        let id = self.sandbox.call(start).await?;
        self.follow(id, FIRST_WAIT, false).await
    }

    pub(super) async fn job(&self, job: Job) -> Result<Outcome> {
        if let Some(id) = job.id {
            let wait = Duration::from_millis(job.wait_ms.min(limits::EXEC_MAX_TIMEOUT_MS));
            return self.follow(id, wait, job.stop).await;
        }
        let jobs: Vec<BackgroundJob> = self.sandbox.call(calls::ListBackground).await?;
        let line = |job: &BackgroundJob| {
            format!("Job {} {}: {}", job.id, state_of(job.exit_code), job.command)
        };
        let lines: Vec<String> = jobs.iter().map(line).collect();
        Ok(if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") }.into())
    }

    async fn follow(&self, id: u32, wait: Duration, stops: bool) -> Result<Outcome> {
        let (until, mut output) = (Instant::now() + wait, Output::for_model());
        let exit_code = loop {
            let new = self.sandbox.call(calls::ReadBackground { id, stop_first: stops }).await?;
            output.skip(new.dropped);
            output.push(&new.output);
            if new.exit_code.is_some() || Instant::now() >= until {
                break new.exit_code;
            }
            self.stop.run_until_cancelled(sleep(LOOK_EVERY)).await.ok_or(RunError::Stopped)?;
        };
        let shown = off_thread(move || output.on_screen()).await?;
        let state = if stops { "is stopped".into() } else { state_of(exit_code) };
        let text =
            format!("{}\n[Job {id} {state}.]", shown.trim_end()).trim_start_matches('\n').into();
        Ok(match exit_code {
            Some(code) if code != 0 && !stops => {
                Outcome::log(shown, Some(format!("Job {id} {state}.")), exit_code)
            }
            _ => Outcome::log(text, None, exit_code.filter(|_| !stops)),
        })
    }
}
