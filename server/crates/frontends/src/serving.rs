//! Keeping each role served: starting it on demand, watching it, and acting when it fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{FrontendRole, Hop, Release, ReleaseId, Serving};
use choir_verify::{App, Manifest, Trouble};
use choir_workspaces::Stage;
use futures::future::BoxFuture;
use tokio::sync::MutexGuard;

use crate::{Frontend, FrontendError, Instance, Result};

/// So that the requests that waited for one failed start do not each try another.
const FAILURE_STANDS_FOR: Duration = Duration::from_secs(2);
/// A second crash this soon is a loop.
const CRASH_LOOP_WITHIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Seat {
    /// A request waits here while the role starts or changes hands.
    pub occupant: tokio::sync::Mutex<Occupant>,
    state: parking_lot::Mutex<Serving>,
}

#[derive(Default)]
pub struct Occupant {
    instance: Option<Arc<Instance>>,
    failure: Option<(Instant, Trouble)>,
    crashed_at: Option<Instant>,
}

enum Ending {
    Crashed(Trouble),
    Silent(Trouble),
    Unwanted,
}

impl Seat {
    pub fn state(&self) -> Serving {
        self.state.lock().clone()
    }
}

impl Occupant {
    /// It finishes the requests that it has.
    pub fn retire(&mut self) {
        std::mem::take(self).instance.inspect(|old| old.retired.cancel());
    }

    pub fn output(&self) -> String {
        self.instance.as_ref().map(|instance| instance.app.output()).unwrap_or_default()
    }

    fn known(&self) -> Option<std::result::Result<Arc<Instance>, Trouble>> {
        let failure = self.failure.as_ref().filter(|(at, _)| at.elapsed() < FAILURE_STANDS_FOR);
        let instance = self.instance.clone().inspect(|instance| instance.note_use());
        instance.map(Ok).or(failure.map(|(_, trouble)| Err(trouble.clone())))
    }
}

impl From<FrontendError> for Trouble {
    fn from(error: FrontendError) -> Self {
        match error {
            FrontendError::Trouble(trouble) => trouble,
            FrontendError::Mistake(_) | FrontendError::NotFound => Self::app(error),
            _ => Self::sandbox(error),
        }
    }
}

impl Frontend {
    /// What serves this role. A caller that finds it starting, or being rolled back, waits.
    pub async fn reach(
        self: &Arc<Self>,
        role: FrontendRole,
    ) -> std::result::Result<Arc<Instance>, Trouble> {
        if let Some(known) = self.seat(role).occupant.lock().await.known() {
            return known;
        }
        // On its own task, so that a caller who gives up cannot cut a roll-back short.
        tokio::spawn(self.clone().occupy(role)).await.map_err(Trouble::sandbox)?
    }

    /// Before a person opens it. Dev starts anew if its declaration has changed.
    pub async fn prepare(self: &Arc<Self>, role: FrontendRole) -> Result<Option<ReleaseId>> {
        if role == FrontendRole::Dev {
            self.workspace.checkpoint(None).await?;
            let (declared, mut seat) =
                (Manifest::newest(&self.workspace).await??, self.dev.occupant.lock().await);
            if seat
                .instance
                .as_ref()
                .is_none_or(|dev| Some(&dev.app.spec) != declared.frontend(&self.name))
            {
                seat.retire();
            }
        }
        // A desktop's frame would take a page of diagnosis for a desktop that failed to boot.
        if self.is_desktop {
            return Ok(self.reach(role).await?.release.as_ref().map(|release| release.id.clone()));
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
    ) -> BoxFuture<'static, std::result::Result<Arc<Instance>, Trouble>> {
        Box::pin(async move {
            let mut seat = self.seat(role).occupant.lock().await;
            if let Some(known) = seat.known() {
                return known;
            }
            let started = match role {
                FrontendRole::Dev => self.start_dev().await,
                FrontendRole::Live => self.start_live(&mut seat).await,
            };
            let started = started.map_err(Trouble::from);
            self.settle(role, &mut seat, started.clone()).await;
            started
        })
    }

    pub(crate) async fn settle(
        self: &Arc<Self>,
        role: FrontendRole,
        seat: &mut MutexGuard<'_, Occupant>,
        started: std::result::Result<Arc<Instance>, Trouble>,
    ) {
        let state = match started {
            Ok(instance) => {
                (seat.instance, seat.failure) = (Some(instance.clone()), None);
                tokio::spawn(self.clone().watch(role, instance));
                Serving::Running
            }
            Err(trouble) => {
                (seat.instance, seat.failure) = (None, Some((Instant::now(), trouble.clone())));
                Serving::Failed { reason: trouble.reason, output: trouble.output }
            }
        };
        self.show(role, state).await;
    }

