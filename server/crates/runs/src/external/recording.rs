//! What each event of an agent's means for its run: turns, calls, approvals and notices.

use choir_agents::{AgentEvent, Call, CallResult, Message};
use choir_api::{Event, format, plural};
use serde_json::Value;

use super::AgentDriver;
use crate::{Result, RunError};

/// An agent that is no agent could otherwise fill the event log.
const CALLS_A_TURN: u32 = 500;

impl AgentDriver<'_> {
    pub(super) async fn record(&mut self, event: AgentEvent) -> Result<()> {
        match event {
            AgentEvent::Opened { session, resumed } => self.opened(session, resumed).await?,
            AgentEvent::Turn => self.next_turn().await?,
            AgentEvent::Text(text) => self.reporter.text(text),
            AgentEvent::Thinking(text) => self.reporter.thinking(text),
            AgentEvent::Calls(call) => _ = self.number_of(&call).await?,
            AgentEvent::Asks(call, question) => self.judge(&call, &question).await?,
            AgentEvent::Printed { id, text } => {
                self.open_calls.get(&id).inspect(|number| self.reporter.output(**number, &text));
            }
            AgentEvent::Returned(result) => self.returned(result).await?,
            AgentEvent::Plan(plan) => self.reporter.plan(plan),
            AgentEvent::Commands(commands) => {
                self.reporter.status.commands = Some(self.commands.insert(commands).clone());
            }
            AgentEvent::Mode(name) => self.reporter.status.mode = Some(name),
            AgentEvent::Context(context) => self.reporter.status.context = Some(context),
            AgentEvent::Credentials { label, is_sign_in } => {
                if let Some(notice) = self.agent.credentials_notice(self.found, &label, is_sign_in)
                    && !std::mem::replace(&mut self.conversation.told_credentials, true)
                {
                    self.reporter.notice(&notice).await?;
                }
            }
            AgentEvent::Retrying { reason, wait } => self.reporter.retrying(&reason, wait).await?,
            AgentEvent::Compacted(summary) => self.reporter.compacted(&summary).await?,
            AgentEvent::Notice(text) => {
                self.reporter.notice(&format!("{}: {text}", self.agent.title())).await?;
            }
            AgentEvent::Progress | AgentEvent::Junk(_) | AgentEvent::Done(_) => {}
        }
        Ok(())
    }

    async fn opened(&mut self, session: String, resumed: bool) -> Result<()> {
        self.is_open = true;
        if self.conversation.opened(session, resumed) {
            let notice = format!(
                "{} has no session to resume here, so it starts a new one with a recap.",
                self.agent.title()
            );
            self.reporter.notice(&notice).await?;
        }
        self.remember_session().await
    }

    async fn next_turn(&mut self) -> Result<()> {
        let (run, budget) = (&self.job.run, &self.job.budget);
        self.reporter.flush().await?;
        if self.conversation.turn >= budget.turns {
            return Err(RunError::OverBudget(plural(budget.turns as usize, "turn")));
        } else if self.tools.lease.is_spent() {
            return Err(RunError::OverBudget(format::dollars(budget.cost_usd)));
        }
        let (turn, model) = (self.conversation.turn + 1, self.agent.model_name(self.found));
        (self.conversation.turn, self.calls, self.questions) = (turn, 0, 0);
        self.reporter.next_turn();
        self.tools.roll_turn(turn, format!("Turn {turn}: {}", run.title())).await?;
        self.tools.emit(Event::TurnStarted { run_id: run.id.clone(), turn, model }).await
    }

    async fn number_of(&mut self, call: &Call) -> Result<u32> {
        if let Some(number) = self.open_calls.get(&call.id) {
            return Ok(*number);
        }
        self.calls += 1;
        self.check_count(self.calls)?;
        self.reporter.flush().await?;
        let number = self.tools.external_calls(call).await?;
        self.open_calls.insert(call.id.clone(), number);
        Ok(number)
    }

    async fn judge(&mut self, call: &Call, question: &Value) -> Result<()> {
        self.questions += 1;
        self.check_count(self.questions)?;
        self.reporter.flush().await?;
        let number = self.number_of(call).await?;
        let ruling = self.tools.judge_external(call, number).await?;
        if ruling.as_ref().is_ok_and(|clearance| clearance.pushes) {
            // Its commands cannot be told apart.
            let job = format!("{}/agent", self.job.run.id);
            self.pushing.insert(number, self.job.workspace.egress.permit_pushes(job));
        }
        let refusal = ruling.err();
        self.session.answer(question, refusal.as_deref());
        if let Some(refusal) = refusal.filter(|_| !self.session.hears_refusals())
            && self.has_persons_reason(&refusal).await?
        {
            self.session.steer(Message::new(refusal));
        }
        Ok(())
    }

    /// A steer interrupts the agent, which a bare refusal is not worth.
    async fn has_persons_reason(&mut self, refusal: &str) -> Result<bool> {
        let approvals = self.job.runs.transcript(&self.job.run).await?.approvals;
        let mut reasons = approvals.iter().filter_map(|approval| approval.refusal.as_deref());
        Ok(reasons.any(|reason| refusal.contains(reason)))
    }

    async fn returned(&mut self, result: CallResult) -> Result<()> {
        let Some(number) = self.open_calls.remove(&result.id) else { return Ok(()) };
        self.pushing.remove(&number);
        self.reporter.flush().await?;
        self.reporter.end_output(number).await?;
        self.tools.external_returned(number, &result).await?;
        // Why the person refused a host or a push that the call needed.
        let reasons = self.tools.take_refusals();
        if !reasons.is_empty() {
            self.session.steer(Message::new(reasons.trim()));
        }
        Ok(())
    }

    fn check_count(&self, calls: u32) -> Result<()> {
        if calls > CALLS_A_TURN {
            return Err(self.failure(&format!("It made over {CALLS_A_TURN} calls in one turn.")));
        }
        Ok(())
    }
}
