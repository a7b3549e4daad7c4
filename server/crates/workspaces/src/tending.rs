//! What goes on for as long as a sandbox runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Event, Resource, SandboxChange};
use choir_daemon::protocol::{Breach, Request, Rescan, TerminalRequest};
use choir_sandbox::{Outbound, Sandbox};
use tokio::time::timeout;

use crate::Workspace;
use crate::keeper::SandboxKeeper;

const MESSAGE_CHARS: usize = 500;
/// Between checkpoints of files that a program keeps rewriting.
const CHURN_RESTS_FOR: Duration = Duration::from_secs(30);

impl Workspace {
    pub(crate) fn tend(
        self: Arc<Self>,
        sandbox: Arc<Sandbox>,
        keeper: Arc<SandboxKeeper>,
    ) -> futures::future::BoxFuture<'static, ()> {
        Box::pin(async move {
            tokio::join!(
                self.announce(SandboxChange::Started),
                self.checkpoint_after(Request::Terminal(TerminalRequest::WatchQuiet), &sandbox),
                self.checkpoint_after(Request::WatchWrites, &sandbox),
                self.thin_as_it_grows(&sandbox),
                self.checkpoint_after_commands(&sandbox),
                self.serve_gate(&sandbox, &keeper),
                self.report_breaches(&sandbox),
                self.trim_attachments(&sandbox),
                self.report_ports(&sandbox),
                self.report_stirrings(&sandbox),
                self.stop_when_idle(&sandbox),
                self.stop_at_wall_time(&sandbox),
            );
            // It is on disk, and a sandbox that starts scans everything in any case.
            self.ledger.lock().await.cache = Default::default();
            if !sandbox.was_stopped() {
                self.running
                    .lock()
                    .await
                    .take_if(|running| Arc::ptr_eq(&running.sandbox, &sandbox));
                self.announce(SandboxChange::Died).await;
            }
        })
    }

    async fn checkpoint_after(&self, quiet: Request, sandbox: &Arc<Sandbox>) {
        let Ok(mut watch) = sandbox.open(quiet).await else {
            return;
        };
        while watch.replies.wait::<()>().await.is_ok() {
            self.checkpoint_quietly(sandbox, Rescan::IfDue).await;
            if self.ledger.lock().await.is_churning {
                let _ = timeout(CHURN_RESTS_FOR, sandbox.stopped()).await;
            }
        }
    }

    async fn checkpoint_after_commands(&self, sandbox: &Arc<Sandbox>) {
        while sandbox.is_running() {
            tokio::select! {
                () = self.activity.commands_fell_quiet() => self.checkpoint_quietly(sandbox, Rescan::IfDue).await,
                () = sandbox.stopped() => {}
            }
        }
    }

    pub(crate) async fn serve_gate(&self, sandbox: &Sandbox, keeper: &Arc<SandboxKeeper>) {
        while let Some(Outbound { stream, place }) = sandbox.next_outbound().await {
            let (services, keeper) = (self.services.clone(), keeper.clone());
            tokio::spawn(async move {
                let id = choir_daemon::mux::stream_id(&stream);
                keeper.ended.run_until_cancelled(services.gate.serve(&keeper, id, stream)).await;
                drop(place);
            });
        }
        keeper.ended.cancel();
    }

    async fn report_stirrings(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.open(Request::WatchFolders).await else { return };
        while watch.replies.wait::<()>().await.is_ok() {
            self.services.events.stir(&self.owner, &self.info.id);
            // The daemon keeps a slower pace than this, but is not trusted to.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn report_breaches(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.open(Request::WatchLimits).await else { return };
        let mut recent: Vec<(Resource, Instant)> = Vec::new();
        while let Ok(Breach { resource, message }) = watch.replies.wait().await {
            // A long build is at its CPU limit throughout, and that is no news.
            recent.retain(|(resource, at)| {
                at.elapsed()
                    < Duration::from_secs(if *resource == Resource::Cpu { 3600 } else { 5 })
            });
            if recent.iter().all(|(reported, _)| *reported != resource) {
                recent.push((resource, Instant::now()));
                self.report_limit(resource, message.chars().take(MESSAGE_CHARS).collect()).await;
            }
        }
    }

    async fn report_limit(&self, resource: Resource, message: String) {
        self.emit_or_log(Event::LimitReached {
            workspace_id: self.info.id.clone(),
            run_id: self.active_run.id(),
            resource,
            message,
        })
        .await;
    }

    async fn stop_when_idle(&self, sandbox: &Sandbox) {
        let idle_after = self.services.idle_after;
        while timeout(idle_after / 4, sandbox.stopped()).await.is_err() {
            if self.activity.unused_for() >= idle_after {
                self.stop_if_idle().await;
            }
        }
    }

    async fn stop_at_wall_time(&self, sandbox: &Sandbox) {
        let seconds = self.most(Resource::WallTime);
        if timeout(Duration::from_secs(seconds), sandbox.stopped()).await.is_err() {
            let most = Resource::WallTime.amount(seconds);
            let message = format!(
                "The sandbox had run for its limit of {most}, so it was stopped. Its files are kept, and it starts again when it is used."
            );
            self.report_limit(Resource::WallTime, message).await;
            self.stop_for(Some(SandboxChange::OutOfTime)).await;
        }
    }

    pub async fn checkpoint_quietly(&self, sandbox: &Arc<Sandbox>, rescan: Rescan) {
        self.recorder(sandbox).await.record_quietly(rescan).await;
    }
}
