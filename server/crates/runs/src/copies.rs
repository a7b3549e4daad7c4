//! Runs in throwaway copies. Once a copy is merged or dropped, its runs belong to the original.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{CopyState, Run, RunStatus};
use choir_workspaces::{Workspace, WorkspaceError};
use futures::future::join_all;
use tokio::time::timeout;

use crate::{Result, Runs};

/// A copy that is too busy to say is taken to hold work.
const LOOK_WITHIN: Duration = Duration::from_secs(10);
/// What takes longer, such as deleting a million files, goes on in the background.
const CLEARED_WITHIN: Duration = Duration::from_secs(3);

impl Runs {
    /// With its runs cancelled, and its copies. Those that hold work stop it, unless they are to be discarded.
    pub async fn destroy_workspace(
        &self,
        workspace: &Arc<Workspace>,
        discards_copies: bool,
    ) -> Result<()> {
        let (copies, mut unmerged) =
            (self.services.workspaces.copies_of(workspace).await?, Vec::new());
        for copy in copies.iter().filter(|_| !discards_copies) {
            let look = tokio::spawn({
                let copy = copy.clone();
                async move { copy.holds_work().await }
            });
            if !matches!(timeout(LOOK_WITHIN, look).await, Ok(Ok(Ok(false)))) {
                unmerged.push(format!("“{}”", copy.info.name));
            }
        }
        if !unmerged.is_empty() {
            return Err(WorkspaceError::Unmerged(unmerged).into());
        }
        for copy in copies {
            self.close(&copy, CopyState::Dropped).await?;
        }
        self.close(workspace, CopyState::Dropped).await
    }

    /// On this node, for a user who has been disabled.
    pub async fn stop_all_of(&self, owner: &choir_api::UserId) -> Result<()> {
        let (all, node) =
            (self.services.workspaces.list(owner).await?, self.services.workspaces.node());
        for one in all.iter().filter(|one| one.host.as_ref().map(|host| &host.id) == node) {
            let workspace = self.services.workspaces.get(owner, &one.id).await?;
            self.stop_sandbox(&workspace).await;
        }
        Ok(())
    }

    /// Only for the run that took the copy, and only if nothing was done in it.
    pub(crate) async fn drop_copy_taken_by(
        &self,
        run: &Run,
        workspace: &Arc<Workspace>,
    ) -> Result<()> {
        let runs = self.services.store.runs_in(&workspace.info.id).await?;
        if runs.first().is_some_and(|first| first.id == run.id)
            && !workspace.holds_work().await.unwrap_or(true)
        {
            self.close(workspace, CopyState::Dropped).await?;
        }
        Ok(())
    }

    /// Destroys it. If it is a copy, its runs say what became of it.
    pub async fn close(&self, workspace: &Arc<Workspace>, state: CopyState) -> Result<()> {
        workspace.supervisor.wind_up(self.cancel_all_in(workspace)).await;
        self.services.workspaces.close(workspace, state).await?;
        let (all, workspace) = (self.services.workspaces.clone(), workspace.clone());
        let late = self.controls_in(&workspace);
        let cleared = tokio::spawn(async move {
            join_all(late.iter().map(|run| run.stop_as(RunStatus::Cancelled))).await;
            all.clear_away(&workspace).await;
        });
        let _ = timeout(CLEARED_WITHIN, cleared).await;
        Ok(())
    }
}
