//! Each of an agent's tool calls passes the policy, and the person if the policy says so.

use choir_api::{
    ApprovalKind, ApprovalStatus, Decision, Event, Factor, Level, Run, RunStatus, limits,
};
use choir_approvals::Question;
use choir_policy::Action;
use choir_workspaces::exec_spec;

use super::files::path_of;
use super::{SUBJECT_BYTES, Tool, Toolbox};
use crate::output::ends_of;
use crate::{Result, RunError};

const NO_WAY_ROUND: &str = "Do not try to do the same another way.";

pub struct Clearance {
    /// Whether the person approved a push.
    pub pushes: bool,
}

/// The action, and its exact wording for the person.
fn action_of(tool: &Tool) -> Result<(Action, String)> {
    let path = |text: &str| path_of(text).map(|path| path.to_string());
    let reading = |text: &Option<String>| {
        Ok((Action::Read(path(text.as_deref().unwrap_or_default())?), tool.subject()))
    };
    match tool {
        Tool::Read(read) => reading(&Some(read.path.clone())),
        Tool::List(list) => reading(&list.path),
        Tool::Search(search) => reading(&search.path),
        Tool::Edit(edit) => Ok((
            Action::Edit(path(&edit.path)?),
            format!("In {}, replace:\n{}\nwith:\n{}", edit.path, edit.old_text, edit.new_text),
        )),
        Tool::Write(write) => Ok((
            Action::Write(path(&write.path)?),
            format!("Write to {}:\n{}", write.path, write.content),
        )),
        Tool::Execute(request) => {
            let cwd = exec_spec(request, String::new())?.cwd;
            let place = if cwd.is_root() { String::new() } else { format!("# in {cwd}\n") };
            Ok((
                Action::Execute(choir_api::ExecRequest {
                    cwd: Some(cwd.to_string()),
                    ..request.clone()
                }),
                place + &request.display_line(),
            ))
        }
    }
}

impl Toolbox {
    /// A refusal is a `BadRequest`, which goes back to the model.
    pub(super) async fn clear(&self, tool: &Tool, name: &str, call: u32) -> Result<Clearance> {
        let (action, exact) = action_of(tool)?;
        let summary = if let Tool::Execute(_) = tool {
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
        let refuse = |why: String| Err(RunError::BadRequest(why));
        let assess =
            || self.runs.assess(&self.sandbox, self.workspace.rules().profile, action.clone());
        let verdict = assess().await?;
        let Decision { level, reason, factors, .. } = &verdict.decision;
        self.record_decision(call, summary, &verdict.decision).await?;
        match level {
            Level::A => return Ok(Clearance { pushes: false }),
            Level::Deny => {
                return refuse(format!("The policy refused this. {reason} {NO_WAY_ROUND}"));
            }
            _ if exact.len() > 2 * limits::PROMPT_BYTES => {
                return refuse(format!(
                    "This needs approval, and is too long for a person to read. {reason}"
                ));
            }
            _ => {}
        }
        match self.ask(exact, &verdict.decision).await? {
            ApprovalStatus::Withdrawn => Err(RunError::Stopped),
            ApprovalStatus::Expired => refuse(format!("Nobody approved this in time, so it was not done. {reason} {NO_WAY_ROUND}")),
            status if !status.allows() => refuse(format!("The person refused this. {NO_WAY_ROUND}")),
            // A link or a script may have been swapped while the question was open.
            _ if assess().await? != verdict => {
                refuse("This was approved, but a file that it uses changed meanwhile, so it was not done. Ask again.".into())
            }
            _ => Ok(Clearance { pushes: factors.iter().any(|factor| matches!(factor, Factor::Push | Factor::ForcePush)) }),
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

    pub(super) async fn ask(&self, subject: String, decision: &Decision) -> Result<ApprovalStatus> {
        let owner = &self.workspace.owner;
        let question = Question {
            workspace_id: self.run.workspace_id.clone(),
            run_id: Some(self.run.id.clone()),
            kind: ApprovalKind::Action,
            subject,
            level: decision.level,
            reason: decision.reason.clone(),
        };
        self.runs.save(owner, &Run { status: RunStatus::Waiting, ..self.run.clone() }).await?;
        let withdrawn = async {
            self.stop.run_until_cancelled(self.sandbox.stopped()).await.unwrap_or_default()
        };
        let status = self.runs.services.approvals.ask(owner, question, withdrawn).await?;
        self.runs.save(owner, &self.run).await?;
        Ok(status)
    }
}
