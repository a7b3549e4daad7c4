//! Which release is live, and going back to an earlier one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Event, FrontendRole, Release, ReleaseStatus, RollBack, Serving};
use choir_base::now_ms;
use choir_store::Grant;
use choir_verify::ServeError;

use crate::serving::RoleState;
use crate::{Frontend, FrontendError, Result, succession};

/// So that each request for a failing app does not wait for every earlier release to fail again.
const STRANDED_FOR: Duration = Duration::from_secs(300);
const REPORT_CHARS: usize = 500;

impl Frontend {
    /// Newest first.
    pub(crate) async fn releases(&self) -> Result<Vec<Release>> {
        Ok(self.services.store.releases(&self.workspace.info.id, &self.name).await?)
    }

    /// Returns what is live afterwards.
    pub async fn roll_back(
        self: &Arc<Self>,
        grant: &Grant,
        request: RollBack,
    ) -> Result<Option<Release>> {
        if self.is_desktop && grant.reach.is_some() {
            return Err(FrontendError::NeedsPerson);
        }
        let mut role_state = self.live.role_state.lock().await;
        self.live_release()
            .await?
            .filter(|live| request.release_id.as_ref().is_none_or(|id| *id == live.id))
            .ok_or(FrontendError::NotLive)?;
        let failure = request.boot_failure.map(|seen| ServeError {
            output: role_state.output(),
            ..ServeError::app(format!(
                "It failed to boot in a browser. {}",
                seen.chars().take(REPORT_CHARS).collect::<String>()
            ))
        });
        self.fall_back(&mut role_state, failure.as_ref()).await?;
        drop(role_state);
        self.prune().await;
        self.live_release().await
    }

    /// To the newest earlier release that starts. With `failure`, nobody asked.
    ///
    /// If none starts, the cause may lie outside them all, so an app stays as it is and none is
    /// given up. A desktop gives way to the built-in one. Returns whether the live one went.
    pub(crate) async fn fall_back(
        self: &Arc<Self>,
        role_state: &mut RoleState,
        failure: Option<&ServeError>,
    ) -> Result<bool> {
        let all = self.releases().await?;
        let Some(live) = all.iter().find(|release| release.status == ReleaseStatus::Live) else {
            return Ok(false);
        };
        if failure.is_some() && role_state.stranded_at.is_some_and(|at| at.elapsed() < STRANDED_FOR)
        {
            return Ok(false);
        }
        let (mut changes, mut successor, mut refusal) =
            (vec![self.given_up(live, failure)], None, None);
        for earlier in all.iter().filter(|release| release.status == ReleaseStatus::Replaced) {
            match self.start_release(earlier).await.map_err(ServeError::from) {
                Ok(instance) => {
                    changes.push((earlier.clone(), ReleaseStatus::Live));
                    successor = Some(instance);
                    break;
                }
                Err(failure) => {
                    changes.push(self.given_up(earlier, Some(&failure)));
                    refusal.get_or_insert(format!(
                        "Release {} would not start, so nothing was rolled back. {failure}",
                        earlier.number
                    ));
                }
            }
        }
        if successor.is_none() {
            changes.truncate(1);
            match (self.is_desktop, failure, refusal) {
                (false, Some(_), _) => {
                    role_state.stranded_at = Some(Instant::now());
                    return Ok(false);
                }
                (false, None, Some(refusal)) => return Err(ServeError::app(refusal).into()),
                _ => {}
            }
        }
        self.switch(role_state, changes).await?;
        match successor {
            Some(instance) => self.settle(FrontendRole::Live, role_state, Ok(instance)).await,
            None => self.show(FrontendRole::Live, Serving::Stopped).await,
        }
        Ok(true)
    }

    fn given_up(
        &self,
        release: &Release,
        failure: Option<&ServeError>,
    ) -> (Release, ReleaseStatus) {
        let mut release = release.clone();
        if let Some(ServeError { reason, output, .. }) = failure {
            let is_upgraded = self.is_desktop && release.build != self.services.build;
            let upgrade =
                if is_upgraded { "Choir has been upgraded since it was promoted. " } else { "" };
            (release.reason, release.output) = (Some(format!("{upgrade}{reason}")), output.clone());
        }
        (release, ReleaseStatus::RolledBack)
    }

    pub(crate) async fn go_live(&self, role_state: &mut RoleState, release: Release) -> Result<()> {
        let mut changes = vec![(release, ReleaseStatus::Live)];
        changes.extend(succession::demotions(self.releases().await?));
        self.switch(role_state, changes).await
    }

    pub(crate) async fn set_status(
        &self,
        release: Release,
        status: ReleaseStatus,
    ) -> Result<Release> {
        let release = Release { status, changed_at: now_ms(), ..release };
        let mut changed = self
            .services
            .events
            .begin(&self.workspace.owner, Event::ReleaseChanged { release: release.clone() })
            .await?;
        changed.tx.save_release(&release).await?;
        changed.commit().await?;
        Ok(release)
    }

    pub(crate) async fn refuse(
        &self,
        release: Release,
        ServeError { reason, output, .. }: ServeError,
    ) -> Result<()> {
        self.set_status(
            Release { reason: Some(reason), output, ..release },
            ReleaseStatus::Refused,
        )
        .await?;
        self.prune().await;
        Ok(())
    }

    /// All at once, so that a crash leaves exactly one live. The first is the news.
    async fn switch(
        &self,
        role_state: &mut RoleState,
        changes: Vec<(Release, ReleaseStatus)>,
    ) -> Result<()> {
        let (owner, events, changed_at) = (&self.workspace.owner, &self.services.events, now_ms());
        let all: Vec<Release> = changes
            .into_iter()
            .map(|(release, status)| Release { status, changed_at, ..release })
            .collect();
        let mut changed =
            events.begin(owner, Event::ReleaseChanged { release: all[0].clone() }).await?;
        for release in &all {
            changed.tx.save_release(release).await?;
        }
        if self.is_desktop {
            changed.tx.revoke_live_desktops(owner).await?;
        }
        changed.commit().await?;
        role_state.retire();
        self.services.accounts.recheck();
        for release in all.into_iter().skip(1) {
            events.emit(owner, Event::ReleaseChanged { release }).await?;
        }
        Ok(())
    }

    /// Removes the files of releases that will never serve again.
    pub(crate) async fn prune(&self) {
        let is_over = |release: &Release| {
            matches!(
                release.status,
                ReleaseStatus::Refused | ReleaseStatus::RolledBack | ReleaseStatus::Retired
            )
        };
        for release in self.releases().await.unwrap_or_default().into_iter().filter(is_over) {
            if self.running_copy(&release.id).is_none_or(|copy| copy.has_ended()) {
                self.workspace.supervisor.remove_stage(&release.id).await;
            }
        }
    }
}
