//! Programs that write for the person, such as git. One runs at a time.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{AuthorKind, WsPath};
use choir_daemon_rpc::Sandbox;

use super::Files;
use crate::checkpointer::Caption;
use crate::{Result, WorkspaceError};

const SAVES_WAIT_FOR: Duration = Duration::from_secs(1);

impl Files {
    /// Saves and turns wait for it, so it may write any file.
    pub async fn run_alone<T>(
        &self,
        label: &str,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let _its_turn = self.programs.lock().await;
        self.as_person(label, paths, write).await
    }

    /// Once it proves slow, as a hook that runs tests does, others go on beside it as beside a command.
    pub async fn run_beside_others<T>(
        &self,
        label: &str,
        paths: Vec<WsPath>,
        write: impl AsyncFnOnce(Arc<Sandbox>) -> Result<T>,
    ) -> Result<T> {
        let (stopped, _its_turn) =
            (self.supervisor.interrupts.slow_work(), self.programs.lock().await);
        let (_lease, mut recorder) =
            (self.supervisor.lease().await?, self.supervisor.recorder().await?);
        recorder.record_others().await?;
        let mut work = std::pin::pin!(stopped.run_until_cancelled(write(recorder.sandbox.clone())));
        let written = match tokio::time::timeout(SAVES_WAIT_FOR, &mut work).await {
            Ok(written) => written.ok_or(WorkspaceError::Stopped)??,
            Err(_) => {
                let _running = self.supervisor.checkpointer.activity.command("git");
                drop(recorder);
                let written = work.await.ok_or(WorkspaceError::Stopped)??;
                recorder = self.supervisor.recorder().await?;
                written
            }
        };
        recorder.record_own(Caption::new(AuthorKind::User, label), paths).await?;
        Ok(written)
    }
}
