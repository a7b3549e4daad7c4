//! Folds a run's events into what happened. The live view, the receipt and a follow-up's
//! memory all read this one fold.

use crate::{CommandRecord, Event, Tokens};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub steps: Vec<Step>,
    pub model: Option<String>,
    pub turns: u32,
    pub tokens: Tokens,
    /// Whether the last step is a reply that is still arriving.
    reply_open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Reply(String),
    Retry(String),
    Tool(ToolStep),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolStep {
    pub call: u32,
    pub tool: String,
    pub subject: String,
    pub output: String,
    pub finished: bool,
    pub failed: bool,
    pub exit_code: Option<i32>,
}

impl Transcript {
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut transcript = Self::default();
        events.into_iter().for_each(|event| transcript.apply(event));
        transcript
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::TurnStarted { turn, model, .. } => {
                self.turns = *turn;
                self.model = Some(model.clone());
            }
            Event::ModelText { text, .. } => match self.steps.last_mut() {
                Some(Step::Reply(reply)) if self.reply_open => reply.push_str(text),
                _ => {
                    self.steps.push(Step::Reply(text.clone()));
                    self.reply_open = true;
                }
            },
            Event::ModelRetry { reason, .. } => {
                if std::mem::take(&mut self.reply_open) {
                    self.steps.pop();
                }
                self.steps.push(Step::Retry(reason.clone()));
            }
            Event::ModelReplied { tokens, .. } => {
                self.reply_open = false;
                self.tokens += *tokens;
            }
            Event::ToolStarted { call, tool, subject, .. } => {
                let (call, tool, subject) = (*call, tool.clone(), subject.clone());
                self.steps.push(Step::Tool(ToolStep { call, tool, subject, ..Default::default() }));
            }
            Event::ToolOutput { call, text, .. } => {
                if let Some(step) = self.tool(*call) {
                    step.output.push_str(text);
                }
            }
            Event::ToolFinished { call, failed, exit_code, .. } => {
                if let Some(step) = self.tool(*call) {
                    (step.finished, step.failed, step.exit_code) = (true, *failed, *exit_code);
                }
            }
            _ => {}
        }
    }

    pub fn commands(&self) -> Vec<CommandRecord> {
        let record = |step: &Step| match step {
            Step::Tool(step) if step.tool == Event::EXECUTE_TOOL => {
                Some(CommandRecord { command: step.subject.clone(), exit_code: step.exit_code })
            }
            _ => None,
        };
        self.steps.iter().filter_map(record).collect()
    }

    fn tool(&mut self, call: u32) -> Option<&mut ToolStep> {
        self.steps.iter_mut().rev().find_map(|step| match step {
            Step::Tool(step) if step.call == call => Some(step),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RunId;

    #[test]
    fn a_retry_discards_only_the_reply_that_was_cut() {
        let run_id = || RunId("r".into());
        let text = |text: &str| Event::ModelText { run_id: run_id(), text: text.into() };
        let retry = || Event::ModelRetry { run_id: run_id(), reason: "cut".into(), wait_ms: 1 };
        let replied = Event::ModelReplied { run_id: run_id(), tokens: Tokens::default() };
        let events = [text("a"), text("b"), replied, retry(), text("lost"), retry(), text("c")];
        let cut = Step::Retry("cut".into());
        assert_eq!(
            Transcript::of(&events).steps,
            [Step::Reply("ab".into()), cut.clone(), cut, Step::Reply("c".into())]
        );
    }
}
