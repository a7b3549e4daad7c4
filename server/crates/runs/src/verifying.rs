//! Verifying a run's work, by the verifiers that were declared before it began.

use std::sync::Arc;

use choir_api::{
    AuthorKind, Check, Checkpoint, CheckpointId, Driver, Event, OnFailure, RewindRequest, Run,
    RunStatus, headline,
};
use choir_manifest::{Manifest, Verifier};
use choir_verify::Address;
use choir_workspaces::{Rewind, Workspace, WorkspaceError};

use crate::output::ends_of;
use crate::tools::Toolbox;
use crate::{Result, RunError, Runs};

const FIX_PROMPT: &str = "Verification failed. Fix the cause. The verifiers run as they were declared \
before this run, so editing them changes nothing.";
const NAMED_PATHS: usize = 10;
const LOG_BYTES_FOR_MODEL: usize = 8 * 1024;

pub struct VerificationPlan {
    runs: Arc<Runs>,
    workspace: Arc<Workspace>,
    run: Run,
    declared: Manifest,
    /// By the run's work item.
    required: Vec<String>,
}

impl VerificationPlan {
    /// While the file has a mistake, what last passed stands, so that the agent can be asked to fix it.
    pub async fn before(runs: Arc<Runs>, workspace: Arc<Workspace>, run: Run) -> Result<Self> {
        let declared = match choir_verify::newest_manifest(&workspace).await? {
            Ok(declared) => declared,
            Err(_) => choir_verify::manifest_at(
                &workspace,
                workspace.history.last_good().await?.map(|good| good.id).as_ref(),
            )
            .await?
            .unwrap_or_default(),
        };
        let item = match &run.work_item_id {
            Some(id) => {
                runs.services
                    .store
                    .work_item(workspace.info.copy_of.as_ref().unwrap_or(&run.workspace_id), id)
                    .await?
            }
            None => None,
        };
        let required = item.map(|item| item.brief.verifiers).unwrap_or_default();
        if let Some(missing) = required
            .iter()
            .find(|name| declared.verifiers.iter().all(|one| one.info.name != **name))
        {
            return Err(RunError::Failed(format!(
                "The work item requires the verifier `{missing}`, which choir.toml does not declare. Declare it, or edit the item."
            )));
        }
        Ok(Self { runs, workspace, run, declared, required })
    }

    /// For the agent's briefing. Empty if there are none.
    pub fn describe(&self) -> String {
        let line = |Verifier { info, .. }: &Verifier| {
            format!(
                "\n- {}: {}",
                info.name,
                info.command.as_deref().map_or("opens the app in a browser".into(), headline)
            )
        };
        match self.declared.verifiers.iter().map(line).collect::<String>() {
            lines if lines.is_empty() => lines,
            lines => format!("These run when you finish, and must pass.{lines}"),
        }
    }

    pub fn retries(&self) -> u32 {
        if self.declared.on_failure == OnFailure::Retry { self.declared.retries } else { 0 }
    }

    /// Returns what each verifier found. `has_failed` is for a later attempt, which is always verified.
    pub async fn verify(&self, tools: &Toolbox, has_failed: bool) -> Result<Vec<Check>> {
        let (workspace, is_asked) = (&self.workspace, self.run.driver == Driver::Verifiers);
        tools.end_turn().await?;
        if !is_asked
            && !has_failed
            && self.required.is_empty()
            && workspace.history.run_changes(&self.run.id).await?.files.is_empty()
        {
            return Ok(Vec::new());
        }
        let now = if self.declared.verifiers.is_empty() {
            workspace.history.newest_checkpoint().await?
        } else {
            Some(workspace.checkpoint(None).await?)
        };
        let written = match choir_verify::manifest_at(workspace, now.as_ref().map(|now| &now.id))
            .await?
        {
            Ok(written) => written,
            Err(mistake) => {
                return Ok(vec![
                    self.report(tools, Check::failed(choir_manifest::FILE, mistake, String::new()))
                        .await?,
                ]);
            }
        };
        let Some(now) = now.filter(|_| !self.declared.verifiers.is_empty()) else {
            let none = || {
                RunError::Failed("choir.toml declares no verifier. Add a `[verifiers.NAME]` table with a `command`.".into())
            };
            return if is_asked { Err(none()) } else { Ok(Vec::new()) };
        };
        // Not only this run's changes: last good must hold nothing that went unchecked.
        let changes = workspace.history.changes_since_good(&now.id).await?;
        let is_due = |one: &&Verifier| {
            is_asked || self.required.contains(&one.info.name) || one.covers(&changes)
        };
        let due: Vec<&Verifier> = self.declared.verifiers.iter().filter(is_due).collect();
        if due.is_empty() {
            return Ok(Vec::new());
        }

        self.runs
            .save(&workspace.owner, &Run { status: RunStatus::Verifying, ..self.run.clone() })
            .await?;
        let author = if self.run.driver.is_agent() { AuthorKind::Agent } else { AuthorKind::User };
        tools
            .name_turn(
                author,
                None,
                format!("{}{}", choir_proof::VERIFIERS_LABEL, self.run.title()),
            )
            .await?;
        tools.begin_turn().await?;
        let mut checks = Vec::new();
        for verifier in due {
            tools
                .emit(Event::VerifierStarted {
                    run_id: self.run.id.clone(),
                    name: verifier.info.name.clone(),
                })
                .await?;
            let check = choir_verify::check(
                workspace,
                &tools.sandbox,
                verifier,
                Address::Declared(&written),
            );
            checks.push(
                self.report(
                    tools,
                    tools.stop.run_until_cancelled(check).await.ok_or(RunError::Stopped)??,
                )
                .await?,
            );
        }
        tools.end_turn().await?;
        if Check::failures(&checks).is_none() {
            self.mark_good(&now.id).await?;
        }
        Ok(checks)
    }

