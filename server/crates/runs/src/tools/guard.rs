//! Each of an agent's tool calls passes the policy, and the person if the policy says so.

use choir_api::{
    Approval, ApprovalKind, ApprovalStatus, Decision, Event, Factor, Level, Run, RunStatus, limits,
};
use choir_approvals::Question;
use choir_policy::{Action, Call};
use choir_workspaces::exec_spec;
use tokio::sync::broadcast::error::TryRecvError;

use super::catalog::{Change, List, Read, Search};
use super::files::{location_of, writable_path};
use super::{SUBJECT_BYTES, Tool, Toolbox, mcp, mistake};
use crate::output::ends_of;
use crate::{Result, RunError};

const NO_WAY_ROUND: &str = "Do not try to do the same another way.";

pub struct Clearance {
    /// Whether the person approved a push.
    pub pushes: bool,
}

/// The action, and its exact wording for the person. `None` if there is nothing to judge.
fn action_of(tool: &Tool, name: &str) -> Result<Option<(Action, String)>> {
    let path = |text: &str| writable_path(text).map(|path| path.to_string());
    let call = || format!("{name} {}", tool.subject());
    Ok(Some(match tool {
        Tool::Read(Read { path, .. })
        | Tool::List(List { path })
        | Tool::Search(Search { path, .. }) => {
            (Action::Read(location_of(path)?.to_string()), tool.subject())
        }
        Tool::Edit(edit) => {
            let worded = |change: &Change| {
                let every = if change.replace_all { " every" } else { "" };
                format!(
                    "In {}, replace{every}:\n{}\nwith:\n{}",
                    edit.path, change.old_text, change.new_text
                )
            };
            (
                Action::Edit(path(&edit.path)?),
                edit.edits.iter().map(worded).collect::<Vec<_>>().join("\n"),
            )
        }
        Tool::Write(write) => (
            Action::Write(path(&write.path)?),
            format!("Write to {}:\n{}", write.path, write.content),
        ),
        // Its command was judged when it started.
        Tool::Job(_) => return Ok(None),
        // A probe can still reach the allowed hosts.
        Tool::Bisect(bisect) => {
            let request = choir_api::ExecRequest::shell(&bisect.command);
            let cwd = Some(exec_spec(&request, String::new())?.cwd.to_string());
            (
                Action::Execute(choir_api::ExecRequest { cwd, ..request }),
                format!("# in probes\n{}", bisect.command),
            )
        }
        Tool::Fetch(_) | Tool::Browser(_) => (Action::Call(Call::default()), call()),
        Tool::Mcp(request) => (mcp::action_of(request), call()),
        Tool::Execute(request) | Tool::Background(request) => {
            let cwd = exec_spec(request, String::new())?.cwd;
            let place = if cwd.is_root() { String::new() } else { format!("# in {cwd}\n") };
            (
                Action::Execute(choir_api::ExecRequest {
                    cwd: Some(cwd.to_string()),
                    ..request.clone()
                }),
                place + &request.display_line(),
            )
        }
    }))
}

impl Toolbox {
    /// A refusal is a `BadRequest`, which goes back to the model.
    pub(super) async fn clear(&self, tool: &Tool, name: &str, call: u32) -> Result<Clearance> {
        let Some((action, exact)) = action_of(tool, name)? else {
            return Ok(Clearance { pushes: false });
        };
        let summary = if let Tool::Execute(_) | Tool::Background(_) = tool {
            exact.clone()
        } else {
            format!("{name} {}", tool.subject())
        };
        self.clear_action(action, exact, &summary, call).await
    }

