//! Folds a run's events into what happened. The live view and the receipt read this one fold.

use crate::{
    Approval, ApprovalKind, Check, CommandRecord, Confinement, Contact, ContactOutcome, ContextUse,
    Decision, Event, Factor, Level, PlanStep, Remark, SlashCommand, Slide, Tokens, WsPath, Zone,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub steps: Vec<Step>,
    pub model: Option<String>,
    pub turns: u32,
    /// The place of each turn's first step, with the turn.
    pub turn_starts: std::collections::BTreeMap<usize, u32>,
    pub tokens: Tokens,
    pub cost_usd: f64,
    pub unpriced: bool,
    pub context: Option<ContextUse>,
    /// These two are an external agent's.
    pub commands: Option<Vec<SlashCommand>>,
    pub mode: Option<String>,
    pub hosts: Vec<Contact>,
    pub secrets: Vec<crate::SecretUse>,
    /// Each as it last stood.
    pub approvals: Vec<Approval>,
    pub confinement: Option<Confinement>,
    pub proposal: Option<crate::Proposal>,
    /// The last event changed no step before this one.
    pub changed_from: usize,
    /// Where the steps of the reply that is still arriving begin.
    reply_from: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Reply(String),
    Thinking(String),
    /// Those in a row are one step.
    Retry {
        reason: String,
        retry_at: Option<i64>,
    },
    /// `number` counts the run's steers from 1, and `turn` is the one that was under way.
    Steered {
        message: String,
        attachments: Vec<WsPath>,
        number: u32,
        turn: u32,
    },
    Plan(Vec<PlanStep>),
    Question {
        question: String,
        options: Vec<String>,
    },
    /// Holds the summary.
    Compacted(String),
    Notice(String),
    Tool(ToolStep),
    /// A verifier, and its result once it has one.
    Check(String, Option<Check>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolStep {
    pub call: u32,
    pub tool: String,
    pub subject: String,
    pub output: String,
    pub patch: Option<String>,
    pub pictures: Vec<Slide>,
    pub decision: Option<Decision>,
    /// Whether it waits for an approval, or never got one.
    pub held: bool,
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
        self.changed_from = self.steps.len().saturating_sub(1);
        match event {
            Event::TurnStarted { turn, model, .. } => {
                self.turns = *turn;
                self.turn_starts.insert(self.steps.len(), *turn);
                self.reply_from = None;
                self.model = Some(model.clone());
            }
            Event::ModelText { text, .. } => match self.arriving() {
                Some(Step::Reply(reply)) => reply.push_str(text),
                _ => self.steps.push(Step::Reply(text.clone())),
            },
            Event::ModelThinking { text, .. } => match self.arriving() {
                Some(Step::Thinking(thinking)) => thinking.push_str(text),
                _ => self.steps.push(Step::Thinking(text.clone())),
            },
            Event::ModelRetry { reason, retry_at, .. } => {
                let cut = self.steps.split_off(self.reply_from.take().unwrap_or(self.steps.len()));
                self.changed_from = self.steps.len().saturating_sub(1);
                let is_void = |step: &Step| matches!(step, Step::Reply(_) | Step::Thinking(_));
                self.steps.extend(cut.into_iter().filter(|step| !is_void(step)));
                self.steps.pop_if(|step| matches!(step, Step::Retry { .. }));
                self.steps.push(Step::Retry { reason: reason.clone(), retry_at: *retry_at });
            }
            Event::ModelReplied { tokens, cost_usd, unpriced, context, .. } => {
                (self.reply_from, self.context) = (None, context.or(self.context));
                self.spend(*tokens, *cost_usd, *unpriced);
            }
            Event::ModelUsed { tokens, cost_usd, unpriced, .. } => {
                self.spend(*tokens, *cost_usd, *unpriced)
            }
            Event::Compacted { summary, .. } => self.steps.push(Step::Compacted(summary.clone())),
            Event::RunNotice { text, .. } => self.steps.push(Step::Notice(text.clone())),
            Event::PlanChanged { plan, .. } => {
                self.steps.pop_if(|step| matches!(step, Step::Plan(_)));
                self.reply_from = None;
                self.steps.push(Step::Plan(plan.clone()));
            }
            Event::QuestionAsked { question, options, .. } => {
                let (question, options) = (question.clone(), options.clone());
                self.steps.push(Step::Question { question, options });
            }
            Event::AgentStatusChanged { status, .. } => {
                self.commands = status.commands.clone().or(self.commands.take());
                self.mode = status.mode.clone().or(self.mode.take());
                self.context = status.context.or(self.context);
            }
            Event::ToolDiff { call, patch, .. } => {
                self.tool(*call).into_iter().for_each(|step| step.patch = Some(patch.clone()))
            }
            Event::ToolPicture { call, slide, .. } => {
                self.tool(*call).into_iter().for_each(|step| step.pictures.push(slide.clone()))
            }
            Event::RunConfined { confinement, .. } => self.confinement = Some(confinement.clone()),
            Event::HostContacted { contact, .. } if !self.hosts.contains(contact) => {
                self.hosts.push(contact.clone())
            }
            Event::SecretUsed { secret, .. } if !self.secrets.contains(secret) => {
                self.secrets.push(secret.clone())
            }
            Event::PolicyDecided { call, decision, .. } => {
                if let Some(step) = self.tool(*call) {
                    (step.held, step.decision) =
                        (decision.level > Level::A, Some(decision.clone()));
                }
            }
            Event::VerifierStarted { name, .. } => self.steps.push(Step::Check(name.clone(), None)),
            Event::VerifierFinished { check, .. } => {
                self.steps.pop_if(|step| matches!(step, Step::Check(_, None)));
                self.steps.push(Step::Check(check.name.clone(), Some(check.clone())));
            }
            Event::Steered { message, attachments, .. } => {
                let earlier = self.steps.iter().filter(|step| matches!(step, Step::Steered { .. }));
                self.steps.push(Step::Steered {
                    message: message.clone(),
                    attachments: attachments.clone(),
                    number: earlier.count() as u32 + 1,
                    turn: self.turns,
                });
            }
            Event::Proposed { proposal, .. } => self.proposal = Some(proposal.clone()),
            Event::ApprovalChanged { approval } => self.note_approval(approval),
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
            Step::Tool(step) if step.tool == Event::EXECUTE_TOOL && !step.held => {
                Some(CommandRecord { command: step.subject.clone(), exit_code: step.exit_code })
            }
            _ => None,
        };
        self.steps.iter().filter_map(record).collect()
    }

    /// Those of the last round of verification.
    pub fn checks(&self) -> Vec<Check> {
        let is_check = |step: &Step| matches!(step, Step::Check(..));
        let last = self.steps.split(|step| !is_check(step)).rfind(|round| !round.is_empty());
        let result =
            |step: &Step| if let Step::Check(_, check) = step { check.clone() } else { None };
        let mut checks: Vec<Check> = Vec::new();
        // Two rounds touch if the agent neither spoke nor acted between them.
        for check in last.into_iter().flatten().filter_map(result) {
            checks.retain(|earlier| earlier.name != check.name);
            checks.push(check);
        }
        checks
    }

    pub fn denied(&self) -> Vec<Remark> {
        let denied = self.decided().filter(|(_, decision)| decision.level == Level::Deny);
        denied
            .map(|(step, decision)| Remark {
                subject: step.subject.clone(),
                reason: decision.reason.clone(),
            })
            .collect()
    }

    pub fn irreversible(&self) -> Vec<Remark> {
        let actions =
            self.decided().filter(|(step, _)| !step.held).filter_map(|(step, decision)| {
                // A hook or config in the workspace is undone with its repository.
                let is_inside = decision
                    .zones
                    .iter()
                    .all(|zone| matches!(zone, Zone::Workspace | Zone::Temporary));
                let is_undone = |factor: &Factor| {
                    *factor == Factor::Startup
                        && is_inside
                        && decision.zones.contains(&Zone::Workspace)
                };
                let factor = decision
                    .factors
                    .iter()
                    .rfind(|factor| factor.is_beyond_undo() && !is_undone(factor))?;
                Some(Remark {
                    subject: step.subject.clone(),
                    reason: format!("{}.", factor.describe()),
                })
            });
        let contacts = self.hosts.iter().filter_map(|contact| {
            let reason = match contact.outcome {
                ContactOutcome::Allowed => "Whatever was sent there cannot be taken back.",
                ContactOutcome::Pushed => "Commits were pushed there.",
                ContactOutcome::Blocked | ContactOutcome::Denied => return None,
            };
            Some(Remark { subject: contact.host.clone(), reason: reason.into() })
        });
        actions.chain(contacts).collect()
    }

    /// The last step, if it is a part of the reply that is arriving.
    fn arriving(&mut self) -> Option<&mut Step> {
        let from = *self.reply_from.get_or_insert(self.steps.len());
        self.steps.get_mut(from..)?.last_mut()
    }

    fn spend(&mut self, tokens: Tokens, cost_usd: f64, unpriced: bool) {
        self.tokens += tokens;
        self.cost_usd += cost_usd;
        self.unpriced |= unpriced;
    }

    fn decided(&self) -> impl Iterator<Item = (&ToolStep, &Decision)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Tool(step) => Some((step, step.decision.as_ref()?)),
            _ => None,
        })
    }

    /// One call asks at a time, so it is the last that is held.
    fn note_approval(&mut self, approval: &Approval) {
        if let Some(step) = self.last_tool(|step| step.held && !step.finished)
            && approval.kind == ApprovalKind::Action
            && approval.status.allows()
        {
            step.held = false;
        }
        match self.approvals.iter_mut().find(|known| known.id == approval.id) {
            Some(known) => *known = approval.clone(),
            None => self.approvals.push(approval.clone()),
        }
    }

    fn tool(&mut self, call: u32) -> Option<&mut ToolStep> {
        self.last_tool(|step| step.call == call)
    }

    fn last_tool(&mut self, fits: impl Fn(&ToolStep) -> bool) -> Option<&mut ToolStep> {
        let found = self.steps.iter_mut().enumerate().rev().find_map(|(place, step)| match step {
            Step::Tool(step) if fits(step) => Some((place, step)),
            _ => None,
        });
        found.map(|(place, step)| {
            self.changed_from = self.changed_from.min(place);
            step
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RunId;

    #[test]
    fn an_event_says_how_far_back_it_changed_the_steps() {
        let run_id = || RunId("r".into());
        let started = |call| Event::ToolStarted {
            run_id: run_id(),
            call,
            tool: "read".into(),
            subject: String::new(),
        };
        let text = || Event::ModelText { run_id: run_id(), text: "a".into() };
        let thought = Event::ModelThinking { run_id: run_id(), text: "b".into() };
        let retry = Event::ModelRetry {
            run_id: run_id(),
            reason: "cut".into(),
            wait_ms: 1,
            retry_at: None,
        };
        let output = Event::ToolOutput { run_id: run_id(), call: 1, text: "c".into() };
        let mut transcript = Transcript::of(&[started(0), started(1), started(2), started(3)]);
        for (event, from) in [(output, 1), (thought, 3), (text(), 4), (text(), 5), (retry, 3)] {
            let before = transcript.steps.clone();
            transcript.apply(&event);
            assert_eq!(transcript.changed_from, from, "{event:?}");
            assert_eq!(transcript.steps[..from], before[..from]);
        }
    }

    #[test]
    fn a_retry_discards_only_the_reply_that_was_cut() {
        let run_id = || RunId("r".into());
        let text = |text: &str| Event::ModelText { run_id: run_id(), text: text.into() };
        let thought = Event::ModelThinking { run_id: run_id(), text: "lost too".into() };
        let retry = || Event::ModelRetry {
            run_id: run_id(),
            reason: "cut".into(),
            wait_ms: 1,
            retry_at: None,
        };
        let replied = Event::ModelReplied {
            run_id: run_id(),
            tokens: Tokens::default(),
            cost_usd: 0.0,
            unpriced: false,
            context: None,
        };
        let events =
            [text("a"), text("b"), replied, retry(), thought, text("lost"), retry(), text("c")];
        let cut = Step::Retry { reason: "cut".into(), retry_at: None };
        assert_eq!(
            Transcript::of(&events).steps,
            [Step::Reply("ab".into()), cut, Step::Reply("c".into())]
        );
    }
}
