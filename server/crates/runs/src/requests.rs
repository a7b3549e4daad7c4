//! Checking what is asked for, and turning it into a run.

use std::sync::Arc;

use choir_api::{CopyState, Driver, ExecRequest, NewRun, Run, RunStatus, User, limits};
use choir_store::{new_id, now_ms};
use choir_workspaces::{Workspace, exec_spec};

use crate::driver::{Job, Work};
use crate::{Budget, Result, RunError, Runs, attachments, guests};

impl Runs {
    pub async fn start(
        self: &Arc<Self>,
        user: &User,
        mut workspace: Arc<Workspace>,
        mut request: NewRun,
    ) -> Result<Run> {
        if let Some(id) = &request.work_item_id {
            let item = self.work_item(&workspace, id).await?;
            if request.command.is_none() && !request.verify {
                request.prompt.get_or_insert_with(|| item.brief.prompt());
            }
        }
        if let Some(earlier) = &request.follows {
            let earlier = self.get(&user.id, earlier).await?;
            let theirs = self.workspace_of(&user.id, &earlier).await?;
            if theirs.info.copy_of.as_ref() == Some(&workspace.info.id) {
                (workspace, request.in_copy) = (theirs, false);
            } else if earlier.workspace_id != workspace.info.id {
                return Err(RunError::BadRequest(
                    "A follow-up stays in the workspace of the run that it follows.".into(),
                ));
            }
            request.work_item_id = request.work_item_id.or(earlier.work_item_id);
            request.agent = request
                .agent
                .or(earlier.agent.filter(|_| request.prompt.is_some() && request.draft.is_none()));
        }
        let work = self.work_for(user, &workspace, &request).await?;
        attachments::pictures_in(&workspace, &request.attachments).await?;
        if !request.in_copy {
            return self.begin(user, workspace, None, request, work).await;
        }
        let workspaces = &self.services.workspaces;
        let copy = workspaces.blank_copy(&workspace, work.1.trim()).await?;
        let begun = self.begin(user, copy.clone(), Some(workspace), request, work).await;
        if begun.is_err() {
            workspaces.destroy(&copy).await?;
        }
        begun
    }

    pub(crate) async fn begin(
        self: &Arc<Self>,
        user: &User,
        workspace: Arc<Workspace>,
        source: Option<Arc<Workspace>>,
        request: NewRun,
        (work, input): (Work, String),
    ) -> Result<Run> {
        let budget = self.budget_for(&request)?;
        let run = Run {
            agent: request.agent,
            id: new_id(),
            workspace_id: workspace.info.id.clone(),
            copy: workspace.info.copy_of.as_ref().map(|_| CopyState::Open),
            driver: match work {
                Work::Prompt(_) => Driver::Brain,
                Work::Command(_) => Driver::Command,
                Work::Verify => Driver::Verifiers,
                Work::Guest(_) => Driver::Agent,
                Work::Visits(..) => Driver::Mcp,
            },
            // A proposal is not verified, so it cannot finish an item.
            work_item_id: request.work_item_id.filter(|_| request.draft.is_none()),
            input,
            attachments: request.attachments,
            follows: request.follows,
            status: RunStatus::Queued,
            error: None,
            created_at: now_ms(),
            started_at: None,
            ended_at: None,
            undone_at: None,
        };
        let control = self.enlist(&user.id, self.services.store.quotas(&user.id).await?, &run)?;
        if let Err(error) = self.save(&user.id, &run).await {
            self.unfinished.lock().remove(&run.id);
            return Err(error);
        }
        let (runs, draft) = (self.clone(), request.draft);
        Job { runs, workspace, source, control, run: run.clone(), work, budget, draft }
            .spawn()
            .await;
        Ok(run)
    }

    async fn work_for(
        &self,
        user: &User,
        workspace: &Workspace,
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
                let models = &self.services.models;
                let work = match &request.agent {
                    Some(name) => Work::Guest(Box::new(
                        guests::Guest::find(
                            workspace,
                            name,
                            models.settings(&user.id).await?.current,
                        )
                        .await?,
                    )),
                    None => Work::Prompt(Box::new(models.client(user).await?)),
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
