//! Listing the built roots, and removing those that nothing uses.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{BuiltEnvironment, UserId};

use crate::removing::remove_folder;
use crate::{Result, Services, Workspaces};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

impl Services {
    /// Of `at_once`, even those that were in use lately.
    pub(crate) async fn remove_unused_roots(
        self: Arc<Self>,
        at_once: Option<UserId>,
    ) -> Result<()> {
        // A root that is applied after the list was read must not seem unused.
        let leased = self.roots.hold_leased();
        let applied = self.store.environments_on(self.node()).await?;
        let due = self.roots.take_unused(&applied, at_once.as_ref());
        drop(leased);
        for folder in due {
            remove_folder(folder).await;
        }
        Ok(())
    }
}

impl Workspaces {
    pub async fn built_environments(&self, owner: &UserId) -> Result<Vec<BuiltEnvironment>> {
        let services = &self.services;
        Ok(services.roots.list(owner, &services.store.environments_on(services.node()).await?))
    }

    pub async fn prune_environments(&self, owner: &UserId) -> Result<()> {
        self.services.clone().remove_unused_roots(Some(owner.clone())).await
    }

    pub fn has_root(&self, id: &str) -> bool {
        self.services.roots.has(id)
    }

    /// Never returns.
    pub async fn sweep_roots(self: Arc<Self>) {
        loop {
            if let Err(error) = self.services.clone().remove_unused_roots(None).await {
                tracing::error!("unused environments were not removed: {error}");
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }
}
