//! What a follow-up remembers of the runs before it, rebuilt from their events.

use std::sync::Arc;

use choir_api::{CopyState, Driver, Run, RunStatus, Step, Transcript};
use choir_models::{Message, Picture, Said};
use choir_workspaces::Workspace;

use crate::output::ends_of;
use crate::{Result, Runs, attachments};

pub const MEND: &str = "Verification failed. Mend the cause. The verifiers run as they were declared \
before this run, so editing them changes nothing.";
const REMEMBERED_RUNS: usize = 20;
const REMEMBERED_STEPS: usize = 60;
const COMMAND_OUTPUT_BYTES: usize = 2000;

/// The conversation so far, ending in this run's prompt, and the pictures that it names.
pub async fn opening(
    runs: &Runs,
    workspace: &Arc<Workspace>,
    run: &Run,
    prompt: &str,
) -> Result<(Vec<Message>, Vec<Picture>)> {
    let mut earlier: Vec<Run> = Vec::new();
    while let Some(id) = &earlier.last().unwrap_or(run).follows
        && earlier.len() < REMEMBERED_RUNS
    {
        earlier.push(runs.get(&workspace.owner, id).await?);
    }
    let (mut messages, mut notes) = (Vec::new(), String::new());
    for past in earlier.iter().rev() {
        let transcript = runs.transcript(past).await?;
        if past.driver.takes_prompts() {
            messages
                .push(Message::User(std::mem::take(&mut notes) + &attachments::prompt_of(past)));
            messages
                .push(Message::Assistant(Said { text: replies(&transcript), ..Said::default() }));
        }
        notes += &record_of(past, &transcript);
    }
    if let Some(first) = earlier.last() {
        let reversed = workspace.rewinds_after(first.created_at).await?;
        notes.extend(reversed.map(|(note, _)| note + "\n\n"));
    }
    messages.push(Message::User(notes + prompt));
    Ok((messages, attachments::pictures_of(workspace, run, &earlier).await?))
}

/// For an agent that starts each run with no memory.
pub fn as_one_prompt(mut messages: Vec<Message>) -> String {
    let Some(Message::User(prompt)) = messages.pop() else { return String::new() };
    let earlier = messages.into_iter().map(|message| match message {
        Message::User(text) => format!("<earlier_prompt>\n{text}\n</earlier_prompt>\n"),
        Message::Assistant(said) => format!("<your_reply>\n{}\n</your_reply>\n", said.text),
        Message::ToolResults(_) => String::new(),
    });
    earlier.chain([prompt]).collect()
}

/// After `opening`, what the agent did about it, and then `news`.
pub async fn going_on(
    runs: &Runs,
    run: &Run,
    opening: &[Message],
    news: &str,
) -> Result<Vec<Message>> {
    let transcript = runs.transcript(run).await?;
    let said = Message::Assistant(Said { text: replies(&transcript), ..Said::default() });
    Ok([opening, &[said, Message::User(record_of(run, &transcript) + news)]].concat())
}

fn replies(transcript: &Transcript) -> String {
    let replies = transcript.steps.iter().filter_map(|step| match step {
        Step::Reply(text) if !text.trim().is_empty() => Some(text.as_str()),
        _ => None,
    });
    let replies = replies.collect::<Vec<_>>().join("\n\n");
    if replies.is_empty() { "(No reply.)".into() } else { replies }
}

/// It goes in the next user message. In its own, a model would learn to write calls as prose.
fn record_of(run: &Run, transcript: &Transcript) -> String {
    let tools = transcript
        .steps
        .iter()
        .filter_map(|step| if let Step::Tool(tool) = step { Some(tool) } else { None });
    let mut lines: Vec<String> = tools
        .map(|tool| match tool.exit_code {
            Some(code) => format!(
                "$ {} (exit {code})\n{}",
                tool.subject,
                ends_of(&tool.output, COMMAND_OUTPUT_BYTES)
            ),
            None => format!(
                "{} {}{}",
                tool.tool,
                tool.subject,
                if tool.failed { " (failed)" } else { "" }
            ),
        })
        .collect();
    lines.drain(..lines.len().saturating_sub(REMEMBERED_STEPS));
    lines.extend(transcript.steps.iter().filter_map(|step| {
        if let Step::Steered(said) = step {
            Some(format!("The person added: {said}"))
        } else {
            None
        }
    }));
    lines.extend(crate::verifying::complaint(&transcript.checks()));
    lines.extend(run.error.clone());
    lines.extend((run.status == RunStatus::Cancelled).then(|| "The person cancelled it.".into()));
    lines.extend(run.undone_at.map(|_| "The person then undid its changes to files.".into()));
    lines.extend(
        (run.copy == Some(CopyState::Dropped))
            .then(|| "It worked in a copy, which the person dropped.".into()),
    );
    let who = match run.driver {
        Driver::Brain | Driver::Agent => "you",
        Driver::Mcp => "another agent",
        Driver::Command | Driver::Verifiers => "the person",
    };
    if lines.is_empty() {
        return String::new();
    }
    format!("<previous_run by=\"{who}\">\n{}\n</previous_run>\n\n", lines.join("\n"))
}
