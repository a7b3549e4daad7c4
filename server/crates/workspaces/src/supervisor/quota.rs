//! How many sandboxes each user has running.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use choir_api::{UserId, WorkspaceId};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Supervisor;
use crate::{Result, WorkspaceError};

#[derive(Default)]
pub struct SandboxQuota {
    workspaces: Mutex<HashMap<UserId, HashMap<WorkspaceId, Weak<Supervisor>>>>,
    /// Counted apart, so that releases never keep a workspace from starting.
    stages: Mutex<HashMap<UserId, Arc<Semaphore>>>,
}

/// Held while a sandbox runs.
pub struct SandboxSlot(Arc<SandboxQuota>, UserId, WorkspaceId);

impl SandboxQuota {
    pub fn of(&self, owner: &UserId) -> Vec<Arc<Supervisor>> {
        self.workspaces
            .lock()
            .get(owner)
            .into_iter()
            .flat_map(HashMap::values)
            .filter_map(Weak::upgrade)
            .collect()
    }

    pub fn running(&self, owner: &UserId) -> Vec<WorkspaceId> {
        self.workspaces.lock().get(owner).into_iter().flat_map(HashMap::keys).cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.workspaces.lock().values().map(HashMap::len).sum()
    }

    /// At the limit, the sandbox that has been idle longest makes room.
    pub async fn take(self: &Arc<Self>, supervisor: &Arc<Supervisor>) -> Result<SandboxSlot> {
        let quotas = supervisor.context.services.store.quotas(&supervisor.context.owner).await?;
        let most = choir_api::Quotas::lower(
            quotas.sandboxes,
            supervisor.context.services.sandboxes_a_user,
        );
        if let Some(slot) = self.take_free(supervisor, most) {
            return Ok(slot);
        }
        let mut others = self.of(&supervisor.context.owner);
        others.sort_by_cached_key(|other| std::cmp::Reverse(other.unused_for()));
        for other in others {
            other.stop_if_idle().await;
            if let Some(slot) = self.take_free(supervisor, most) {
                return Ok(slot);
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

    fn take_free(
        self: &Arc<Self>,
        supervisor: &Arc<Supervisor>,
        most: usize,
    ) -> Option<SandboxSlot> {
        let mut all = self.workspaces.lock();
        let own = all.entry(supervisor.context.owner.clone()).or_default();
        (own.len() < most).then(|| {
            own.insert(supervisor.context.info.id.clone(), Arc::downgrade(supervisor));
            SandboxSlot(
                self.clone(),
                supervisor.context.owner.clone(),
                supervisor.context.info.id.clone(),
            )
        })
    }
}

impl Drop for SandboxSlot {
    fn drop(&mut self) {
        self.0.workspaces.lock().entry(self.1.clone()).or_default().remove(&self.2);
    }
}
