//! Keeping each role served, by starting it on demand.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{FrontendRole, Hop, Release, ReleaseId, Serving};
use choir_verify::{App, ServeError};
use futures::future::BoxFuture;

use crate::instance::{Home, Phase};
use crate::{Frontend, FrontendError, Instance, InstanceLease, Result};

/// So that the requests that waited for one failed start do not each try another.
const FAILURE_STANDS_FOR: Duration = Duration::from_secs(2);
const WATCHER: &str = "/.choir/kit/watch.js";

#[derive(Default)]
pub struct RoleSlot {
    /// A request waits here while the role starts or changes hands.
    pub role_state: tokio::sync::Mutex<RoleState>,
    state: parking_lot::Mutex<Serving>,
}

#[derive(Default)]
pub struct RoleState {
    pub instance: Option<Arc<Instance>>,
    failure: Option<(Instant, ServeError)>,
    pub crashed_at: Option<Instant>,
    /// When a roll-back last found no earlier release that would start.
    pub stranded_at: Option<Instant>,
}

impl RoleSlot {
    pub fn state(&self) -> Serving {
        self.state.lock().clone()
    }
}

impl RoleState {
    /// It finishes the requests that it has.
    pub fn retire(&mut self) {
        std::mem::take(self).instance.inspect(|old| _ = old.shift(Phase::Seated, Phase::Draining));
    }

    pub fn output(&self) -> String {
        self.instance.as_ref().map(|instance| instance.app.output()).unwrap_or_default()
    }

    fn known(&self) -> Option<std::result::Result<InstanceLease, ServeError>> {
        let failure = self.failure.as_ref().filter(|(at, _)| at.elapsed() < FAILURE_STANDS_FOR);
        let instance = self.instance.as_ref().map(Instance::lease);
        instance.map(Ok).or(failure.map(|(_, failure)| Err(failure.clone())))
    }
}

impl From<FrontendError> for ServeError {
    fn from(error: FrontendError) -> Self {
        match error {
            FrontendError::NotServing(failure) => failure,
            FrontendError::Manifest(_) | FrontendError::NotFound => Self::app(error),
            _ => Self::sandbox(error),
        }
    }
}

impl Frontend {
    /// What serves this role. A caller that finds it starting, or being rolled back, waits.
    pub async fn reach(
        self: &Arc<Self>,
        role: FrontendRole,
    ) -> std::result::Result<InstanceLease, ServeError> {
        if let Some(known) = self.slot(role).role_state.lock().await.known() {
            return known;
        }
        // On its own task, so that a caller who gives up cannot cut a roll-back short.
        tokio::spawn(self.clone().occupy(role)).await.map_err(ServeError::sandbox)?
    }

    /// Before a person opens it. Dev starts anew if its declaration has changed.
    pub async fn prepare(self: &Arc<Self>, role: FrontendRole) -> Result<Option<ReleaseId>> {
        if role == FrontendRole::Dev {
            self.workspace.checkpoint(None).await?;
            let (declared, mut role_state) = (
                choir_verify::newest_manifest(&self.workspace).await??,
                self.dev.role_state.lock().await,
            );
            if role_state
                .instance
                .as_ref()
                .is_none_or(|dev| Some(&dev.app.spec) != declared.frontend(&self.name))
            {
                role_state.retire();
            }
        }
        // A desktop's frame would take a page of diagnosis for a desktop that failed to boot.
        if self.is_desktop {
            return Ok(self
                .reach(role)
                .await?
                .instance
                .release
                .as_ref()
                .map(|release| release.id.clone()));
        }
        Ok(self
            .live_release()
            .await?
            .filter(|_| role == FrontendRole::Live)
            .map(|release| release.id))
    }