    /// A verifier may fix or build files, so what passed is what they left. If anyone else wrote
    /// meanwhile, there is no telling what passed.
    async fn mark_good(&self, before: &CheckpointId) -> Result<()> {
        let newest_first =
            self.workspace.history.checkpoints(&Default::default(), "", None, 2).await?.items;
        let is_verifiers = |one: &Checkpoint| {
            one.run_id.as_ref() == Some(&self.run.id) && one.author.kind != AuthorKind::Mixed
        };
        match &newest_first[..] {
            [newest, ..] if newest.id == *before => {
                Ok(self.workspace.checkpointer.mark_good(before).await?)
            }
            [newest, earlier] if earlier.id == *before && is_verifiers(newest) => {
                Ok(self.workspace.checkpointer.mark_good(&newest.id).await?)
            }
            _ => Ok(()),
        }
    }

    async fn report(&self, tools: &Toolbox, check: Check) -> Result<Check> {
        tools
            .emit(Event::VerifierFinished { run_id: self.run.id.clone(), check: check.clone() })
            .await
            .map(|()| check)
    }

    /// After the last failure. Returns what to tell the person, and whether the run was undone.
    pub async fn settle(&self) -> Result<(String, bool)> {
        let (workspace, title) = (&self.workspace, self.run.title());
        if self.declared.on_failure != OnFailure::RollBack
            || self.run.driver == Driver::Verifiers
            || workspace.history.run_changes(&self.run.id).await?.is_invisible()
        {
            return Ok(("The files are as the run left them.".into(), false));
        }
        let undo = |dry_run| {
            workspace.rewind(
                Rewind::UndoRun { run: &self.run.id, title: &title },
                RewindRequest { dry_run, ..Default::default() },
            )
        };
        if undo(true).await.is_ok_and(|plan| plan.mixed) {
            return Ok((
                "Your terminal or commands were at work meanwhile and may have written too, so it was not rolled back. Undo shows what would go.".into(),
                false,
            ));
        }
        workspace.checkpoint(Some(&headline(&format!("Failed attempt: {title}")))).await?;
        match undo(false).await {
            Ok(undone) if undone.unreversed().next().is_some() => {
                let names: Vec<&str> = undone.unreversed().take(NAMED_PATHS).map(|one| one.path.as_str()).collect();
                Ok((format!("The run was rolled back, but for what history does not hold: {}.", names.join(", ")), true))
            }
            Ok(_) => Ok((
                "The run was rolled back. History keeps the attempt as a named checkpoint.".into(),
                true,
            )),
            Err(WorkspaceError::Conflicts(_)) => Ok((
                "Later edits overlap the run’s, so it was not rolled back. Use Undo to settle them.".into(),
                false,
            )),
            Err(WorkspaceError::InUse(_)) => Ok((
                "A program has one of its files open, so it was not rolled back. Use Undo to stop it and go on.".into(),
                false,
            )),
            Err(error) => Err(error.into()),
        }
    }
}

/// What the agent is told before a retry.
pub fn fix_prompt(checks: &[Check]) -> String {
    complaint(checks).unwrap_or_default() + FIX_PROMPT
}

/// For the model. `None` if nothing failed.
pub fn complaint(checks: &[Check]) -> Option<String> {
    let part = |check: &Check| {
        Some(format!(
            "<verifier name=\"{}\">\n{}\n{}\n</verifier>\n",
            check.name,
            check.failure.as_ref()?,
            ends_of(&check.log, LOG_BYTES_FOR_MODEL)
        ))
    };
    Some(checks.iter().filter_map(part).collect::<String>()).filter(|all| !all.is_empty())
}
