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
                failure = instance.app.exited() => Some(Fault::Crashed(failure)),
                failure = instance.app.fell_silent(), if role == FrontendRole::Live => Some(Fault::Silent(failure)),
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

    /// Returns once it has lost its role, for being idle or replaced, and has finished its requests.
    async fn unwanted(&self, role: FrontendRole, instance: &Arc<Instance>) {
        loop {
            tokio::select! {
                () = instance.becomes(Phase::Draining) => {}
                () = instance.idle_for(self.services.idle_after) => {
                    let mut role_state = self.slot(role).role_state.lock().await;
                    instance.shift(Phase::Seated, Phase::Draining);
                    if role_state.instance.take_if(|current| Arc::ptr_eq(current, instance)).is_some() {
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
        let mut role_state = self.slot(role).role_state.lock().await;
        let was_current =
            role_state.instance.take_if(|current| Arc::ptr_eq(current, instance)).is_some();
        instance.failed.cancel();
        instance.stop().await;
        let is_first = role_state.crashed_at.is_none_or(|at| at.elapsed() > CRASH_LOOP_WITHIN);
        let is_forced = instance.release.as_ref().is_some_and(|release| release.forced);
        let failure = match (fault.filter(|_| was_current), role) {
            (None, _) => return Ok(false),
            (Some(Fault::Crashed(_)), FrontendRole::Live) if is_first && !is_forced => {
                role_state.crashed_at = Some(Instant::now());
                return Ok(true);
            }
            (Some(Fault::Crashed(failure)), FrontendRole::Dev) if failure.hop == Hop::Sandbox => {
                self.show(role, Serving::Stopped).await;
                return Ok(false);
            }
            (Some(Fault::Crashed(failure) | Fault::Silent(failure)), _) => failure,
        };
        if role == FrontendRole::Dev || !self.fall_back(&mut role_state, Some(&failure)).await? {
            self.settle(role, &mut role_state, Err(failure)).await;
        }
        Ok(false)
    }
}
