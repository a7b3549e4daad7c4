//! Compaction: the model writes a summary, and a fresh conversation starts from that, the
//! person's own words and the plan.

use choir_api::Event;
use choir_models::{Conversation, Ending, Message, ModelError, Remedy, Reply};
use choir_threads::{Entry, Log};

use super::turn::Purpose;
use super::{AgentHost, briefing, own_tools};
use crate::output::ends_of;
use crate::{Result, RunError};

pub const COMMAND: &str = "compact";
const ASK: &str = "Call no tool. The conversation will be replaced by your summary, so write all that you need to go on: \
what the person wants, what is done and what is left, the files that matter and their state, decisions and their reasons, \
and what failed. Keep paths, names, commands and error messages exact.";
const SUMMARISER: &str = "You summarise the record of a coding agent's work, so that it can go on.";
/// Each halves the record that is sent.
const SHORTER_ATTEMPTS: u32 = 4;
const CALL_BYTES: usize = 300;
const RESULT_BYTES: usize = 1500;

/// What the person wants kept, if this prompt is `/compact`.
pub fn asked_in(prompt: &str) -> Option<&str> {
    let rest = prompt.trim().strip_prefix('/')?.strip_prefix(COMMAND)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim())
}

impl AgentHost<'_> {
    /// A quarter is kept for the reply. Before the first reply there is nothing to summarise.
    pub(super) async fn is_nearly_full(&self) -> bool {
        let (log, window) = (self.log.lock().await, self.model.window());
        log.conversation.estimated_tokens() > window / 4 * 3 && has_replies(&log)
    }

    pub(super) async fn compact_on_request(&self) -> Result<()> {
        if !has_replies(&*self.log.lock().await) {
            return Err(RunError::Failed(
                "There is nothing to compact yet. Send /compact in a longer thread.".into(),
            ));
        }
        self.compact(asked_in(&self.job.run.input).unwrap_or_default()).await?;
        self.tell(Message::assistant("Noted.")).await
    }

    /// The request is the conversation and one more message, so the cache still serves it.
    pub(super) async fn compact(&self, focus: &str) -> Result<()> {
        let mut conversation = self.log.lock().await.conversation.clone();
        let window = self.model.window();
        if conversation.estimated_tokens() + window / 9 > window {
            return self.compact_overflowed().await;
        }
        conversation.messages.push(Message::user(self.request(focus)));
        match self.call_model(&conversation, Purpose::Summary).await.map(summary_in) {
            Ok(Some(summary)) => self.start_afresh(summary).await,
            Ok(None) | Err(RunError::Model(ModelError::Unfit(..))) => {
                self.compact_overflowed().await
            }
            Err(error) => Err(error),
        }
    }

    /// For a conversation that cannot be sent. The model summarises a shortened record of it.
    pub(super) async fn compact_overflowed(&self) -> Result<()> {
        let record = record_of(&self.log.lock().await.conversation);
        for attempt in 0..SHORTER_ATTEMPTS {
            let record = ends_of(&record, (self.model.window() as usize * 3 / 2) >> attempt);
            let messages = vec![Message::user(format!(
                "<record>\n{record}\n</record>\n\n{}",
                self.request("")
            ))];
            let conversation =
                Conversation { system: SUMMARISER.into(), messages, ..Conversation::default() };
            match self.call_model(&conversation, Purpose::Summary).await.map(summary_in) {
                Ok(Some(summary)) => return self.start_afresh(summary).await,
                Ok(None) => break,
                Err(RunError::Model(ModelError::Unfit(
                    Remedy::Shorten | Remedy::ShortenTruncated,
                    _,
                ))) => {}
                Err(error) => return Err(error),
            }
        }
        self.start_afresh(format!(
            "The model wrote no summary, so here is a part of the record.\n\n{record}"
        ))
        .await
    }

    fn request(&self, focus: &str) -> String {
        let words = (self.model.window() / 20).min(1500);
        format!(
            "<summary_request>\nSummarize our conversation in at most {words} words. {ASK} {focus}\n</summary_request>"
        )
    }

    async fn start_afresh(&self, summary: String) -> Result<()> {
        // An eighth of the window for the summary, and as much for what the person said.
        let (sections, room) = (self.briefing().await?, self.model.window() as usize * 3 / 8);
        let summary = ends_of(&summary, room);
        self.forget_folders().await;
        let seen = self.seen().await;
        let entries = {
            let log = self.log.lock().await;
            let prompts = fitted(&log.prompts, room);
            let said: String =
                prompts.iter().map(|text| format!("<message>\n{text}\n</message>\n")).collect();
            let plan = if log.plan.is_empty() {
                String::new()
            } else {
                format!("<plan>\n{}\n</plan>\n\n", own_tools::written(&log.plan))
            };
            let text = format!(
                "The conversation so far was compacted.\n\n<summary>\n{summary}\n</summary>\n\n{plan}\
                 The person's own messages, oldest first. Go on with the last, from where the summary ends.\n{said}"
            );
            // The model has yet to see these: pictures, news, a skill.
            let (mut text, mut pictures) = (text, Vec::new());
            for message in log.unanswered() {
                if let Message::User { text: more, pictures: shown } = message {
                    text.extend(
                        (!log.prompts.contains(more))
                            .then(|| format!("\n{}\n", ends_of(more, room))),
                    );
                    pictures.extend(shown.iter().cloned());
                }
            }
            vec![
                Entry::Start(briefing::start(&sections, self.specs(), prompts)),
                Entry::Plan { steps: log.plan.clone() },
                Entry::Seen(seen),
                Entry::Message { message: Message::User { text, pictures } },
            ]
        };
        self.append(entries).await?;
        self.tools.emit(Event::Compacted { run_id: self.job.run.id.clone(), summary }).await
    }
}

fn has_replies(log: &Log) -> bool {
    log.unanswered().len() < log.conversation.messages.len()
}

fn summary_in(Reply { message, ending, .. }: Reply) -> Option<String> {
    let is_summary = message.calls.is_empty() && !message.is_empty() && ending == Ending::Complete;
    is_summary.then(|| message.text.trim().to_owned())
}

fn record_of(conversation: &Conversation) -> String {
    let line = |message: &Message| match message {
        Message::User { text, .. } => format!("User: {text}\n"),
        Message::Tool(result) => format!("Result: {}\n", ends_of(&result.text, RESULT_BYTES)),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                format!("Call: {} {}\n", call.name, ends_of(&call.arguments, CALL_BYTES))
            });
            format!("Agent: {}\n{}", reply.text, calls.collect::<String>())
        }
    };
    conversation.messages.iter().map(line).collect()
}

/// The newest stays whole. Of the rest, the first comes first, and then the newest that fit in `room` bytes.
fn fitted(prompts: &[String], room: usize) -> Vec<String> {
    let [first, between @ .., newest] = prompts else { return prompts.into() };
    let first = ends_of(first, room / 2);
    let mut left = room.saturating_sub(first.len());
    let fit = between.iter().rev().map(|text| ends_of(text, room / 4)).take_while(|text| {
        left = left.saturating_sub(text.len());
        left > 0
    });
    let mut kept: Vec<String> = std::iter::once(newest.clone()).chain(fit).chain([first]).collect();
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_and_the_newest_prompts_outlast_those_between() {
        let prompts: Vec<String> = (0..100).map(|number| format!("prompt {number:03}")).collect();
        assert_eq!(fitted(&prompts, 10_000), prompts);
        assert_eq!(fitted(&prompts, 40), ["prompt 000", "prompt 097", "prompt 098", "prompt 099"]);
    }
}
