//! Watching a running copy of a frontend, and acting when it fails or is no longer wanted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{FrontendRole, Hop, Serving};
use choir_verify::ServeError;
use futures::future::BoxFuture;

use crate::instance::Phase;
use crate::{Frontend, Instance, Result};

/// A second crash this soon is a loop.
const CRASH_LOOP_WITHIN: Duration = Duration::from_secs(60);

enum Fault {
    Crashed(ServeError),
    Silent(ServeError),
}

impl Frontend {
    pub(crate) fn watch(
        self: Arc<Self>,
        role: FrontendRole,
        instance: Arc<Instance>,
    ) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let fault = tokio::select! {
                biased;
                () = self.closed() => return instance.stop().await,
                trouble = instance.app.exited() => Some(Fault::Crashed(trouble)),
                trouble = instance.app.fell_silent(), if role == FrontendRole::Live => Some(Fault::Silent(trouble)),
                () = self.unwanted(role, &instance) => None,
            };
            let starts_again = self.vacate(role, &instance, fault).await.unwrap_or_else(|error| {
                tracing::error!(
                    frontend = self.name,
                    "a failed release was not rolled back: {error}"
                );
                false
            });
            self.prune().await;
            if starts_again {
                let _ = self.reach(role).await;
            }
        })
    }

    /// Returns once it has left its seat, for being idle or replaced, and has finished its requests.
    async fn unwanted(&self, role: FrontendRole, instance: &Arc<Instance>) {
        loop {
            tokio::select! {
                () = instance.becomes(Phase::Draining) => {}
                () = instance.idle_for(self.services.idle_after) => {
                    let mut seat = self.seat(role).role_state.lock().await;
                    instance.shift(Phase::Seated, Phase::Draining);
                    if seat.instance.take_if(|seated| Arc::ptr_eq(seated, instance)).is_some() {
                        self.show(role, Serving::Stopped).await;
                    }
                }
            }
            tokio::select! {
                () = instance.becomes(Phase::Seated) => {}
                () = instance.drain() => if instance.shift(Phase::Draining, Phase::Ended) { return },
            }
        }
    }

    /// Stops it. Returns whether to start the role again without waiting for a request.
    async fn vacate(
        self: &Arc<Self>,
        role: FrontendRole,
        instance: &Arc<Instance>,
        fault: Option<Fault>,
    ) -> Result<bool> {
        let mut seat = self.seat(role).role_state.lock().await;
        let was_seated = seat.instance.take_if(|seated| Arc::ptr_eq(seated, instance)).is_some();
        instance.failed.cancel();
        instance.stop().await;
        let is_first = seat.crashed_at.is_none_or(|at| at.elapsed() > CRASH_LOOP_WITHIN);
        let is_forced = instance.release.as_ref().is_some_and(|release| release.forced);
        let trouble = match (fault.filter(|_| was_seated), role) {
            (None, _) => return Ok(false),
            (Some(Fault::Crashed(_)), FrontendRole::Live) if is_first && !is_forced => {
                seat.crashed_at = Some(Instant::now());
                return Ok(true);
            }
            (Some(Fault::Crashed(trouble)), FrontendRole::Dev) if trouble.hop == Hop::Sandbox => {
                self.show(role, Serving::Stopped).await;
                return Ok(false);
            }
            (Some(Fault::Crashed(trouble) | Fault::Silent(trouble)), _) => trouble,
        };
        if role == FrontendRole::Dev || !self.fall_back(&mut seat, Some(&trouble)).await? {
            self.settle(role, &mut seat, Err(trouble)).await;
        }
        Ok(false)
    }
}
