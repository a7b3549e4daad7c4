//! Checking what is asked for, and turning it into a run.

use std::sync::Arc;

use choir_api::{
    CopyState, Driver, ExecRequest, NewRun, Run, RunId, RunStatus, ThreadId, User, limits,
};
use choir_base::{new_id, now_ms};
use choir_models::ModelError;
use choir_workspaces::{Workspace, exec_spec};
use futures::future::BoxFuture;

use crate::driver::{Job, Work};
use crate::external::ExternalAgent;
use crate::{Budget, Result, RunError, Runs, attachments, comments};

impl Runs {
    pub fn start<'a>(
        self: &'a Arc<Self>,
        user: &'a User,
        mut workspace: Arc<Workspace>,
        mut request: NewRun,
    ) -> BoxFuture<'a, Result<Run>> {
        Box::pin(async move {
            if let Some(id) = &request.work_item_id {
                let item = self.work_item(&workspace, id).await?;
                if request.command.is_none() && !request.verify {
                    request.prompt.get_or_insert_with(|| item.brief.prompt());
                }
            }
            if !request.comments.is_empty() {
                request.prompt.get_or_insert_default();
            }
            let replaced = self.replaced_by(user, &mut request).await?;
            let earlier = match (replaced, &request.follows) {
                (None, Some(id)) => Some(self.get(&user.id, id).await?),
                (replaced, _) => replaced,
            };
            let thread = earlier.as_ref().map(|earlier| earlier.thread_id.clone());
            if let Some(earlier) = earlier {
                let theirs = self.workspace_of(&user.id, &earlier).await?;
                if theirs.info.copy_of.as_ref() == Some(&workspace.info.id) {
                    (workspace, request.in_copy) = (theirs, false);
                } else if earlier.workspace_id != workspace.info.id {
                    return Err(RunError::BadRequest(
                        "A follow-up stays in the workspace of the run that it follows.".into(),
                    ));
                }
                // What was meant for a copy never falls on the original.
                request.in_copy |= request.draft.is_none()
                    && matches!(earlier.copy, Some(CopyState::Dropped | CopyState::Published));
                request.work_item_id = request.work_item_id.or(earlier.work_item_id);
                request.model_id = request.model_id.or(earlier.model_id);
                request.effort = request.effort.or(earlier.effort);
                request.agent = request.agent.or(earlier
                    .agent
                    .filter(|_| request.prompt.is_some() && request.draft.is_none()));
            }
            if let Some(prompt) = request.prompt.as_mut().filter(|_| !request.comments.is_empty()) {
                *prompt = comments::prompt_with(&workspace, prompt, &request.comments).await?;
            }
            let work = self.work_for(user, &workspace, &request).await?;
            attachments::pictures_in(&workspace, &request.attachments).await?;
            if !request.in_copy {
                return self.enqueue(user, workspace, thread, request, work).await;
            }
            let workspaces = &self.services.workspaces;
            let copy = workspaces.blank_copy(&workspace, work.1.trim(), None).await?;
            let begun = self.enqueue(user, copy.clone(), thread, request, work).await;
            if begun.is_err() {
                workspaces.destroy(&copy).await?;
            }
            begun
        })
    }

    /// The run whose message the request replaces. The request then follows what that message followed.
    async fn replaced_by(&self, user: &User, request: &mut NewRun) -> Result<Option<Run>> {
        let Some(message) = &request.replaces else { return Ok(None) };
        if request.follows.is_some() {
            return Err(RunError::BadRequest("Give `follows` or `replaces`, not both.".into()));
        }
        let replaced = self.get(&user.id, &message.run_id).await?;
        let thread = self.services.store.thread_runs(&user.id, &replaced.thread_id).await?;
        if thread.iter().any(|run| !run.status.is_over()) {
            return Err(RunError::StillRunning);
        }
        request.follows = match self.turn_of(&replaced, message.steer).await? {
            Some(_) => Some(replaced.id.clone()),
            None => replaced.follows.clone(),
        };
        Ok(Some(replaced))
    }

    /// A blank copy is filled first. With no `thread`, the run starts one.
    pub(crate) fn enqueue<'a>(
        self: &'a Arc<Self>,
        user: &'a User,
        workspace: Arc<Workspace>,
        thread: Option<ThreadId>,
        request: NewRun,
        (work, input): (Work, String),
    ) -> BoxFuture<'a, Result<Run>> {
        Box::pin(async move {
            let id: RunId = new_id();
            let budget = self.budget_for(&request)?;
            let run = Run {
                agent: request.agent,
                thread_id: thread.unwrap_or_else(|| ThreadId(id.0.clone())),
                id,
                workspace_id: workspace.info.id.clone(),
                copy: workspace.info.copy_of.as_ref().map(|_| CopyState::Open),
                driver: match work {
                    Work::Prompt(_) => Driver::Brain,
                    Work::Command(_) => Driver::Command,
                    Work::Verify => Driver::Verifiers,
                    Work::External(_) => Driver::Agent,
                    Work::Mcp(..) => Driver::Mcp,
                    Work::Environment { .. } => Driver::Environment,
                },
                // A proposal is not verified, so it cannot finish an item.
                work_item_id: request.work_item_id.filter(|_| request.draft.is_none()),
                input,
                attachments: request.attachments,
                follows: request.follows,
                replaces: request.replaces,
                model_id: request.model_id,
                effort: request.effort,
                status: RunStatus::Queued,
                error: None,
                created_at: now_ms(),
                started_at: None,
                ended_at: None,
                undone_at: None,
            };
            let control =
                self.enlist(&user.id, self.services.store.quotas(&user.id).await?, &run)?;
            if let Err(error) = self.save(&user.id, &run).await {
                self.unfinished.lock().remove(&run.id);
                return Err(error);
            }
            let (runs, draft) = (self.clone(), request.draft);
            Job { runs, workspace, control, run: run.clone(), work, budget, draft }.spawn().await;
            Ok(run)
        })
    }

    async fn work_for(
        &self,
        user: &User,
        workspace: &Arc<Workspace>,
        request: &NewRun,
    ) -> Result<(Work, String)> {
        let refuse = |why: &str| Err(RunError::BadRequest(why.into()));
        match (&request.prompt, &request.command) {
            (None, _) if request.draft.is_some() => refuse("A `draft` goes with a `prompt`."),
            (prompt, _)
                if request.agent.is_some() && (prompt.is_none() || request.draft.is_some()) =>
            {
                refuse("An `agent` goes with a `prompt`, and with no `draft`.")
            }
            (prompt, _)
                if !request.attachments.is_empty()
                    && (prompt.is_none() || request.draft.is_some()) =>
            {
                refuse("`attachments` go with a `prompt`, and with no `draft`.")
            }
            _ if request.in_copy && request.draft.is_some() => {
                refuse("A `draft` changes no file, so it needs no copy.")
            }
            (None, None) if request.verify => Ok((Work::Verify, "Verify the workspace".into())),
            _ if request.verify => refuse("`verify` goes with no `prompt` and no `command`."),
            (None, Some(line)) => {
                let timeout_ms = Some(limits::EXEC_MAX_TIMEOUT_MS);
                let command = ExecRequest { timeout_ms, ..ExecRequest::shell(line) };
                exec_spec(&command, String::new())?;
                Ok((Work::Command(command), line.clone()))
            }
            (Some(prompt), None) if prompt.trim().is_empty() => {
                refuse("The prompt is empty. Say what to do.")
            }
            (Some(prompt), None) if prompt.len() > limits::PROMPT_BYTES => refuse(&format!(
                "A prompt can be {} bytes. Put the rest in a file.",
                limits::PROMPT_BYTES
            )),
            (Some(prompt), None) => {
                let model = self.services.models.client(user, request.model_id.as_ref()).await;
                let work = match (&request.agent, model) {
                    (None, model) => {
                        let mut model = model?;
                        model.effort = request.effort;
                        Work::Prompt(Box::new(model))
                    }
                    // It may have a sign-in of its own.
                    (Some(name), Err(ModelError::NotConfigured | ModelError::Unsealable)) => {
                        Work::External(Box::new(ExternalAgent::find(workspace, name, None).await?))
                    }
                    (Some(name), model) => {
                        let model = model?;
                        model.discover().await;
                        Work::External(Box::new(
                            ExternalAgent::find(workspace, name, Some(model.info())).await?,
                        ))
                    }
                };
                Ok((work, prompt.clone()))
            }
            _ => refuse("Give either `prompt` or `command`."),
        }
    }

    fn budget_for(&self, request: &NewRun) -> Result<Budget> {
        let most = self.services.budget;
        if request.max_cost_usd.is_some_and(|cap| cap <= 0.0) {
            return Err(RunError::BadRequest("max_cost_usd must be above 0.".into()));
        }
        Ok(Budget {
            turns: request.max_turns.map_or(most.turns, |turns| turns.min(most.turns)),
            tokens: request.max_tokens.map_or(most.tokens, |tokens| tokens.min(most.tokens)),
            cost_usd: request.max_cost_usd.map_or(most.cost_usd, |cap| cap.min(most.cost_usd)),
            time: most.time,
        })
    }
}
