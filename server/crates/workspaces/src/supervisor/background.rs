//! What goes on for as long as a sandbox runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Event, Resource, SandboxChange};
use choir_daemon_rpc::calls::{self, Call, Never};
use choir_daemon_rpc::{Breach, Rescan, Sandbox};
use tokio::time::timeout;

use super::Supervisor;
use crate::egress::SandboxEgress;
use crate::files::trim_attachments;

const MESSAGE_CHARS: usize = 500;
/// Between checkpoints of files that a program keeps rewriting.
const CHURN_RESTS_FOR: Duration = Duration::from_secs(30);

impl Supervisor {
    pub(super) fn supervise(
        self: Arc<Self>,
        sandbox: Arc<Sandbox>,
        policy: Arc<SandboxEgress>,
    ) -> futures::future::BoxFuture<'static, ()> {
        Box::pin(async move {
            tokio::join!(
                self.announce(SandboxChange::Started),
                self.checkpoint_after(calls::WatchTerminals, &sandbox),
                self.checkpoint_after(calls::WatchWrites, &sandbox),
                self.checkpointer.thin_as_it_grows(&sandbox),
                self.checkpoint_after_commands(&sandbox),
                policy.serve(),
                self.report_breaches(&sandbox),
                trim_attachments(&self.context, &self.checkpointer, &sandbox),
                self.report_ports(&sandbox),
                self.report_services(&sandbox),
                self.keep_sign_ins_fresh(&sandbox),
                self.report_file_changes(&sandbox),
                self.stop_when_idle(&sandbox),
                self.stop_at_wall_time(&sandbox),
            );
            self.checkpointer.drop_stat_cache().await;
            if !sandbox.was_stopped() {
                self.running
                    .lock()
                    .await
                    .take_if(|running| Arc::ptr_eq(&running.sandbox, &sandbox));
                self.announce(SandboxChange::Died).await;
            }
        })
    }

    async fn checkpoint_after(
        &self,
        quiet: impl Call<Reply = Never, Output = ()>,
        sandbox: &Arc<Sandbox>,
    ) {
        let Ok(mut watch) = sandbox.stream(quiet).await else {
            return;
        };
        while watch.replies.wait().await.is_ok() {
            self.checkpointer.checkpoint_quietly(sandbox, Rescan::IfDue).await;
            if self.checkpointer.is_churning().await {
                let _ = timeout(CHURN_RESTS_FOR, sandbox.stopped()).await;
            }
        }
    }

    async fn checkpoint_after_commands(&self, sandbox: &Arc<Sandbox>) {
        while sandbox.is_running() {
            tokio::select! {
                () = self.checkpointer.activity.commands_fell_quiet() => self.checkpointer.checkpoint_quietly(sandbox, Rescan::IfDue).await,
                () = sandbox.stopped() => {}
            }
        }
    }

    async fn report_file_changes(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.stream(calls::WatchFolders).await else { return };
        while watch.replies.wait().await.is_ok() {
            self.context
                .services
                .events
                .notify_files_changed(&self.context.owner, &self.context.info.id);
            // The daemon keeps a slower pace than this, but is not trusted to.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn report_breaches(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.stream(calls::WatchLimits).await else { return };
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
        self.context
            .emit_or_log(Event::LimitReached {
                workspace_id: self.context.info.id.clone(),
                run_id: self.egress.active_run(),
                resource,
                message,
            })
            .await;
    }

    async fn stop_when_idle(&self, sandbox: &Sandbox) {
        let idle_after = self.context.services.idle_after;
        while timeout(idle_after / 4, sandbox.stopped()).await.is_err() {
            if self.unused_for() >= idle_after {
                self.stop_if_idle().await;
            }
        }
    }

    async fn stop_at_wall_time(&self, sandbox: &Sandbox) {
        let seconds = self.context.most(Resource::WallTime);
        if timeout(Duration::from_secs(seconds), sandbox.stopped()).await.is_err() {
            let most = Resource::WallTime.amount(seconds);
            let message = format!(
                "The sandbox had run for its limit of {most}, so it was stopped. Its files are kept, and it starts again when it is used."
            );
            self.report_limit(Resource::WallTime, message).await;
            self.stop_for(Some(SandboxChange::OutOfTime)).await;
        }
    }
}