    /// `exact` is for the person who is asked, and `summary` for the audit log.
    pub(super) async fn clear_action(
        &self,
        action: Action,
        exact: String,
        summary: &str,
        call: u32,
    ) -> Result<Clearance> {
        let assess = || {
            self.runs.assess(&self.sandbox, self.workspace.egress.rules().profile, action.clone())
        };
        let verdict = assess().await?;
        let Decision { level, reason, factors, .. } = &verdict.decision;
        self.record_decision(call, summary, &verdict.decision).await?;
        match level {
            Level::A => return Ok(Clearance { pushes: false }),
            Level::Deny => {
                return mistake(format!("The policy refused this. {reason} {NO_WAY_ROUND}"));
            }
            _ if exact.len() > 2 * limits::PROMPT_BYTES => {
                return mistake(format!(
                    "This needs approval, and is too long for a person to read. {reason}"
                ));
            }
            _ => {}
        }
        self.approve(exact, &verdict.decision).await?;
        // A link or a script may have been swapped while the question was open.
        if assess().await? != verdict {
            return mistake(
                "This was approved, but a file that it uses changed meanwhile, so it was not done. Ask again.",
            );
        }
        Ok(Clearance {
            pushes: factors.iter().any(|factor| matches!(factor, Factor::Push | Factor::ForcePush)),
        })
    }

    /// Asks the person. A refusal is a `BadRequest`, with their reason.
    pub(super) async fn approve(&self, subject: String, decision: &Decision) -> Result<()> {
        let Approval { status, refusal, reason, .. } =
            self.ask(ApprovalKind::Action, subject, decision).await?;
        match (status, refusal) {
            (ApprovalStatus::Approved | ApprovalStatus::Always, _) => Ok(()),
            (ApprovalStatus::Withdrawn | ApprovalStatus::Pending, _) => Err(RunError::Stopped),
            (ApprovalStatus::Expired, _) => mistake(format!(
                "Nobody approved this in time, so it was not done. {reason} {NO_WAY_ROUND}"
            )),
            (ApprovalStatus::Refused | ApprovalStatus::Never, None) => {
                mistake(format!("The person refused this. {NO_WAY_ROUND}"))
            }
            (ApprovalStatus::Refused | ApprovalStatus::Never, Some(said)) => {
                mistake(format!("The person refused this. They said: {said}"))
            }
        }
    }

    /// What the person has said in refusing a host or a push, since this was last called.
    pub fn take_refusals(&self) -> String {
        let (mut refusals, mut said) = (self.refusals.lock(), Vec::new());
        loop {
            match refusals.try_recv() {
                Ok(Approval { run_id, subject, refusal: Some(reason), .. })
                    if run_id.as_ref() == Some(&self.run.id) =>
                {
                    said.push(format!("The person refused “{subject}”. They said: {reason}"));
                }
                Ok(_) | Err(TryRecvError::Lagged(_)) => {}
                Err(TryRecvError::Empty | TryRecvError::Closed) => return said.join("\n"),
            }
        }
    }

    pub(super) async fn record_decision(
        &self,
        call: u32,
        action: &str,
        decision: &Decision,
    ) -> Result<()> {
        let (workspace_id, run_id) = (self.run.workspace_id.clone(), self.run.id.clone());
        self.emit(Event::PolicyDecided {
            workspace_id,
            run_id,
            call,
            action: ends_of(action, SUBJECT_BYTES),
            decision: decision.clone(),
        })
        .await
    }

    pub(super) async fn ask(
        &self,
        kind: ApprovalKind,
        subject: String,
        decision: &Decision,
    ) -> Result<Approval> {
        let owner = &self.workspace.owner;
        let question = Question {
            workspace_id: self.run.workspace_id.clone(),
            run_id: Some(self.run.id.clone()),
            kind,
            subject,
            level: decision.level,
            reason: decision.reason.clone(),
            held_for: None,
        };
        self.runs.save(owner, &Run { status: RunStatus::Waiting, ..self.run.clone() }).await?;
        let withdrawn = async {
            self.stop.run_until_cancelled(self.sandbox.stopped()).await.unwrap_or_default()
        };
        let settled = self.runs.services.approvals.settle(owner, question, withdrawn).await?;
        self.runs.save(owner, &self.run).await?;
        Ok(settled)
    }
}