    pub(crate) async fn show(&self, role: FrontendRole, state: Serving) {
        if std::mem::replace(&mut *self.seat(role).state.lock(), state.clone()) != state
            && let Err(error) = self.workspace.emit(self.change()).await
        {
            tracing::error!("an event was not recorded: {error}");
        }
    }

    async fn start_dev(&self) -> Result<Arc<Instance>> {
        self.show(FrontendRole::Dev, Serving::Starting).await;
        let (sandbox, declared) =
            (self.workspace.sandbox().await?, Manifest::newest(&self.workspace).await??);
        let spec = declared.frontend(&self.name).ok_or(FrontendError::NotFound)?;
        Ok(Instance::new(App::start(sandbox, spec, FrontendRole::Dev).await?, None))
    }

    /// One that will not start gives way to the one before it.
    async fn start_live(&self, seat: &mut Occupant) -> Result<Arc<Instance>> {
        loop {
            let release = self
                .live_release()
                .await?
                .ok_or_else(|| Trouble::sandbox("No release is live. Promote one in Frontends."))?;
            self.show(FrontendRole::Live, Serving::Starting).await;
            match self.start_release(&release).await.map_err(Trouble::from) {
                Ok((app, stage)) => return Ok(Instance::new(app, Some((release, stage)))),
                Err(trouble)
                    if trouble.hop != Hop::Sandbox
                        && self.fall_back(seat, Some(&trouble)).await? => {}
                Err(trouble) => return Err(trouble.into()),
            }
        }
    }

    pub(crate) async fn start_release(&self, release: &Release) -> Result<(App, Stage)> {
        let declared = Manifest::at(&self.workspace, Some(&release.checkpoint_id)).await??;
        let (spec, stage) = (
            declared.frontend(&self.name).ok_or(FrontendError::NotFound)?,
            self.workspace.stage(release).await?,
        );
        self.staged.lock().push((release.id.clone(), Arc::downgrade(&stage.sandbox)));
        if !stage.is_built {
            choir_verify::build(&stage.sandbox, spec).await?;
            stage.mark_built().await?;
        }
        Ok((App::start(stage.sandbox.clone(), spec, FrontendRole::Live).await?, stage))
    }

    fn watch(
        self: Arc<Self>,
        role: FrontendRole,
        instance: Arc<Instance>,
    ) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let ending = tokio::select! {
                biased;
                () = self.closed() => return instance.stop().await,
                () = instance.retired.cancelled() => Ending::Unwanted,
                trouble = instance.app.exited() => Ending::Crashed(trouble),
                trouble = instance.app.fell_silent(), if role == FrontendRole::Live => Ending::Silent(trouble),
                () = instance.idle_for(self.services.idle_after) => Ending::Unwanted,
            };
            let has_failed = !matches!(ending, Ending::Unwanted);
            let starts_again = self.vacate(role, &instance, ending).await.unwrap_or_else(|error| {
                tracing::error!(
                    frontend = self.name,
                    "a failed release was not rolled back: {error}"
                );
                false
            });
            if has_failed {
                instance.failed.cancel();
            } else {
                self.closing.run_until_cancelled(instance.drain()).await;
            }
            instance.stop().await;
            self.prune().await;
            if starts_again {
                let _ = self.reach(role).await;
            }
        })
    }

    /// Returns whether to start the role again without waiting for a request.
    async fn vacate(
        self: &Arc<Self>,
        role: FrontendRole,
        instance: &Arc<Instance>,
        ending: Ending,
    ) -> Result<bool> {
        let mut seat = self.seat(role).occupant.lock().await;
        if seat.instance.take_if(|seated| Arc::ptr_eq(seated, instance)).is_none() {
            return Ok(false);
        }
        let is_first = seat.crashed_at.is_none_or(|at| at.elapsed() > CRASH_LOOP_WITHIN);
        let is_forced = instance.release.as_ref().is_some_and(|release| release.forced);
        let trouble = match ending {
            Ending::Crashed(_) if role == FrontendRole::Live && is_first && !is_forced => {
                seat.crashed_at = Some(Instant::now());
                return Ok(true);
            }
            Ending::Crashed(trouble)
                if role == FrontendRole::Live || trouble.hop != Hop::Sandbox =>
            {
                trouble
            }
            Ending::Silent(trouble) => trouble,
            _ => {
                self.show(role, Serving::Stopped).await;
                return Ok(false);
            }
        };
        if role == FrontendRole::Live && self.fall_back(&mut seat, Some(&trouble)).await? {
            return Ok(self.live_release().await?.is_some());
        }
        self.settle(role, &mut seat, Err(trouble)).await;
        Ok(false)
    }
}
