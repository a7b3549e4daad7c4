//! What broke this? Starting a search, and keeping what it finds.

mod narrowing;
mod reporting;
mod search;
mod states;

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{
    Bisection, BisectionId, BisectionVerdict, Checkpoint, Event, ExecRequest, ExperimentStatus,
    NewBisection, RunId, Suspect, UserId, WorkspaceId, WsPath, format, headline,
};
use choir_base::{new_id, now_ms};
use choir_manifest::{Manifest, Verifier};
use choir_workspaces::{Result, Workspace, WorkspaceError, exec_spec};
use tokio::sync::watch;
use tokio::time::timeout;
use tracing::Instrument;

use self::states::{Past, states_of};
use crate::Experiments;
use crate::jobs::CUT_SHORT;
use crate::lab::Lab;

const SEARCH_WITHIN: Duration = Duration::from_secs(3600);
const NARROW_WITHIN: Duration = Duration::from_secs(600);
const MOST_SECONDS: u64 = 3600;
const KEPT_PATHS: usize = 100;

struct Question {
    verifier: Verifier,
    manifest: Manifest,
    keep: Vec<WsPath>,
}

impl Question {
    async fn read(workspace: &Workspace, new: &NewBisection) -> Result<Self> {
        let refuse = |why: String| Err(WorkspaceError::BadRequest(why));
        workspace
            .probes
            .refusal()
            .map_or(Ok(()), |why| Err(WorkspaceError::BadRequest(why.into())))?;
        workspace.checkpoint(None).await?;
        let read = choir_verify::newest_manifest(workspace).await?;
        let mut verifier = match (&new.command, &new.verifier, &read) {
            (Some(line), None, _) => exec_spec(&ExecRequest::shell(line), String::new())
                .map(|_| Verifier::of_command(line))?,
            (None, Some(_), Err(mistake)) => {
                return Err(WorkspaceError::BadManifest(mistake.to_string()));
            }
            (None, Some(name), Ok(manifest)) => {
                match manifest.verifiers.iter().find(|it| it.info.name == *name) {
                    Some(verifier) => verifier.clone(),
                    None => {
                        return refuse(format!(
                            "choir.toml declares no verifier `{}`. Check the name, or give a `command`.",
                            headline(name)
                        ));
                    }
                }
            }
            _ => return refuse("Give either `command` or `verifier`.".into()),
        };
        verifier.info.timeout_seconds =
            new.timeout_seconds.unwrap_or(verifier.info.timeout_seconds);
        if !(1..=MOST_SECONDS).contains(&verifier.info.timeout_seconds) {
            return refuse(format!("`timeout_seconds` must be from 1 to {MOST_SECONDS}."));
        } else if new.keep.len() > KEPT_PATHS {
            return refuse(format!("`keep` can have {KEPT_PATHS} paths. Name their folder."));
        }
        let keep =
            new.keep.iter().map(|path| Ok(WsPath::parse_mounted(path)?)).collect::<Result<_>>()?;
        Ok(Self { verifier, manifest: read.unwrap_or_default(), keep })
    }
}

impl Experiments {
    pub async fn bisection(&self, user: &UserId, id: &BisectionId) -> Result<Bisection> {
        // First, since a job is stored before it ends.
        let is_under_way = self.jobs.has(id.as_str());
        let mut found =
            self.store.bisection(user, id).await?.ok_or(WorkspaceError::NotFound("bisection"))?;
        if found.status == ExperimentStatus::Running && !is_under_way {
            (found.status, found.summary) = (ExperimentStatus::Failed, CUT_SHORT.into());
        }
        Ok(found)
    }

    pub async fn bisections(
        &self,
        user: &UserId,
        workspace: &WorkspaceId,
    ) -> Result<Vec<Bisection>> {
        let mut all = self.store.bisections(workspace).await?;
        for one in all.iter_mut().filter(|one| one.status == ExperimentStatus::Running) {
            *one = self.bisection(user, &one.id).await?;
        }
        Ok(all)
    }

    pub async fn bisection_ended(&self, id: &BisectionId) {
        self.jobs.ended(id.as_str()).await;
    }

    pub async fn cancel_bisection(&self, id: &BisectionId) {
        self.jobs.stop(|key, _| key == id.as_str()).await;
    }

    pub async fn bisect(
        self: &Arc<Self>,
        workspace: &Arc<Workspace>,
        new: NewBisection,
    ) -> Result<Bisection> {
        let (question, id) = (Question::read(workspace, &new).await?, new_id::<BisectionId>());
        let job =
            self.jobs.begin(id.to_string(), workspace, true)?.ok_or(WorkspaceError::Stopped)?;
        let begun = Bisection {
            id,
            workspace_id: workspace.info.id.clone(),
            command: question.verifier.info.command.clone(),
            verifier: new.verifier,
            status: ExperimentStatus::Running,
            created_at: now_ms(),
            verdict: None,
            summary: String::new(),
            checkpoint_id: None,
            suspects: Vec::new(),
            hunks: Vec::new(),
            undo_passes: None,
            probes: 0,
            narrowing_probes: 0,
            states: 0,
            trail: Vec::new(),
            today: None,
        };
        self.save_bisection(&workspace.owner, &begun).await?;
        let (this, workspace, progress) =
            (self.clone(), workspace.clone(), watch::Sender::new(begun.clone()));
        let work = async move {
            let save = |so_far: Bisection| {
                let (this, owner) = (&this, &workspace.owner);
                async move { this.save_bisection(owner, &so_far).await }
            };
            let searching = this.search(&workspace, question, &progress);
            let outcome = job.run_saving(&workspace, searching, &progress, save).await;
            let mut last =
                Bisection { status: ExperimentStatus::Succeeded, ..progress.borrow().clone() };
            // One that is stopped while it narrows has its answer.
            if let (Err(why), None) = (outcome, last.verdict) {
                (last.status, last.summary) = (ExperimentStatus::Failed, why);
            }
            if let Err(error) = save(last).await {
                tracing::error!("a bisection was not stored: {error}");
            }
        };
        tokio::spawn(
            Box::pin(work)
                .instrument(tracing::info_span!(parent: None, "bisection", id = %begun.id)),
        );
        Ok(begun)
    }

