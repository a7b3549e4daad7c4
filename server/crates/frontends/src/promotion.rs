//! A promotion builds a candidate in a sandbox of its own, verifies it there, and then switches.

use std::sync::Arc;

use choir_api::{
    ApprovalKind, Check, FrontendRole, Hop, Level, Promotion, Release, ReleaseStatus, plural,
};
use choir_approvals::Question;
use choir_base::{new_id, now_ms};
use choir_manifest::Manifest;
use choir_verify::{Address, App, ServeError};

use crate::{Frontend, FrontendError, Instance, Result};

impl Frontend {
    /// Of the working files as they are now. It goes on after this returns.
    pub async fn promote(self: &Arc<Self>, Promotion { force }: Promotion) -> Result<Release> {
        let alone = self.promoting.clone().try_lock_owned().or(Err(FrontendError::Promoting))?;
        let checkpoint = self.workspace.checkpoint(None).await?;
        let declared = choir_verify::manifest_at(&self.workspace, Some(&checkpoint.id)).await??;
        declared.frontend(&self.name).ok_or(FrontendError::NotFound)?;
        let release = Release {
            id: new_id(),
            workspace_id: self.workspace.info.id.clone(),
            frontend: self.name.clone(),
            number: self.releases().await?.first().map_or(1, |newest| newest.number + 1),
            checkpoint_id: checkpoint.id,
            label: checkpoint.label,
            status: ReleaseStatus::Building,
            forced: force,
            reason: None,
            output: String::new(),
            checks: Vec::new(),
            build: self.services.build.into(),
            created_at: now_ms(),
            changed_at: now_ms(),
        };
        let release = self.set_status(release, ReleaseStatus::Building).await?;
        let (frontend, mut candidate) = (self.clone(), release.clone());
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = frontend.try_out(&mut candidate, &declared) => outcome,
                () = frontend.closing.cancelled() => return,
            };
            // Whoever hears of the outcome may promote again at once.
            let ended = match outcome {
                Ok(started) => frontend.install(candidate, started, alone).await,
                Err(error) => {
                    drop(alone);
                    frontend.refuse(candidate, error.into()).await
                }
            };
            if let Err(error) = ended {
                tracing::error!(
                    frontend = frontend.name,
                    "the end of a promotion was not recorded: {error}"
                );
            }
        });
        Ok(release)
    }

    /// A forced one gets through even if it did not start.
    async fn try_out(
        &self,
        release: &mut Release,
        declared: &Manifest,
    ) -> Result<std::result::Result<Arc<Instance>, ServeError>> {
        let started = match self.start_release(release).await.map_err(ServeError::from) {
            Err(failure) if !release.forced || failure.hop == Hop::Sandbox => {
                return Err(failure.into());
            }
            started => started,
        };
        if let Ok(instance) = &started
            && !release.forced
        {
            self.verify(release, declared, &instance.app).await?;
        }
        if self.is_desktop {
            self.ask(release).await?;
        }
        Ok(started)
    }

    async fn verify(&self, release: &mut Release, declared: &Manifest, app: &App) -> Result<()> {
        *release = self.set_status(release.clone(), ReleaseStatus::Verifying).await?;
        for verifier in declared
            .verifiers
            .iter()
            .filter(|one| one.info.frontend.as_ref().is_none_or(|name| *name == self.name))
        {
            release.checks.push(
                choir_verify::check(&self.workspace, &app.sandbox, verifier, Address::Running(app))
                    .await?,
            );
        }
        if let Some(failures) = Check::failures(&release.checks) {
            return Err(ServeError::app(failures).into());
        } else if !release.checks.is_empty() && release.checks.len() == declared.verifiers.len() {
            self.workspace.checkpointer.mark_good(&release.checkpoint_id).await?;
        }
        Ok(())
    }

    async fn ask(&self, release: &mut Release) -> Result<()> {
        *release = self.set_status(release.clone(), ReleaseStatus::Waiting).await?;
        let checked = match (release.forced, release.checks.len()) {
            (true, _) => "It is forced, so nothing was verified.".into(),
            (false, 0) => "It starts, but no verifier looked at it.".into(),
            (false, count) => format!("It passed {}.", plural(count, "verifier")),
        };
        let question = Question {
            held_for: None,
            workspace_id: release.workspace_id.clone(),
            run_id: None,
            kind: ApprovalKind::Promotion,
            subject: format!("Release {}: {}", release.number, release.label),
            level: Level::C,
            reason: format!(
                "{checked} Its code will be able to use the files and terminals of every workspace that you grant it."
            ),
        };
        let status = self
            .services
            .approvals
            .ask(&self.workspace.owner, question, self.workspace.gone())
            .await?;
        status.allows().then_some(()).ok_or_else(|| ServeError::app("It was not approved.").into())
    }

    async fn install(
        self: &Arc<Self>,
        release: Release,
        started: std::result::Result<Arc<Instance>, ServeError>,
        alone: impl Send,
    ) -> Result<()> {
        let mut role_state = self.live.role_state.lock().await;
        drop(alone);
        self.go_live(&mut role_state, release).await?;
        match started {
            Err(failure) if self.fall_back(&mut role_state, Some(&failure)).await? => {}
            started => self.settle(FrontendRole::Live, &mut role_state, started).await,
        }
        drop(role_state);
        self.prune().await;
        Ok(())
    }
}
