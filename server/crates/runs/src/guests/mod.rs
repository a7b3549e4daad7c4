//! Agents that are not ours. They run in the workspace's sandbox, and reach their model through
//! the gate. Their events become ours, and what they ask leave for goes to the policy.

mod process;
mod roster;

use std::collections::HashMap;
use std::time::Duration;

use choir_agents::{Call, Happening, Session};
use choir_api::{AuthorKind, Check, Event, ExecRequest, format, limits, plural};
use choir_models::Picture;
use choir_workspaces::LeaveToPush;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use self::process::Process;
pub use self::roster::Guest;
use crate::driver::Job;
use crate::host::TEXT_EVERY;
use crate::tools::{Tool, Toolbox};
use crate::verifying::Standard;
use crate::{Result, RunError, attachments, memory};

/// Longer than a model's silence, and than most commands.
const SILENT_FOR: Duration = Duration::from_secs(15 * 60);
/// An agent that is no agent could otherwise fill the event log.
const CALLS_A_TURN: u32 = 500;
const TEXT_BYTES_A_TURN: usize = limits::MIB;

struct Stay<'a> {
    job: &'a Job,
    tools: &'a Toolbox,
    guest: &'a Guest,
    process: Process,
    session: Box<dyn Session>,
    turn: u32,
    /// In this turn.
    calls: u32,
    questions: u32,
    text_bytes: usize,
    untold_text: String,
    /// Our number for each call that has not returned.
    open_calls: HashMap<String, u32>,
    /// Those of them whose push the person approved.
    pushing: HashMap<u32, LeaveToPush>,
    /// What the person said while the agent could not hear.
    postponed: Vec<String>,
}

impl Job {
    pub(crate) async fn run_guest(
        &self,
        tools: &Toolbox,
        guest: &Guest,
        standard: &Standard,
    ) -> Result<Vec<Check>> {
        let label = format!("Installing {}: {}", guest.title(), self.run.title());
        tools.name_turn(AuthorKind::Agent, None, label).await?;
        self.install(tools, guest).await?;
        let prompt = attachments::prompt_of(&self.run);
        let (opening, pictures) =
            memory::opening(&self.runs, &self.workspace, &self.run, &prompt).await?;
        let (mut conversation, mut turn, mut failures) = (opening.clone(), 0, 0);
        loop {
            turn = self
                .host(tools, guest, memory::as_one_prompt(conversation), &pictures, turn)
                .await?;
            let checks = standard.verify(tools, failures > 0).await?;
            if Check::failures(&checks).is_none() || failures >= standard.retries() {
                return Ok(checks);
            }
            failures += 1;
            self.runs.save(&self.control.owner, &self.run).await?;
            conversation = memory::going_on(&self.runs, &self.run, &opening, memory::MEND).await?;
        }
    }

    /// One life of its process, which is over before the verifiers begin. Returns its last turn.
    async fn host(
        &self,
        tools: &Toolbox,
        guest: &Guest,
        prompt: String,
        pictures: &[Picture],
        turn: u32,
    ) -> Result<u32> {
        let label = format!("Starting {}: {}", guest.title(), self.run.title());
        tools.name_turn(AuthorKind::Agent, None, label).await?;
        // It can write at any time, so a turn is open for as long as it runs.
        tools.begin_turn().await?;
        let job = format!("{}/agent", self.run.id);
        let (process, input, output, folder) =
            Process::start(&tools.sandbox, guest, job, self.budget.time).await?;
        let mut stay = Stay {
            job: self,
            tools,
            guest,
            process,
            session: guest.session(input, output, folder),
            turn,
            calls: 0,
            questions: 0,
            text_bytes: 0,
            untold_text: String::new(),
            open_calls: HashMap::new(),
            pushing: HashMap::new(),
            postponed: Vec::new(),
        };
        let outcome = stay.work(prompt, pictures).await;
        stay.process.end(&tools.sandbox).await;

        outcome.map(|()| stay.turn)
    }

    async fn install(&self, tools: &Toolbox, guest: &Guest) -> Result<()> {
        let Some(line) = guest.missing(&tools.sandbox).await? else { return Ok(()) };
        let command = ExecRequest {
            timeout_ms: Some(limits::EXEC_MAX_TIMEOUT_MS),
            ..ExecRequest::shell(&line)
        };
        let outcome = tools.run(Ok(Tool::Execute(command)), Event::EXECUTE_TOOL).await?;
        let advice = match outcome.output.contains("EBADENGINE") {
            true => "It needs a newer Node. Start the server with one first on its PATH.",
            false => "It comes from npm, which this workspace must be allowed to reach.",
        };
        outcome.failure.map_or(Ok(()), |why| {
            Err(RunError::Failed(format!(
                "{} could not be installed. {why} {advice}",
                guest.title()
            )))
        })
    }
}

