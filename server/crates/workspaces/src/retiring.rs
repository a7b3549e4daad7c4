//! Changes that a workspace must be closed for: another tier, another node, or its disk's past.
//!
//! The open [`Workspace`] is retired for good, and requests wait until there is a new one to open.

use std::sync::Arc;

use choir_api::{DiskCheckpoint, Event, Host, Isolation, Tier, WorkspaceChange, checked_name};
use choir_cluster::Call;
use choir_sandbox::sprites::Sprites;
use tokio_util::sync::CancellationToken;

use crate::removing::remove_folder;
use crate::{Result, Workspace, WorkspaceError, Workspaces, folders};

/// For the kernel to end its sandbox and stages. Should a file still change, tar fails the move.
const KILLED_WITHIN: std::time::Duration = std::time::Duration::from_millis(250);

impl Workspaces {
    /// Whether the workspace could be given that tier.
    pub fn check_tier(&self, workspace: &Workspace, tier: Tier) -> Result<()> {
        self.check_offered(tier)?;
        let is_same_disk = workspace.info.tier.is_none_or(Tier::is_local) == tier.is_local();
        is_same_disk.then_some(()).ok_or(WorkspaceError::BadRequest(
            "Files do not move to or from sprites.dev in place. Save a snapshot, and make a new workspace from it on the other tier.".into(),
        ))
    }

    pub(crate) fn check_offered(&self, tier: Tier) -> Result<()> {
        let offered = self.services.tiers.offered();
        let names: Vec<&str> = offered.iter().map(|one| one.name()).collect();
        offered.contains(&tier).then_some(()).ok_or_else(|| {
            WorkspaceError::BadRequest(format!(
                "The {} tier is not offered here. Choose {}, or ask an admin.",
                tier.name(),
                names.join(" or ")
            ))
        })
    }

    /// It stops the sandbox.
    pub async fn set_tier(
        &self,
        workspace: &Workspace,
        tier: Tier,
    ) -> Result<choir_api::Workspace> {
        self.check_tier(workspace, tier)?;
        let info = choir_api::Workspace {
            tier: Some(tier),
            ..self.info(&workspace.owner, &workspace.info.id).await?
        };
        let change = async {
            let event =
                Event::WorkspaceChanged { workspace: info.clone(), change: WorkspaceChange::Tier };
            let mut changed = self.services.events.begin(&workspace.owner, event).await?;
            changed.tx.set_tier(&info.id, tier).await?;
            Ok(changed.commit().await?)
        };
        workspace.retire_for(change).await.map(|()| info)
    }

    /// The other node opens it only once the database names that node, and this one has closed it
    /// before then. So it never runs in two places, wherever this is cut short.
    pub async fn hand_over(&self, workspace: &Workspace, to: Host) -> Result<()> {
        let (services, id) = (&self.services, &workspace.info.id);
        let Some(cluster) = &services.cluster else { return Ok(()) };
        let folder = services.folder.join(id.as_str());
        let (there, tier): (Isolation, _) =
            (cluster.ask(&to, &Call::Isolation).await?, workspace.provider.tier());
        if services.tiers.offered().contains(&tier) && !there.tiers.contains(&tier) {
            return Err(WorkspaceError::NotMoved(std::io::Error::other(format!(
                "{} is not set up for the {} tier",
                to.name,
                tier.name()
            ))));
        }
        let moving = async {
            self.send(cluster, &to, folders::WORKSPACES, &folder).await?;
            let info = choir_api::Workspace { host: Some(to.clone()), ..workspace.info.clone() };
            let event = Event::WorkspaceChanged { workspace: info, change: WorkspaceChange::Moved };
            let mut moved = services.events.begin(&workspace.owner, event).await?;
            if !moved.tx.move_workspace(id, cluster.id(), &to.id).await? {
                return Err(WorkspaceError::Moving);
            }
            moved.commit().await?;
            remove_folder(folder).await;
            Ok(())
        };
        workspace.retire_for(moving).await
    }
}

impl Workspace {
    pub async fn disk_checkpoints(&self) -> Result<Vec<DiskCheckpoint>> {
        Ok(self.sprites()?.checkpoints(&self.info.id).await?)
    }

    pub async fn checkpoint_disk(self: &Arc<Self>, comment: &str) -> Result<DiskCheckpoint> {
        let (sprites, comment) = (self.sprites()?, checked_name(comment)?);
        let _awake = self.sandbox().await?;
        Ok(sprites.checkpoint(&self.info.id, comment).await?)
    }

    pub async fn disk_checkpoint(&self, id: &str) -> Result<DiskCheckpoint> {
        let all = if self.provider.sprites().is_some() {
            self.disk_checkpoints().await?
        } else {
            Vec::new()
        };
        all.into_iter().find(|one| one.id == id).ok_or(WorkspaceError::NotFound("disk checkpoint"))
    }

    /// Returns a checkpoint of what it replaced, since sprites.dev keeps none.
    pub async fn restore_disk(&self, wanted: &DiskCheckpoint) -> Result<DiskCheckpoint> {
        let (sprites, id) = (self.sprites()?, &self.info.id);
        self.retire_for(async {
            let before = sprites.checkpoint(id, &format!("Before restoring {}", wanted.id)).await?;
            self.forget_builds();
            Ok(sprites.restore(id, wanted).await.map(|()| before)?)
        })
        .await
    }

    fn sprites(&self) -> Result<&Sprites> {
        self.provider.sprites().ok_or(WorkspaceError::BadRequest(
            "Only a workspace on the sprites tier has disk checkpoints. Save a snapshot instead."
                .into(),
        ))
    }

    /// Whether this is no longer the way to reach it.
    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub(crate) fn require_open(&self) -> Result<()> {
        match self.retirement.get() {
            Some(_) => Err(WorkspaceError::Moving),
            None if self.is_closed() => Err(WorkspaceError::NotFound("workspace")),
            None => Ok(()),
        }
    }

    async fn retire_for<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut slot, over) = (self.running.lock().await, CancellationToken::new());
        self.require_open()?;
        let _over = self.retirement.get_or_init(|| over).clone().drop_guard();
        self.end(&mut slot, None).await;
        self.closed.cancel();
        drop(slot);
        let (_no_checkpoint, _no_rules) =
            (self.ledger.lock().await, self.changing_rules.lock().await);
        tokio::time::sleep(KILLED_WITHIN).await;
        change.await
    }
}
