//! The workspaces that are open on this node.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use choir_api::{UserId, WorkspaceId};
use futures::future::BoxFuture;
use parking_lot::Mutex;

use crate::supervisor::SandboxQuota;
use crate::{Result, Services, Workspace, WorkspaceError};

pub struct Workspaces {
    this: Weak<Self>,
    pub(crate) services: Arc<Services>,
    opened: Mutex<HashMap<WorkspaceId, Arc<Workspace>>>,
    /// How many have been destroyed, and so taken out of `opened`.
    forgotten: AtomicU64,
    pub(crate) quota: Arc<SandboxQuota>,
    /// Held while a folder from another node takes its place.
    pub(crate) receiving: tokio::sync::Mutex<()>,
}

impl Workspaces {
    pub async fn open(services: Services) -> Result<Arc<Self>> {
        let workspaces = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            services: Arc::new(services),
            opened: Mutex::default(),
            forgotten: 0.into(),
            quota: Arc::default(),
            receiving: Default::default(),
        });
        workspaces.remove_leftovers().await?;
        Ok(workspaces)
    }

    pub async fn list(&self, owner: &UserId) -> Result<Vec<choir_api::Workspace>> {
        Ok(self.services.store.workspaces(owner).await?)
    }

    /// Another user's workspace is not found, and another node's is elsewhere.
    pub fn get<'a>(
        &'a self,
        owner: &'a UserId,
        id: &'a WorkspaceId,
    ) -> BoxFuture<'a, Result<Arc<Workspace>>> {
        Box::pin(async move {
            loop {
                let known =
                    self.opened.lock().get(id).filter(|known| known.owner == *owner).cloned();
                if let Some(known) = &known {
                    let Some(retirement) = known.context.retirement.get() else {
                        return known.context.require_open().map(|()| known.clone());
                    };
                    retirement.cancelled().await;
                    // A move that was cut short may still be committing, and holds this lock until then.
                    drop(self.services.store.write_for(owner).await?);
                }
                let forgotten = self.forgotten.load(Ordering::SeqCst);
                let loaded = Arc::new(self.load(owner, id).await?);
                // If another was opened meanwhile, it may have been retired or destroyed since.
                let mut opened = self.opened.lock();
                if opened.get(id).map(Arc::as_ptr) == known.as_ref().map(Arc::as_ptr)
                    && forgotten == self.forgotten.load(Ordering::SeqCst)
                {
                    opened.insert(id.clone(), loaded.clone());
                    return Ok(loaded);
                }
            }
        })
    }

    pub(crate) fn forget(&self, id: &WorkspaceId) {
        self.forgotten.fetch_add(1, Ordering::SeqCst);
        self.opened.lock().remove(id);
    }

    async fn load(&self, owner: &UserId, id: &WorkspaceId) -> Result<Workspace> {
        let services = &self.services;
        let (stored, user) =
            tokio::try_join!(services.store.workspace(owner, id), services.store.user(owner))?;
        let stored = stored.ok_or(WorkspaceError::NotFound("workspace"))?;
        services.require_here(stored.info.host.clone())?;
        Ok(Workspace::assemble(
            stored,
            user,
            services.clone(),
            self.this.clone(),
            self.quota.clone(),
        ))
    }

    /// After a change of their model, variables or set-up. Programs that start from now on get it.
    pub async fn provision_anew(&self, owner: &UserId) {
        futures::future::join_all(
            self.quota.of(owner).iter().map(|running| running.provision_anew()),
        )
        .await;
    }

    /// Checkpoints and stops every sandbox.
    pub async fn shut_down(&self) {
        let all: Vec<_> = self.opened.lock().values().cloned().collect();
        futures::future::join_all(all.iter().map(|workspace| workspace.supervisor.stop_for(None)))
            .await;
        futures::future::join_all(all.iter().map(|workspace| workspace.probes.remove_all())).await;
        self.services.tiers.local.tidy().await;
    }
}