impl Stay<'_> {
    async fn work(&mut self, mut prompt: String, pictures: &[Picture]) -> Result<()> {
        let inbox = &self.job.control.inbox;
        let image = |one: &Picture| json!({"type": "image", "mimeType": one.media_type, "data": one.base64});
        let mut images = pictures.iter().map(image).collect();
        loop {
            inbox.open();
            self.session.prompt(&prompt, std::mem::take(&mut images));
            let done = self.follow().await;
            self.tell_text().await?;
            done?;
            self.postponed.extend(inbox.close_if_empty());
            if self.postponed.is_empty() {
                return Ok(());
            }
            prompt = std::mem::take(&mut self.postponed).join("\n\n");
        }
    }

    /// Until the prompt is done.
    async fn follow(&mut self) -> Result<()> {
        let (mut heard_at, mut told_at) = (Instant::now(), Instant::now());
        loop {
            let happening = tokio::select! {
                biased;
                () = self.tools.stop.cancelled() => return Err(RunError::Stopped),
                () = sleep_until(told_at + TEXT_EVERY), if !self.untold_text.is_empty() => {
                    told_at = Instant::now();
                    self.tell_text().await?;
                    continue;
                }
                notes = self.job.control.inbox.next() => {
                    let session = &mut self.session;
                    self.postponed.extend(notes.into_iter().filter(|note| !session.steer(note)));
                    continue;
                }
                happening = self.session.next() => happening,
                () = sleep_until(heard_at + SILENT_FOR) => return Err(self.failure(&format!("It said nothing for {}.", format::span(SILENT_FOR.as_secs())))),
            };
            match happening {
                None => return Err(self.failure(&self.process.ending())),
                Some(Happening::Done(outcome)) => return outcome.map_err(|why| self.failure(&why)),
                Some(Happening::Junk(line)) => self.process.note(line.as_bytes()),
                Some(Happening::Progress) => heard_at = Instant::now(),
                Some(happening) => {
                    self.take(happening).await?;
                    heard_at = Instant::now();
                }
            }
        }
    }

    async fn take(&mut self, happening: Happening) -> Result<()> {
        if let Happening::Text(text) = happening {
            self.text_bytes += text.len();
            self.untold_text.extend((self.text_bytes <= TEXT_BYTES_A_TURN).then_some(text));
            return Ok(());
        }
        self.tell_text().await?;
        match happening {
            Happening::Turn => self.next_turn().await?,
            Happening::Calls(call) => _ = self.number_of(&call).await?,
            Happening::Asks(call, question) => {
                self.questions += 1;
                self.check_count(self.questions)?;
                let number = self.number_of(&call).await?;
                let ruling = self.tools.judge_guest(&call, number).await?;
                if ruling.as_ref().is_ok_and(|clearance| clearance.pushes) {
                    self.pushing.insert(number, self.tools.presence.allow_pushes());
                }
                self.session.answer(&question, ruling.err().as_deref());
            }
            Happening::Returned { id, output, failed } => {
                if let Some(number) = self.open_calls.remove(&id) {
                    self.pushing.remove(&number);

                    self.tools.guest_returned(number, &output, failed).await?;
                }
            }
            Happening::Text(_) | Happening::Progress | Happening::Junk(_) | Happening::Done(_) => {}
        }
        Ok(())
    }

    async fn next_turn(&mut self) -> Result<()> {
        let Job { run, budget, .. } = self.job;
        if self.turn >= budget.turns {
            return Err(RunError::OverBudget(plural(budget.turns as usize, "turn")));
        } else if self.tools.presence.is_spent() {
            return Err(RunError::OverBudget(format::dollars(budget.cost_usd)));
        }
        (self.turn, self.calls, self.questions, self.text_bytes) = (self.turn + 1, 0, 0, 0);
        self.tools.roll_turn(self.turn, format!("Turn {}: {}", self.turn, run.title())).await?;
        self.tools
            .emit(Event::TurnStarted {
                run_id: run.id.clone(),
                turn: self.turn,
                model: self.guest.model_name(),
            })
            .await
    }

    async fn number_of(&mut self, call: &Call) -> Result<u32> {
        if let Some(number) = self.open_calls.get(&call.id) {
            return Ok(*number);
        }
        self.calls += 1;
        self.check_count(self.calls)?;
        let number = self.tools.guest_calls(call).await?;
        self.open_calls.insert(call.id.clone(), number);
        Ok(number)
    }

    fn check_count(&self, calls: u32) -> Result<()> {
        if calls > CALLS_A_TURN {
            return Err(self.failure(&format!("It made over {CALLS_A_TURN} calls in one turn.")));
        }
        Ok(())
    }

    async fn tell_text(&mut self) -> Result<()> {
        match std::mem::take(&mut self.untold_text) {
            text if text.is_empty() => Ok(()),
            text => {
                self.tools.emit(Event::ModelText { run_id: self.job.run.id.clone(), text }).await
            }
        }
    }

    fn failure(&self, why: &str) -> RunError {
        let last_words = Some(self.process.last_words())
            .filter(|words| !words.is_empty())
            .map(|words| format!("\nIts last output:\n{words}"));
        RunError::Failed(format!(
            "{} did not finish. {}{}",
            self.guest.title(),
            crate::output::ends_of(why, 2000),
            last_words.unwrap_or_default()
        ))
    }
}
