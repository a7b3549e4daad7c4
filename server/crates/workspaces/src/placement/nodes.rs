//! Which node holds a workspace. A node opens only its own, and says where the others are.

use std::time::Duration;

use choir_api::{
    Event, Host, Isolation, NodeId, SandboxState, SnapshotId, Tier, UserId, WorkspaceChange,
    WorkspaceId,
};
use choir_cluster::Call;
use serde::de::DeserializeOwned;

use crate::{Result, Services, WorkspaceError, Workspaces};

/// A page or a start waits no longer to learn whether sandboxes work.
const TRIAL_HOLDS_FOR: Duration = Duration::from_secs(4);

impl Services {
    pub(crate) fn check_offered(&self, tier: Tier) -> Result<()> {
        let offered = self.tiers.offered();
        let names: Vec<&str> = offered.iter().map(|one| one.name()).collect();
        offered.contains(&tier).then_some(()).ok_or_else(|| {
            WorkspaceError::BadRequest(format!(
                "The {} tier is not offered here. Choose {}, or ask an admin.",
                tier.name(),
                names.join(" or ")
            ))
        })
    }

    pub(crate) async fn workspace(
        &self,
        owner: &UserId,
        id: &WorkspaceId,
    ) -> Result<choir_api::Workspace> {
        Ok(self
            .store
            .workspace(owner, id)
            .await?
            .ok_or(WorkspaceError::NotFound("workspace"))?
            .info)
    }

    /// `None` where there is only one machine.
    pub(crate) fn node(&self) -> Option<&NodeId> {
        self.cluster.as_ref().map(|cluster| cluster.id())
    }

    pub(crate) fn this_host(&self) -> Result<Option<Host>> {
        let me = |cluster: &choir_cluster::Cluster| {
            cluster.me().map(|me| me.host()).ok_or(WorkspaceError::Moving)
        };
        self.cluster.as_deref().map(me).transpose()
    }

    pub(crate) fn require_here(&self, host: Option<Host>) -> Result<()> {
        host.filter(|host| Some(&host.id) != self.node())
            .map_or(Ok(()), |host| Err(WorkspaceError::Elsewhere(host)))
    }

    /// Asks the database, and not what this process remembers.
    pub(crate) async fn require_held(&self, workspace: &WorkspaceId) -> Result<()> {
        match self.cluster {
            Some(_) => self.require_here(self.store.host_of(workspace).await?),
            None => Ok(()),
        }
    }

    /// Fails with the node that should make the next workspace, unless that is this one.
    pub(crate) async fn require_taker(&self) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        cluster.refresh().await?;
        if cluster.takers().iter().any(|node| node.id == *cluster.id()) {
            return Ok(());
        }
        self.require_here(Some(cluster.find_taker(self.events.bus()).await?))
    }

    pub(crate) async fn ask_others<T: DeserializeOwned>(&self, call: Call) -> Vec<T> {
        match &self.cluster {
            Some(cluster) => cluster.ask_others(call).await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn is_followed(&self, user: &UserId) -> bool {
        self.events.is_followed(user)
            || self.ask_others(Call::IsFollowed(user.clone())).await.contains(&true)
    }
}

impl Workspaces {
    pub fn node(&self) -> Option<&NodeId> {
        self.services.node()
    }

    pub async fn require_held(&self, workspace: &WorkspaceId) -> Result<()> {
        self.services.require_held(workspace).await
    }

    /// Fails with the node that should make a workspace, of this snapshot if any, unless that is this one.
    pub async fn require_maker(&self, owner: &UserId, snapshot: Option<&SnapshotId>) -> Result<()> {
        let services = &self.services;
        let Some(id) = snapshot else { return services.require_taker().await };
        services.store.snapshot(owner, id).await?.ok_or(WorkspaceError::NotFound("snapshot"))?;
        services.require_here(services.store.snapshot_host(id).await?)
    }

    /// What the database knows, which any node can say even while the workspace's own is down.
    pub async fn info(&self, owner: &UserId, id: &WorkspaceId) -> Result<choir_api::Workspace> {
        self.services.workspace(owner, id).await
    }

    /// In this node's data folder.
    pub fn free_bytes(&self) -> u64 {
        choir_base::free_bytes(&self.services.folder).unwrap_or(0)
    }

    pub fn running_count(&self) -> usize {
        self.quota.count()
    }

    pub fn running_here(&self, owner: &UserId) -> Vec<WorkspaceId> {
        self.quota.running(owner)
    }

    pub async fn sandboxes(&self, owner: &UserId) -> Result<Vec<SandboxState>> {
        let mut running: Vec<Vec<WorkspaceId>> =
            self.services.ask_others(Call::Running(owner.clone())).await;
        running.push(self.running_here(owner));
        let state = |workspace: choir_api::Workspace| SandboxState {
            running: running.iter().any(|some| some.contains(&workspace.id)),
            workspace_id: workspace.id,
        };
        Ok(self.list(owner).await?.into_iter().map(state).collect())
    }

    /// Of the default tier, on this node.
    pub async fn isolation_here(&self) -> Isolation {
        let tiers = &self.services.tiers;
        tiers.isolation(&tiers.of(Some(tiers.default_tier())), TRIAL_HOLDS_FOR).await
    }

    /// Of the default tier, where new workspaces go.
    pub async fn isolation(&self) -> Isolation {
        if let Some(cluster) = &self.services.cluster
            && let Some(worker) = cluster.takers().iter().find(|node| node.is_worker)
            && let Ok(Ok(isolation)) = tokio::time::timeout(
                TRIAL_HOLDS_FOR + Duration::from_secs(1),
                cluster.ask(&worker.host(), &Call::Isolation),
            )
            .await
        {
            return isolation;
        }
        self.isolation_here().await
    }

    /// Tells the owner of each workspace on that node.
    pub async fn announce_host(&self, node: &NodeId, change: WorkspaceChange) -> Result<()> {
        for (owner, workspace) in self.services.store.workspaces_on(Some(node)).await? {
            self.services
                .events
                .emit(&owner, Event::WorkspaceChanged { workspace, change })
                .await?;
        }
        Ok(())
    }
}
