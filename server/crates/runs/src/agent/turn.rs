//! One turn's model call: what the model hears first, the budgets, and retrying a refused request.

use choir_api::{AuthorKind, ContextUse, Event, FigureSource, format, plural};
use choir_base::now_ms;
use choir_models::{
    AssistantMessage, Conversation, Ending, Message, ModelError, Remedy, Reply, Usage,
};
use choir_threads::Entry;
use tokio::sync::mpsc;

use super::{AgentHost, narration};
use crate::broker::Answer;
use crate::steering::Steer;
use crate::{Result, RunError};

/// An API refuses an empty message, and some refuse two of the user's in a row.
const NO_REPLY: &str = "(No reply.)";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Turn,
    Summary,
}

impl AgentHost<'_> {
    pub(super) async fn take_turn(&self) -> Result<Answer> {
        let (run, turn) = (&self.job.run, self.spend_turn()?);
        self.tools
            .name_turn(AuthorKind::Agent, Some(turn), format!("Turn {turn}: {}", run.title()))
            .await?;
        let steers = self.job.control.inbox.take();
        let was_steered = !steers.is_empty();
        let heard = |Steer { number, text, pictures }| Entry::Prompt {
            text,
            pictures,
            steer: Some(number),
            at: now_ms(),
        };
        let mut entries = self.gather_news().await?;
        entries.extend(self.newly_seen().await);
        entries.extend(steers.into_iter().map(heard));
        self.append(entries).await?;
        if self.is_nearly_full().await {
            self.compact("").await?;
        }
        let model = self.model.model.name.clone();
        self.tools.emit(Event::TurnStarted { run_id: run.id.clone(), turn, model }).await?;

        let Reply { message, ending, usage } = self.reply_with_remedies().await?;
        let (calls, is_empty) = (message.calls.clone(), message.is_empty());
        // A refused reply, sent back, would be refused again.
        let message = match is_empty || matches!(ending, Ending::Refused(_)) {
            true => AssistantMessage { text: NO_REPLY.into(), ..AssistantMessage::default() },
            false => message,
        };
        let least = if ending == Ending::WindowFull { self.model.window() } else { 0 };
        self.append(vec![Entry::Reply { message, tokens: usage.tokens.total().max(least) }])
            .await?;
        Ok(Answer::Reply { calls, ending, is_empty, was_steered })
    }

    async fn reply_with_remedies(&self) -> Result<Reply> {
        let mut tried = Vec::new();
        loop {
            let outcome = self.call_model(&self.log.lock().await.conversation, Purpose::Turn).await;
            let (remedy, why) = match outcome {
                Err(RunError::Model(ModelError::Unfit(remedy, why)))
                    if !tried.contains(&remedy) =>
                {
                    (remedy, why)
                }
                outcome => return outcome,
            };
            tried.push(remedy);
            if !self.remedy(remedy, &why).await? {
                return Err(RunError::Failed(why));
            }
        }
    }

    /// False if there is nothing of that kind to remedy.
    async fn remedy(&self, remedy: Remedy, why: &str) -> Result<bool> {
        let helps = |message: &Message| match (remedy, message) {
            (Remedy::Shorten | Remedy::ShortenTruncated, Message::Assistant(_)) => true,
            (Remedy::DropReasoning, Message::Assistant(reply)) => reply.native.is_some(),
            (Remedy::DropPictures, Message::User { pictures, .. }) => !pictures.is_empty(),
            (Remedy::DropPictures, Message::Tool(result)) => !result.pictures.is_empty(),
            _ => false,
        };
        if !self.log.lock().await.conversation.messages.iter().any(helps) {
            return Ok(false);
        }
        let notice = match remedy {
            Remedy::Shorten | Remedy::DropReasoning => None,
            Remedy::ShortenTruncated => {
                Some(format!("{why} Until then, Choir compacts the conversation to fit."))
            }
            Remedy::DropPictures => {
                Some(format!("{why} Choir goes on without the pictures so far."))
            }
        };
        if let Some(text) = notice {
            self.tools.emit(Event::RunNotice { run_id: self.job.run.id.clone(), text }).await?;
        }
        match remedy {
            Remedy::Shorten | Remedy::ShortenTruncated => self.compact_overflowed().await?,
            Remedy::DropReasoning => self.append(vec![Entry::ReasoningDropped]).await?,
            Remedy::DropPictures => self.append(vec![Entry::PicturesDropped]).await?,
        }
        Ok(true)
    }

    /// Streams it into the run's events, and charges for it.
    pub(super) async fn call_model(
        &self,
        conversation: &Conversation,
        purpose: Purpose,
    ) -> Result<Reply> {
        let (report, progress) = mpsc::unbounded_channel();
        let reply = self.model.reply(conversation, move |step| drop(report.send(step)));
        let reply = async {
            tokio::select! {
                reply = reply => Ok(reply?),
                () = self.tools.stop.cancelled() => Err(RunError::Stopped),
                () = self.tools.sandbox.stopped() => Err(choir_daemon_rpc::SandboxError::Lost.into()),
            }
        };
        let narration = narration::narrate(self.tools, &self.job.run.id, progress, purpose);
        let (reply, attempts) = tokio::join!(reply, narration);
        // The call may have shown what the window really is.
        self.tools.fit_to_window(self.model.window());
        // Those that were cut or cancelled have been paid for too.
        let mut wasted = attempts?;
        wasted.pop_if(|_| reply.is_ok());
        for usage in wasted.iter().filter(|usage| usage.tokens.total() > 0) {
            self.charge(usage, None).await?;
        }
        let reply = reply?;
        // After a summary, the conversation is little more than that.
        let used = match purpose {
            Purpose::Turn => reply.usage.tokens.total(),
            Purpose::Summary => reply.usage.tokens.output + self.tools_tokens(),
        };
        self.charge(&reply.usage, Some(ContextUse { used, size: self.model.window() })).await?;
        Ok(reply)
    }

    async fn charge(&self, usage: &Usage, context: Option<ContextUse>) -> Result<()> {
        let (run_id, tokens, charge) =
            (self.job.run.id.clone(), usage.tokens, self.model.charge(usage));
        self.spent.lock().1 += tokens;
        self.tools.lease.spend(charge.capped_usd);
        let (cost_usd, unpriced) = (charge.usd, charge.unpriced);
        self.tools.emit(Event::ModelReplied { run_id, tokens, cost_usd, unpriced, context }).await
    }

    fn tools_tokens(&self) -> u64 {
        Conversation { tools: self.specs(), ..Conversation::default() }.opening_tokens()
    }

    fn spend_turn(&self) -> Result<u32> {
        let (budget, (turns, tokens)) = (self.job.budget, &mut *self.spent.lock());
        if *turns >= budget.turns {
            return Err(RunError::OverBudget(plural(budget.turns as usize, "turn")));
        } else if tokens.uncached() >= budget.tokens {
            return Err(RunError::OverBudget(plural(budget.tokens as usize, "token")));
        } else if self.tools.lease.is_spent() {
            let how = match self.model.info().price_source {
                FigureSource::Unknown => {
                    ", counted at assumed prices since the model's are unknown"
                }
                _ => "",
            };
            return Err(RunError::OverBudget(format::dollars(budget.cost_usd) + how));
        }
        *turns += 1;
        Ok(*turns)
    }
}
