//! Answers the brain's requests. Budgets are kept here, where the brain cannot skip them.

use std::time::Duration;

use choir_api::{AuthorKind, Event, Run, Tokens, format, plural};
use choir_models::{Conversation, Message, ModelClient, ModelError, Picture, Progress, ToolResult};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::broker::{Answer, Call, Task};
use crate::tools::{Tool, Toolbox};
use crate::{Budget, Result, RunError};

/// Each event is a write to disk, so streamed text is gathered for this long.
pub const TEXT_EVERY: Duration = Duration::from_millis(80);

pub struct AgentHost<'a> {
    tools: &'a Toolbox,
    model: &'a ModelClient,
    budget: Budget,
    run: &'a Run,
    inbox: &'a crate::steering::Inbox,
    /// What the next brain is told.
    pub opening: Vec<Message>,
    /// They stay on this side of the broker.
    pictures: Vec<Picture>,
    /// Turns and tokens so far.
    spent: Mutex<(u32, Tokens)>,
}

impl<'a> AgentHost<'a> {
    pub fn new(
        tools: &'a Toolbox,
        model: &'a ModelClient,
        budget: Budget,
        run: &'a Run,
        inbox: &'a crate::steering::Inbox,
        opening: Vec<Message>,
        pictures: Vec<Picture>,
    ) -> Self {
        Self { tools, model, budget, run, inbox, opening, pictures, spent: Mutex::default() }
    }

    pub async fn answer(&self, call: Call) -> Result<Answer> {
        match call {
            Call::Task => Ok(Answer::Task(Task {
                messages: self.opening.clone(),
                guidance: self.tools.guidance().await,
                context_tokens: self.model.model.context_tokens,
            })),
            Call::Model(conversation) => {
                self.take_turn(&Conversation { pictures: self.pictures.clone(), ..conversation })
                    .await
            }
            Call::Tool(call) => {
                let outcome = self.tools.run(Tool::parse(&call), &call.name).await?;
                let failed = outcome.failure.is_some();
                let mut text = outcome.for_model() + &self.tools.news_of_rewinds().await?;
                text.extend(
                    self.inbox
                        .take()
                        .iter()
                        .map(|note| format!("\n\n<from_the_person>\n{note}\n</from_the_person>")),
                );
                Ok(Answer::Tool(ToolResult { call_id: call.id, text, failed }))
            }
        }
    }

    async fn take_turn(&self, conversation: &Conversation) -> Result<Answer> {
        let (run_id, turn) = (self.run.id.clone(), self.spend_turn()?);
        self.tools
            .name_turn(AuthorKind::Agent, Some(turn), format!("Turn {turn}: {}", self.run.title()))
            .await?;
        let model = self.model.model.name.clone();
        self.tools.emit(Event::TurnStarted { run_id: run_id.clone(), turn, model }).await?;

        let (report, progress) = mpsc::unbounded_channel();
        let reply = self.model.reply(conversation, move |step| drop(report.send(step)));
        let reply = async {
            tokio::select! {
                reply = reply => Ok(reply),
                () = self.tools.stop.cancelled() => Err(RunError::Stopped),
                () = self.tools.sandbox.stopped() => Err(choir_sandbox::SandboxError::Lost.into()),
            }
        };
        let (reply, narrated) = tokio::join!(reply, self.narrate(progress));
        narrated?;
        match reply? {
            Err(ModelError::ContextOverflow) => Ok(Answer::ContextOverflow),
            reply => {
                let reply = reply?;
                self.spent.lock().1 += reply.tokens;
                let cost_usd = self.model.model.prices.of(reply.tokens);
                self.tools.presence.spend(cost_usd);
                self.tools
                    .emit(Event::ModelReplied { run_id, tokens: reply.tokens, cost_usd })
                    .await?;
                Ok(Answer::Reply(reply))
            }
        }
    }

    fn spend_turn(&self) -> Result<u32> {
        let (turns, tokens) = &mut *self.spent.lock();
        if *turns >= self.budget.turns {
            return Err(RunError::OverBudget(plural(self.budget.turns as usize, "turn")));
        } else if tokens.total() >= self.budget.tokens {
            return Err(RunError::OverBudget(plural(self.budget.tokens as usize, "token")));
        } else if self.tools.presence.is_spent() {
            return Err(RunError::OverBudget(format::dollars(self.budget.cost_usd)));
        }
        *turns += 1;
        Ok(*turns)
    }

    async fn narrate(&self, mut progress: mpsc::UnboundedReceiver<Progress>) -> Result<()> {
        let (run_id, mut steps) = (|| self.run.id.clone(), Vec::new());
        while progress.recv_many(&mut steps, usize::MAX).await > 0 {
            let mut text = String::new();
            for step in steps.drain(..) {
                match step {
                    Progress::Text(more) => text += &more,
                    Progress::Retry { reason, wait } => {
                        text.clear();
                        let wait_ms = wait.as_millis() as u64;
                        self.tools
                            .emit(Event::ModelRetry { run_id: run_id(), reason, wait_ms })
                            .await?;
                    }
                }
            }
            if !text.is_empty() {
                self.tools.emit(Event::ModelText { run_id: run_id(), text }).await?;
            }
            if !progress.is_closed() {
                tokio::time::sleep(TEXT_EVERY).await;
            }
        }
        Ok(())
    }
}
