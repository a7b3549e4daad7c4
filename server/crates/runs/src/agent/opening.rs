//! Picking a thread's conversation up, and adding a run's prompt to it.

use choir_api::{RunStatus, Step};
use choir_base::now_ms;
use choir_models::{Message, ToolResult};
use choir_threads::{Ancestor, Entry, Lineage, Resumed};

use super::{AgentHost, briefing, compaction, news, skills};
use crate::driver::Job;
use crate::{Result, attachments, recap};

const INTERRUPTED_CALL: &str =
    "The run stopped before this call gave a result. It may have been carried out in part.";
const INTERRUPTED: &str = "(The run stopped here.)";

impl AgentHost<'_> {
    /// False if the prompt asks only for a compaction.
    pub(super) async fn open(&self) -> Result<bool> {
        let Job { runs, workspace, run, .. } = self.job;
        let lineage = Lineage::of(&runs.services.store, &workspace.owner, run).await?;
        let Resumed { log, last, unlogged } = lineage.resume(&runs.services.store).await?;
        let (sections, specs) = (self.briefing().await?, self.specs());
        let (mut entries, mut notes) = (Vec::new(), String::new());
        let message = |message| Entry::Message { message };

        // What the last run left open is closed first, so that the turns alternate.
        let interrupted = |call_id| ToolResult {
            call_id,
            text: INTERRUPTED_CALL.into(),
            failed: true,
            pictures: Vec::new(),
        };
        entries.extend(
            log.open_calls().into_iter().map(|call| message(Message::Tool(interrupted(call.id)))),
        );
        if let Some((last, heard)) = last {
            let is_open = !entries.is_empty() || !log.unanswered().is_empty();
            entries.extend(
                (is_open && last.cut_at_steer.is_none())
                    .then(|| message(Message::assistant(INTERRUPTED))),
            );
            notes += &self.how_it_ended(last, heard).await?;
        }
        if log.has_started() {
            // A tool that is gone stays listed, since an MCP server may only have failed to start.
            let has_new = specs.iter().any(|spec| !log.conversation.tools.contains(spec));
            entries.extend(has_new.then_some(Entry::ToolsChanged { tools: specs }));
            let (changes, briefed) = briefing::changes(&sections, &log.briefed);
            entries.extend(briefed);
            notes += &changes;
        } else {
            entries.push(Entry::Start(briefing::start(&sections, specs, Vec::new())));
        }
        for (at, ancestor) in recap::newest(unlogged).iter().enumerate() {
            let told = recap::of(runs, ancestor).await?;
            if let Some((text, reply)) = told.exchange {
                entries.extend(
                    (!notes.is_empty()).then(|| message(Message::user(std::mem::take(&mut notes)))),
                );
                let is_newest = at + 1 == recap::newest(unlogged).len();
                let pictures = if is_newest {
                    recap::pictures_of(workspace, ancestor).await
                } else {
                    Vec::new()
                };
                entries.push(Entry::Prompt {
                    text,
                    pictures,
                    steer: None,
                    at: ancestor.run.created_at,
                });
                entries.push(message(Message::assistant(reply)));
            }
            notes += &told.record;
        }

        let (watch, went_back) =
            news::Watch::begin(self.job, &lineage, log.seen.as_ref().map(|seen| seen.news_until))
                .await?;
        *self.news.lock().await = watch;
        if let Some(seen) = &log.seen {
            self.recall_files(seen).await?;
        }
        *self.log.lock().await = log;
        notes += &went_back;
        entries.extend((!notes.is_empty()).then(|| message(Message::user(notes.trim_end()))));
        self.append(entries).await?;

        let mut entries = self.gather_news().await?;
        let has_task = compaction::asked_in(&run.input).is_none();
        if has_task {
            let text = match &self.tools.draft {
                Some(draft) => draft.briefing(&run.input),
                None => attachments::with_mentions(&run.input, &run.attachments),
            };
            let pictures = attachments::pictures_in(workspace, &run.attachments).await?;
            entries.push(Entry::Prompt { text, pictures, steer: None, at: now_ms() });
            entries.extend(
                skills::invoked_by(workspace, &run.input)
                    .await?
                    .map(|skill| message(Message::user(skill))),
            );
        }
        self.append(entries).await.map(|()| has_task)
    }

    /// What the conversation does not show of its last run, which heard `heard` of its steers.
    async fn how_it_ended(&self, last: &Ancestor, heard: u32) -> Result<String> {
        let mut lines = Vec::new();
        if last.run.status != RunStatus::Succeeded {
            let transcript = recap::transcript_of(&self.job.runs, last).await?;
            lines.extend(transcript.steps.iter().filter_map(|step| match step {
                Step::Steered { message, number, .. } if *number > heard => {
                    Some(format!("The person added: {message}"))
                }
                _ => None,
            }));
            lines.extend(crate::verifying::complaint(&transcript.checks()));
        }
        lines.extend(recap::ending_of(last));
        Ok(recap::tagged(&last.run, &lines))
    }
}
