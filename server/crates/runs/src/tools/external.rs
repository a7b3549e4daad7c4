//! The calls of an agent that carries them out itself. They are recorded and judged as ours are.

use std::sync::atomic::Ordering;

use choir_agents::{Act, Call, CallResult};
use choir_api::{AuthorKind, Decision, Event, ExecRequest, Level, Profile, TouchKind, headline};
use choir_policy::Action;
use choir_store::OpenTurn;

use super::files::path_of;
use super::guard::Clearance;
use super::{MODEL_OUTPUT_BYTES, SUBJECT_BYTES, Toolbox};
use crate::output::ends_of;
use crate::{Result, RunError};

const UNKNOWN: &str = "The agent asks leave for a tool that the policy cannot judge.";
const PATCH_BYTES: usize = 32 * 1024;

/// The error is the reason that a call may not go ahead.
type Ruling = std::result::Result<Clearance, String>;

fn parts_of(act: &Act) -> (&'static str, &str) {
    match act {
        Act::Read(path) => ("read", path),
        Act::Search(path) => ("search", path),
        Act::Edit(path) => ("edit", path),
        Act::Write(path) => ("write", path),
        Act::Shell(line) => (Event::EXECUTE_TOOL, line),
        Act::Other(title) => ("Tool", title),
    }
}

impl Toolbox {
    /// Ends one turn and begins the next with no gap, in which a write would have no author.
    pub async fn roll_turn(&self, number: u32, label: String) -> Result<()> {
        let (next, mut turn) = (
            OpenTurn {
                run: self.run.id.clone(),
                author: AuthorKind::Agent,
                number: Some(number),
                label,
            },
            self.turn.lock().await,
        );
        (turn.caption, turn.begun) = (Some(next.clone()), true);
        Ok(self.workspace.begin_turn(next).await?)
    }

    /// Returns our number for it.
    pub async fn external_calls(&self, Call { act, .. }: &Call) -> Result<u32> {
        let (call, (tool, subject)) =
            (self.calls.fetch_add(1, Ordering::Relaxed) + 1, parts_of(act));
        let touched = match act {
            Act::Read(path) => Some((path, TouchKind::Read)),
            Act::Search(path) => Some((path, TouchKind::Swept)),
            Act::Edit(path) | Act::Write(path) => Some((path, TouchKind::Written)),
            Act::Shell(_) | Act::Other(_) => None,
        };
        let touched = touched.and_then(|(path, kind)| Some((path_of(path).ok()?, kind)));
        let subject = touched
            .as_ref()
            .map_or_else(|| ends_of(subject, SUBJECT_BYTES), |(path, _)| path.to_string());
        self.emit(Event::ToolStarted {
            run_id: self.run.id.clone(),
            call,
            tool: tool.into(),
            subject,
        })
        .await?;
        match touched {
            Some((path, kind)) => self.touch(&path, kind, None).await?,
            None => self.begin_watching().await,
        }
        Ok(call)
    }

    pub async fn external_printed(&self, call: u32, text: String) -> Result<()> {
        self.show(call, text).await
    }

    pub async fn external_returned(&self, call: u32, result: &CallResult) -> Result<()> {
        let CallResult { failed, exit_code, .. } = *result;
        let run_id = || self.run.id.clone();
        self.report_touches().await?;
        self.show(call, ends_of(&result.output, MODEL_OUTPUT_BYTES)).await?;
        if !result.patch.is_empty() {
            let patch = first_lines(&result.patch).into();
            self.emit(Event::ToolDiff { run_id: run_id(), call, patch }).await?;
        }
        self.emit(Event::ToolFinished { run_id: run_id(), call, failed, exit_code }).await
    }

    pub async fn judge_external(
        &self,
        Call { act, details, .. }: &Call,
        call: u32,
    ) -> Result<Ruling> {
        let (tool, subject) = parts_of(act);
        let (action, exact) = match act {
            Act::Shell(line) => (Action::Execute(ExecRequest::shell(line)), line.clone()),
            Act::Read(path) | Act::Search(path) => {
                (Action::Read(path.clone()), format!("{tool} {path}"))
            }
            Act::Edit(path) => (Action::Edit(path.clone()), format!("edit {path}\n{details}")),
            Act::Write(path) => (Action::Write(path.clone()), format!("write {path}\n{details}")),
            Act::Other(title) => return self.ask_about_unknown(title, details, call).await,
        };
        let summary =
            if let Act::Shell(line) = act { line.clone() } else { format!("{tool} {subject}") };
        ruling_of(self.clear_action(action, exact, &summary, call).await)
    }

    async fn ask_about_unknown(&self, title: &str, details: &str, call: u32) -> Result<Ruling> {
        let is_unattended = self.workspace.egress.rules().profile == Profile::Unattended;
        let decision = Decision {
            level: if is_unattended { Level::Deny } else { Level::B },
            reason: UNKNOWN.into(),
            factors: Vec::new(),
            zones: Vec::new(),
        };
        self.record_decision(call, &headline(title), &decision).await?;
        if is_unattended {
            return Ok(Err(format!("The policy refused this. {UNKNOWN}")));
        }
        let subject = ends_of(&format!("{title}\n{details}"), MODEL_OUTPUT_BYTES);
        ruling_of(self.approve(subject, &decision).await.map(|()| Clearance { pushes: false }))
    }
}

fn ruling_of(outcome: Result<Clearance>) -> Result<Ruling> {
    match outcome {
        Ok(clearance) => Ok(Ok(clearance)),
        Err(RunError::BadRequest(refusal)) => Ok(Err(refusal)),
        Err(error) => Err(error),
    }
}

fn first_lines(patch: &str) -> &str {
    let kept = &patch[..patch.floor_char_boundary(PATCH_BYTES)];
    kept.rfind('\n').map_or(kept, |end| &kept[..=end])
}
