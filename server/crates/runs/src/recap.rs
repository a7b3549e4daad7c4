//! An account of earlier runs, rebuilt from their events, for an agent whose own conversation
//! does not hold them: the person's commands, and other agents' runs.

use std::sync::Arc;

use choir_api::{CopyState, Driver, Run, RunStatus, Step, Transcript};
use choir_models::Picture;
use choir_threads::{Ancestor, Entry, Lineage};
use choir_workspaces::Workspace;

use crate::driver::Job;
use crate::output::ends_of;
use crate::{Result, Runs, attachments};

const RECAPPED_RUNS: usize = 20;
const RECAPPED_STEPS: usize = 60;
const COMMAND_OUTPUT_BYTES: usize = 2000;
const NAMED_FILES: usize = 30;

pub struct Recap {
    /// The prompt and the replies, if it was an agent's run.
    pub exchange: Option<(String, String)>,
    /// It goes in the next user message. In its own, a model would learn to write calls as prose.
    pub record: String,
}

/// How an external agent's run begins.
pub struct Opening {
    /// The agent's session that holds just this conversation.
    pub session: Option<String>,
    /// The person's message, and then any news.
    pub prompt: String,
    /// The earlier runs, to go before the prompt in a new session.
    pub recap: String,
    pub pictures: Vec<Picture>,
}

impl Job {
    pub(crate) async fn external_opening(&self) -> Result<Opening> {
        let Self { runs, workspace, run, .. } = self;
        let lineage = Lineage::of(&runs.services.store, &workspace.owner, run).await?;
        let session = lineage.session(&runs.services.store, run).await?;
        let since = session.as_ref().map_or(0, |(_, later)| later.len());
        let (mut recap, mut news, all) = (String::new(), String::new(), newest(&lineage.ancestors));
        for (at, ancestor) in all.iter().enumerate() {
            let Recap { exchange, record } = of(runs, ancestor).await?;
            recap.extend(exchange.map(|(prompt, reply)| {
                format!("<earlier_prompt>\n{prompt}\n</earlier_prompt>\n<your_reply>\n{reply}\n</your_reply>\n")
            }));
            *(if at + since >= all.len() { &mut news } else { &mut recap }) += &record;
        }
        let last_prompt = lineage.ancestors.iter().rfind(|one| one.run.driver.takes_prompts());
        if let Some(note) = going_back(self, &lineage).await? {
            news += &note;
        } else if let Some(last) = last_prompt.or(lineage.ancestors.first()) {
            news.extend(
                workspace.history.rewinds_after(last.run.created_at).await?.map(|(note, _)| note),
            );
        }
        let prompt = attachments::with_mentions(&run.input, &run.attachments);
        Ok(Opening {
            session: session.map(|(id, _)| id),
            prompt: format!("{prompt}\n\n{news}").trim_end().into(),
            recap,
            pictures: attachments::pictures_in(workspace, &run.attachments).await?,
        })
    }

    pub(crate) async fn remember_session(&self, id: &str) -> Result<()> {
        self.append(&[Entry::Session { id: id.into() }]).await
    }
}

pub fn newest(ancestors: &[Ancestor]) -> &[Ancestor] {
    &ancestors[ancestors.len().saturating_sub(RECAPPED_RUNS)..]
}

pub async fn of(runs: &Runs, ancestor: &Ancestor) -> Result<Recap> {
    let (run, transcript) = (&ancestor.run, transcript_of(runs, ancestor).await?);
    let prompt = attachments::with_mentions(&run.input, &run.attachments);
    let mut lines: Vec<String> = transcript.steps.iter().filter_map(line_of).collect();
    lines.drain(..lines.len().saturating_sub(RECAPPED_STEPS));
    lines.extend(crate::verifying::complaint(&transcript.checks()));
    lines.extend(ending_of(ancestor));
    Ok(Recap {
        exchange: run.driver.takes_prompts().then(|| (prompt, replies(&transcript))),
        record: tagged(run, &lines),
    })
}

/// Those that are still there.
pub async fn pictures_of(workspace: &Arc<Workspace>, ancestor: &Ancestor) -> Vec<Picture> {
    attachments::pictures_in(workspace, &ancestor.run.attachments).await.unwrap_or_default()
}

/// Without what the person has set aside.
pub async fn transcript_of(runs: &Runs, ancestor: &Ancestor) -> Result<Transcript> {
    let mut transcript = runs.transcript(&ancestor.run).await?;
    let is_cut = |step: &Step| matches!(step, Step::Steered { number, .. } if Some(*number) == ancestor.cut_at_steer);
    transcript.steps.truncate(transcript.steps.iter().position(is_cut).unwrap_or(usize::MAX));
    Ok(transcript)
}

/// If the run replaces a message: the files that are not as they were then. It quotes nothing that was set aside.
pub async fn going_back(job: &Job, lineage: &Lineage) -> Result<Option<String>> {
    let Some(time) = lineage.replaced_at(&job.runs.services.store, &job.run).await? else {
        return Ok(None);
    };
    let changed = job.workspace.history.changed_since(time).await?;
    Ok(Some(if changed.is_empty() || lineage.ancestors.is_empty() {
        String::new()
    } else {
        format!(
            "<changed>\n{}\nThese files have changed since this point. Read them again before you rely on them.\n</changed>\n\n",
            some_of(changed.into_iter().map(|file| file.path))
        )
    }))
}

pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let some = names.by_ref().take(NAMED_FILES).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => some,
        more => format!("{some} and {more} more"),
    }
}

pub fn ending_of(Ancestor { run, cut_at_steer }: &Ancestor) -> Vec<String> {
    let said = |is_so: bool, line: &str| is_so.then(|| line.to_owned());
    let lines = [
        run.error.clone(),
        said(run.status == RunStatus::Cancelled, "The person cancelled it."),
        said(run.undone_at.is_some(), "The person then undid its changes to files."),
        said(
            run.copy == Some(CopyState::Dropped),
            "It worked in a copy, which the person dropped.",
        ),
    ];
    lines.into_iter().flatten().filter(|_| cut_at_steer.is_none()).collect()
}

pub fn tagged(run: &Run, lines: &[String]) -> String {
    let who = match run.driver {
        Driver::Brain | Driver::Agent => "you",
        Driver::Mcp => "another agent",
        Driver::Command | Driver::Verifiers | Driver::Environment => "the person",
    };
    if lines.is_empty() {
        String::new()
    } else {
        format!("<previous_run by=\"{who}\">\n{}\n</previous_run>\n\n", lines.join("\n"))
    }
}

fn replies(transcript: &Transcript) -> String {
    let replies = transcript.steps.iter().filter_map(|step| match step {
        Step::Reply(text) if !text.trim().is_empty() => Some(text.as_str()),
        _ => None,
    });
    let replies = replies.collect::<Vec<_>>().join("\n\n");
    if replies.is_empty() { "(No reply.)".into() } else { replies }
}

fn line_of(step: &Step) -> Option<String> {
    match step {
        Step::Steered { message, .. } => Some(format!("The person added: {message}")),
        Step::Tool(tool) => Some(match tool.exit_code {
            Some(code) => {
                let output = ends_of(&choir_text::on_screen(&tool.output), COMMAND_OUTPUT_BYTES);
                format!("$ {} (exit {code})\n{output}", tool.subject)
            }
            None => format!(
                "{} {}{}",
                tool.tool,
                tool.subject,
                if tool.failed { " (failed)" } else { "" }
            ),
        }),
        _ => None,
    }
}
