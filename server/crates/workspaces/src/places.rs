//! How many sandboxes each user has running.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use choir_api::{UserId, WorkspaceId};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Result, Workspace, WorkspaceError};

#[derive(Default)]
pub struct Places {
    workspaces: Mutex<HashMap<UserId, HashMap<WorkspaceId, Weak<Workspace>>>>,
    /// Counted apart, so that releases never keep a workspace from starting.
    stages: Mutex<HashMap<UserId, Arc<Semaphore>>>,
}

/// Held while a sandbox runs.
pub struct Place(Arc<Places>, UserId, WorkspaceId);

impl Places {
    pub fn of(&self, owner: &UserId) -> Vec<Arc<Workspace>> {
        self.workspaces
            .lock()
            .get(owner)
            .into_iter()
            .flat_map(HashMap::values)
            .filter_map(Weak::upgrade)
            .collect()
    }

    pub fn count(&self) -> usize {
        self.workspaces.lock().values().map(HashMap::len).sum()
    }

    /// At the limit, the sandbox that has been idle longest makes room.
    pub async fn take(self: &Arc<Self>, workspace: &Arc<Workspace>) -> Result<Place> {
        let quotas = workspace.services.store.quotas(&workspace.owner).await?;
        let most = choir_api::Quotas::lower(quotas.sandboxes, workspace.services.sandboxes_a_user);
        if let Some(place) = self.take_free(workspace, most) {
            return Ok(place);
        }
        let mut others = self.of(&workspace.owner);
        others.sort_by_cached_key(|other| std::cmp::Reverse(other.activity.unused_for()));
        for other in others {
            other.stop_if_idle().await;
            if let Some(place) = self.take_free(workspace, most) {
                return Ok(place);
            }
        }
        Err(WorkspaceError::TooManyRunning(most))
    }

    pub fn take_stage(&self, owner: &UserId, most: usize) -> Result<OwnedSemaphorePermit> {
        let own = self
            .stages
            .lock()
            .entry(owner.clone())
            .or_insert_with(|| Arc::new(Semaphore::new(most)))
            .clone();
        own.try_acquire_owned().or(Err(WorkspaceError::TooManyStages(most)))
    }

    fn take_free(self: &Arc<Self>, workspace: &Arc<Workspace>, most: usize) -> Option<Place> {
        let mut all = self.workspaces.lock();
        let own = all.entry(workspace.owner.clone()).or_default();
        (own.len() < most).then(|| {
            own.insert(workspace.info.id.clone(), Arc::downgrade(workspace));
            Place(self.clone(), workspace.owner.clone(), workspace.info.id.clone())
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.workspaces.lock().entry(self.1.clone()).or_default().remove(&self.2);
    }
}