    async fn search(
        &self,
        workspace: &Arc<Workspace>,
        question: Question,
        progress: &watch::Sender<Bisection>,
    ) -> Result<()> {
        let Question { verifier, manifest, keep } = question;
        let is_declared =
            manifest.verifiers.iter().any(|one| one.info.command == verifier.info.command);
        let lab = Lab::open(workspace, manifest, true).await?;
        let states = states_of(self.store.all_checkpoints(&workspace.info.id).await?)?;
        let Some(today) = states.len().checked_sub(1) else {
            return Err(WorkspaceError::BadRequest(
                "Nothing has changed in this workspace yet.".into(),
            ));
        };
        let mut hint = None;
        if let Some(good) =
            workspace.history.last_good().await?.filter(|_| is_declared && keep.is_empty())
        {
            let then =
                choir_verify::manifest_at(workspace, Some(&good.id)).await?.unwrap_or_default();
            let is_no_later = |state: &states::State| {
                state.change.as_ref().is_some_and(|it| it.0.created_at <= good.created_at)
            };
            let declared =
                then.verifiers.iter().find(|one| one.info.command == verifier.info.command);
            let has_passed = match good.run_id.as_ref().zip(declared) {
                Some((run, declared)) => self.has_passed_in(run, &declared.info.name).await?,
                None => false,
            };
            hint = states.iter().rposition(is_no_later).filter(|_| has_passed);
        }
        progress.send_modify(|bisection| bisection.states = states.len() as u32);
        let (states, keep, began) = (Arc::new(states), Arc::new(keep), Instant::now());
        let mut past =
            Past { lab, verifier: &verifier, states, keep, progress, today: None, began };
        let Ok(finding) = timeout(SEARCH_WITHIN, search::search(&mut past, today, hint)).await
        else {
            let summary = format!(
                "It found no answer within {}. Give it a quicker command.",
                format::span(SEARCH_WITHIN.as_secs())
            );
            progress.send_modify(|it| {
                (it.verdict, it.summary) = (Some(BisectionVerdict::Unknown), summary)
            });
            return Ok(());
        };
        let (report, mut suspects) = (past.report(finding, hint.is_some()), Vec::new());
        for checkpoint in report.suspects {
            suspects.push(self.suspect(&workspace.owner, checkpoint).await?);
        }
        progress.send_modify(|bisection| {
            let culprit = suspects.first().filter(|_| report.verdict == BisectionVerdict::Found);
            bisection.checkpoint_id = culprit.map(|it| it.checkpoint.id.clone());
            (bisection.verdict, bisection.summary) = (Some(report.verdict), report.summary);
            (bisection.suspects, bisection.undo_passes) = (suspects, report.undo_passes);
        });
        if let Some(span) = report.span
            && let Ok(hunks) = timeout(NARROW_WITHIN, past.narrow(span)).await
        {
            let hunks = hunks?;
            progress.send_modify(|bisection| bisection.hunks = hunks);
        }
        Ok(())
    }

    async fn has_passed_in(&self, run: &RunId, verifier: &str) -> Result<bool> {
        let mut cursor = Some(0);
        while let Some(after) = cursor {
            let page = self.store.run_events(run, after).await?;
            cursor = page.next.and(page.items.last().map(|last| last.cursor));
            let is_pass = |event: &Event| matches!(event, Event::VerifierFinished { check, .. } if check.name == verifier && check.failure.is_none());
            if page.items.iter().any(|envelope| is_pass(&envelope.event)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn suspect(&self, owner: &UserId, checkpoint: Checkpoint) -> Result<Suspect> {
        let run = match &checkpoint.run_id {
            Some(id) => self.store.run(owner, id).await?,
            None => None,
        };
        let thread = match run {
            Some(run) => choir_threads::find(&self.store, owner, &run.thread_id).await?,
            None => None,
        };
        let (thread_id, thread_title) = thread.map(|thread| (thread.id, thread.title)).unzip();
        Ok(Suspect { checkpoint, thread_id, thread_title })
    }

    async fn save_bisection(&self, owner: &UserId, bisection: &Bisection) -> Result<()> {
        let (workspace_id, bisection_id) = (bisection.workspace_id.clone(), bisection.id.clone());
        let mut saved = self
            .events
            .begin(owner, Event::BisectionChanged { workspace_id, bisection_id })
            .await?;
        saved.tx.save_bisection(bisection).await?;
        Ok(saved.commit().await?)
    }
}
