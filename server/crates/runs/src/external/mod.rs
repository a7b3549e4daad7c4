//! Agents that are not ours. They run in the workspace's sandbox, and reach their model through
//! the gate. Their events become ours, and what they ask leave for goes to the policy.

mod conversation;
mod driver;
mod launch;
mod probe;
mod process;
mod recording;
mod reporter;
mod roster;

use choir_agents::Message;
use choir_api::{AuthorKind, Check, Event, ExecRequest, limits};

use self::conversation::{Conversation, message_of};
use self::driver::AgentDriver;
use self::probe::Installation;
pub use self::roster::ExternalAgent;
use crate::driver::Job;
use crate::tools::{Tool, Toolbox};
use crate::verifying::{VerificationPlan, fix_prompt};
use crate::{Result, RunError};

impl Job {
    pub(crate) async fn run_external(
        &self,
        tools: &Toolbox,
        agent: &ExternalAgent,
        plan: &VerificationPlan,
    ) -> Result<Vec<Check>> {
        self.control.inbox.open();
        // Again, since a copy has a home of its own, and a queued run may have waited long.
        let found = agent.probe(&tools.sandbox).await?;
        if let Some(text) = agent.sign_in_notice(&found) {
            tools.emit(Event::RunNotice { run_id: self.run.id.clone(), text }).await?;
        }
        self.install(tools, agent, &found).await?;
        let opening = self.external_opening().await?;
        let mut conversation = Conversation::new(opening.session, opening.recap.clone());
        let (mut message, mut failures) = (message_of(&opening.prompt, &opening.pictures), 0);
        loop {
            self.prompt_external(tools, agent, &found, &mut conversation, message).await?;
            let checks = plan.verify(tools, failures > 0).await?;
            if Check::failures(&checks).is_none() || failures >= plan.retries() {
                return Ok(checks);
            }
            failures += 1;
            self.runs.save(&self.control.owner, &self.run).await?;
            let transcript = self.runs.transcript(&self.run).await?;
            conversation.recap_attempt(&opening.recap, &opening.prompt, &transcript);
            message = Message::new(fix_prompt(&checks));
        }
    }

    /// The agent's process is over when this returns, so that it cannot disturb the verifiers.
    async fn prompt_external(
        &self,
        tools: &Toolbox,
        agent: &ExternalAgent,
        found: &Installation,
        conversation: &mut Conversation,
        message: Message,
    ) -> Result<()> {
        self.control.inbox.open();
        let label = format!("Starting {}: {}", agent.title(), self.run.title());
        tools.name_turn(AuthorKind::Agent, None, label).await?;
        // It can write at any time, so a turn is open for as long as it runs.
        tools.begin_turn().await?;
        loop {
            let mut driver = AgentDriver::start(self, tools, agent, found, conversation).await?;
            let outcome = driver.work(message.clone()).await;
            let exited_unopened = driver.end().await;
            // A damaged session must not stop every follow-up.
            if !exited_unopened || conversation.session.take().is_none() {
                return outcome;
            }
        }
    }

    async fn install(
        &self,
        tools: &Toolbox,
        agent: &ExternalAgent,
        found: &Installation,
    ) -> Result<()> {
        let Some(preset) = agent.preset.filter(|_| !found.is_installed) else { return Ok(()) };
        let label = format!("Installing {}: {}", preset.title, self.run.title());
        tools.name_turn(AuthorKind::Agent, None, label).await?;
        let line = format!(
            "npm install --global --prefix ~/.local --engine-strict --no-audit --no-fund --loglevel http {}",
            preset.package
        );
        let command = ExecRequest {
            timeout_ms: Some(limits::EXEC_MAX_TIMEOUT_MS),
            ..ExecRequest::shell(&line)
        };
        let outcome = tools.run(Ok(Tool::Execute(command)), Event::EXECUTE_TOOL).await?;
        let Some(why) = outcome.failure else { return Ok(()) };
        // A package that it depends on can ask for more than it does.
        let advice = match outcome.output.contains("EBADENGINE") {
            true => format!("It needs a newer Node. {}", probe::NEWER_NODE),
            false => "It comes from npm, which this workspace must be allowed to reach.".into(),
        };
        Err(RunError::Failed(format!("{} could not be installed. {why} {advice}", preset.title)))
    }
}