    fn occupy(
        self: Arc<Self>,
        role: FrontendRole,
    ) -> BoxFuture<'static, std::result::Result<InstanceLease, ServeError>> {
        Box::pin(async move {
            let mut role_state = self.slot(role).role_state.lock().await;
            if let Some(known) = role_state.known() {
                return known;
            }
            let started = match role {
                FrontendRole::Dev => self.start_dev().await,
                FrontendRole::Live => self.start_live().await,
            };
            let started = started.map_err(ServeError::from);
            if let Err(failure) = &started
                && role == FrontendRole::Live
                && failure.hop != Hop::Sandbox
                && self.fall_back(&mut role_state, Some(failure)).await?
            {
                return role_state.known().unwrap_or(Err(failure.clone()));
            }
            let lease = started.as_ref().map(Instance::lease).map_err(ServeError::clone);
            self.settle(role, &mut role_state, started).await;
            lease
        })
    }

    pub(crate) async fn settle(
        self: &Arc<Self>,
        role: FrontendRole,
        role_state: &mut RoleState,
        started: std::result::Result<Arc<Instance>, ServeError>,
    ) {
        let state = match started {
            Ok(instance) => {
                (role_state.instance, role_state.failure) = (Some(instance.clone()), None);
                if !instance.is_watched.swap(true, std::sync::atomic::Ordering::Relaxed) {
                    tokio::spawn(self.clone().watch(role, instance));
                }
                Serving::Running
            }
            Err(failure) => {
                (role_state.instance, role_state.failure) =
                    (None, Some((Instant::now(), failure.clone())));
                Serving::Failed { reason: failure.reason, output: failure.output }
            }
        };
        self.show(role, state).await;
    }

    pub(crate) async fn show(&self, role: FrontendRole, state: Serving) {
        if std::mem::replace(&mut *self.slot(role).state.lock(), state.clone()) != state
            && let Err(error) = self.workspace.emit(self.change()).await
        {
            tracing::error!("an event was not recorded: {error}");
        }
    }

    async fn start_dev(&self) -> Result<Arc<Instance>> {
        self.show(FrontendRole::Dev, Serving::Starting).await;
        let (sandbox, declared) = (
            self.workspace.sandbox().await?,
            choir_verify::newest_manifest(&self.workspace).await??,
        );
        let spec = declared.frontend(&self.name).ok_or(FrontendError::NotFound)?;
        let app = App::start(sandbox.client(), spec, FrontendRole::Dev).await?;
        Ok(Instance::new(app, None, Home::Workspace { _lease: sandbox }))
    }

    async fn start_live(&self) -> Result<Arc<Instance>> {
        let release = self
            .live_release()
            .await?
            .ok_or_else(|| ServeError::sandbox("No release is live. Promote one in Frontends."))?;
        self.show(FrontendRole::Live, Serving::Starting).await;
        self.start_release(&release).await
    }

    pub(crate) async fn start_release(&self, release: &Release) -> Result<Arc<Instance>> {
        // Two copies must never share its files.
        if let Some(earlier) = self.running_copy(&release.id) {
            if earlier.shift(Phase::Draining, Phase::Seated) {
                earlier.note_use();
                return Ok(earlier);
            }
            earlier.stop().await;
        }
        let declared =
            choir_verify::manifest_at(&self.workspace, Some(&release.checkpoint_id)).await??;
        let (spec, stage) = (
            declared.frontend(&self.name).ok_or(FrontendError::NotFound)?,
            self.workspace.supervisor.stage(release).await?,
        );
        if !stage.is_built {
            if let Some(line) = spec.build.as_ref().or(stage.setup.as_ref()) {
                choir_verify::build(&stage.sandbox, line, spec.build_within).await?;
                stage.start_services().await?;
            }
            stage.mark_built().await?;
        }
        let app = App::start(stage.sandbox.clone(), spec, FrontendRole::Live).await?;
        // A frame that hears nothing cannot tell this from a page that never reached its browser.
        if self.is_desktop && !app.first_page().await.contains(WATCHER) {
            return Err(ServeError {
                output: app.output(),
                ..ServeError::app("The page is blank, or has lost its `watch.js` script.")
            }
            .into());
        }
        let instance = Instance::new(app, Some(release.clone()), Home::Stage(stage));
        self.copies.lock().push((release.id.clone(), Arc::downgrade(&instance)));
        Ok(instance)
    }

    pub(crate) fn running_copy(&self, release: &ReleaseId) -> Option<Arc<Instance>> {
        let mut copies = self.copies.lock();
        copies.retain(|(_, copy)| copy.strong_count() > 0);
        copies.iter().rfind(|(id, _)| id == release)?.1.upgrade()
    }
}
