//! Folds a run's events into what happened. The live view, the receipt and a follow-up's
//! memory all read this one fold.

use crate::{
    Approval, ApprovalKind, Check, CommandRecord, Confinement, Contact, ContactOutcome, Decision,
    Event, Level, Remark, Tokens,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcript {
    pub steps: Vec<Step>,
    pub model: Option<String>,
    pub turns: u32,
    pub tokens: Tokens,
    pub cost_usd: f64,
    pub hosts: Vec<Contact>,
    /// Each as it last stood.
    pub approvals: Vec<Approval>,
    pub confinement: Option<Confinement>,
    pub proposal: Option<crate::Proposal>,
    /// Whether the last step is a reply that is still arriving.
    reply_open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Reply(String),
    Retry(String),
    Steered(String),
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
        match event {
            Event::TurnStarted { turn, model, .. } => {
                self.turns = *turn;
                self.reply_open = false;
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
                    self.steps.pop_if(|step| matches!(step, Step::Reply(_)));
                }
                self.steps.push(Step::Retry(reason.clone()));
            }
            Event::ModelReplied { tokens, cost_usd, .. }
            | Event::ModelUsed { tokens, cost_usd, .. } => {
                self.reply_open &= matches!(event, Event::ModelUsed { .. });
                self.tokens += *tokens;
                self.cost_usd += cost_usd;
            }
            Event::RunConfined { confinement, .. } => self.confinement = Some(confinement.clone()),
            Event::HostContacted { contact, .. } if !self.hosts.contains(contact) => {
                self.hosts.push(contact.clone())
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
            Event::Steered { message, .. } => self.steps.push(Step::Steered(message.clone())),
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
                let factor = decision.factors.iter().rfind(|factor| factor.is_beyond_undo())?;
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

    fn decided(&self) -> impl Iterator<Item = (&ToolStep, &Decision)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Tool(step) => Some((step, step.decision.as_ref()?)),
            _ => None,
        })
    }

    /// One call asks at a time, so it is the last that is held.
    fn note_approval(&mut self, approval: &Approval) {
        if let Some(Step::Tool(step)) = self
            .steps
            .iter_mut()
            .rfind(|step| matches!(step, Step::Tool(step) if step.held && !step.finished))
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
        let replied =
            Event::ModelReplied { run_id: run_id(), tokens: Tokens::default(), cost_usd: 0.0 };
        let events = [text("a"), text("b"), replied, retry(), text("lost"), retry(), text("c")];
        let cut = Step::Retry("cut".into());
        assert_eq!(
            Transcript::of(&events).steps,
            [Step::Reply("ab".into()), cut.clone(), cut, Step::Reply("c".into())]
        );
    }
}
