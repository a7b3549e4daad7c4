//! The server's side of the built-in agent. It answers the brain's requests, and keeps the
//! conversation and the budgets where the brain cannot change or skip them.

mod briefing;
mod compaction;
mod instructions;
mod narration;
mod news;
mod opening;
mod own_tools;
mod skills;
mod turn;

use choir_api::{Check, Tokens};
use choir_base::new_id;
use choir_models::{Message, ModelClient, ToolCall, ToolResult};
use choir_sandbox::{Launched, Role};
use choir_threads::{Entry, Log};
use parking_lot::Mutex;

pub use self::narration::TEXT_EVERY;
use crate::broker::{self, Answer, BrokerError, Call};
use crate::driver::Job;
use crate::tools::Toolbox;
use crate::verifying::{VerificationPlan, fix_prompt};
use crate::{Result, RunError};

const HELD: &str = "Not run, because the person has written. Read their message, and make the call again if it is still right.";

struct Brain {
    launched: Launched,
    /// What it must say hello with.
    token: String,
}

struct AgentHost<'a> {
    job: &'a Job,
    tools: &'a Toolbox,
    model: &'a ModelClient,
    plan: &'a VerificationPlan,
    log: tokio::sync::Mutex<Log>,
    news: tokio::sync::Mutex<news::Watch>,
    /// Turns and tokens so far.
    spent: Mutex<(u32, Tokens)>,
}

impl Job {
    /// Returns what the verifiers found at the last.
    pub(crate) async fn run_agent(
        &self,
        tools: &Toolbox,
        model: &ModelClient,
        plan: &VerificationPlan,
    ) -> Result<Vec<Check>> {
        tools.start_mcp_servers().await?;
        let (log, news, spent) = Default::default();
        let host = AgentHost { job: self, tools, model, plan, log, news, spent };
        // Its sandbox starts while the briefing is gathered.
        let brain = host.launch_brain().await;
        let has_task = host.open().await?;
        let outcome = async {
            if !has_task {
                host.compact_on_request().await?;
            }
            match has_task || !self.control.inbox.close_unless_pending() {
                true => host.work(brain?).await,
                false => Ok(Vec::new()),
            }
        };
        let outcome = outcome.await;
        let noted = host.append(vec![Entry::Seen(host.seen().await)]).await;
        outcome.and_then(|checks| noted.map(|()| checks))
    }
}

impl AgentHost<'_> {
    async fn work(&self, mut brain: Brain) -> Result<Vec<Check>> {
        let Job { runs, control, run, .. } = self.job;
        let mut failures = 0;
        loop {
            control.inbox.open();
            self.run_brain(brain).await?;
            if !control.inbox.close_unless_pending() {
                brain = self.launch_brain().await?;
                continue;
            } else if self.tools.draft.is_some() {
                return self.tools.propose().await.map(|()| Vec::new());
            }
            let checks = self.plan.verify(self.tools, failures > 0).await?;
            if Check::failures(&checks).is_none() || failures == self.plan.retries() {
                return Ok(checks);
            }
            failures += 1;
            runs.save(&control.owner, run).await?;
            self.tell(Message::user(fix_prompt(&checks))).await?;
            brain = self.launch_brain().await?;
        }
    }

    async fn launch_brain(&self) -> Result<Brain> {
        let token: String = new_id();
        let role = Role::Brain { token: token.clone() };
        Ok(Brain { launched: self.job.runs.services.provider.launch(role).await?, token })
    }

    async fn run_brain(&self, Brain { launched, token }: Brain) -> Result<()> {
        let Launched { pipe, process, .. } = launched;
        match broker::serve(pipe, &token, &self.tools.stop, |call| self.answer(call)).await {
            Err(RunError::Broker(BrokerError::Closed)) => {
                let cause = process.post_mortem().await;
                Err(RunError::Failed(format!("The agent's process stopped. {cause}")))
            }
            outcome => outcome,
        }
    }

    async fn answer(&self, call: Call) -> Result<Answer> {
        match call {
            Call::Model => self.take_turn().await,
            Call::Say(text) => self.tell(Message::user(text)).await.map(|()| Answer::Done),
            Call::Skip { call_id, why } => {
                self.refuse(self.open_call(&call_id).await?, why).await.map(|()| Answer::Done)
            }
            Call::Tool { call_id } => {
                let call = self.open_call(&call_id).await?;
                if self.job.control.inbox.is_pending() {
                    return self.refuse(call, HELD.into()).await.map(|()| Answer::Held);
                }
                let result = match self.use_own_tool(&call).await? {
                    Some(result) => result,
                    None => self.tools.call(&call).await?,
                };
                self.news.lock().await.note_call(&call);
                let failed = result.failed;
                self.tell(Message::Tool(result)).await.map(|()| Answer::Tool { failed })
            }
        }
    }

    async fn open_call(&self, id: &str) -> Result<ToolCall> {
        let open = self.log.lock().await.open_calls();
        Ok(open.into_iter().find(|call| call.id == id).ok_or(BrokerError::Garbled)?)
    }

    async fn refuse(&self, call: ToolCall, text: String) -> Result<()> {
        self.tell(Message::Tool(ToolResult {
            call_id: call.id,
            text,
            failed: true,
            pictures: Vec::new(),
        }))
        .await
    }

    async fn tell(&self, message: Message) -> Result<()> {
        self.append(vec![Entry::Message { message }]).await
    }

    /// All or none, and on disk before the model can be sent them.
    async fn append(&self, entries: Vec<Entry>) -> Result<()> {
        let mut log = self.log.lock().await;
        self.job.append(&entries).await?;
        entries.into_iter().for_each(|entry| log.apply(entry));
        Ok(())
    }
}
