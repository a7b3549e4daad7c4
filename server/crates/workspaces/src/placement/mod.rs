//! Changes that a workspace must be closed for: another tier, node or repository, or its disk's past.
//!
//! The open workspace is retired for good, and requests wait until there is a new one to open.

pub mod folders;
mod nodes;

use std::sync::Arc;

use choir_api::{DiskCheckpoint, Event, Host, Isolation, Tier, WorkspaceChange, checked_name};
use choir_cluster::Call;
use choir_gate::Repository;
use choir_sandbox::sprites::Sprites;

use crate::context::Context;
use crate::creation::login_purpose;
use crate::removing::remove_folder;
use crate::{Checkpointer, Egress, Result, Supervisor, WorkspaceError};

/// For the kernel to end its sandbox and stages. Should a file still change, tar fails the move.
const KILLED_WITHIN: std::time::Duration = std::time::Duration::from_millis(250);

pub struct Placement {
    pub(crate) context: Arc<Context>,
    pub(crate) supervisor: Arc<Supervisor>,
    pub(crate) checkpointer: Arc<Checkpointer>,
    pub(crate) egress: Arc<Egress>,
}

impl Placement {
    /// Whether the workspace could be given that tier.
    pub fn check_tier(&self, tier: Tier) -> Result<()> {
        self.context.services.check_offered(tier)?;
        // One whose own tier is no longer allowed must still be able to leave it.
        let has_choice =
            self.context.services.tiers.offered().contains(&self.context.provider.tier());
        if let Some(refusal) = tier
            .refusal_of_roots()
            .filter(|_| has_choice && self.context.in_effect().root.is_some())
        {
            return Err(WorkspaceError::BadRequest(refusal));
        }
        let is_same_disk = self.context.info.tier.is_none_or(Tier::is_local) == tier.is_local();
        is_same_disk.then_some(()).ok_or(WorkspaceError::BadRequest(
            "Files do not move to or from sprites.dev in place. Save a snapshot, and make a new workspace from it on the other tier.".into(),
        ))
    }

    /// It stops the sandbox.
    pub async fn set_tier(&self, tier: Tier) -> Result<choir_api::Workspace> {
        self.check_tier(tier)?;
        let info = choir_api::Workspace {
            tier: Some(tier),
            ..self.context.services.workspace(&self.context.owner, &self.context.info.id).await?
        };
        let change = async {
            let event =
                Event::WorkspaceChanged { workspace: info.clone(), change: WorkspaceChange::Tier };
            let mut changed =
                self.context.services.events.begin(&self.context.owner, event).await?;
            changed.tx.set_tier(&info.id, tier).await?;
            Ok(changed.commit().await?)
        };
        self.retire_for(change).await.map(|()| info)
    }

    /// Makes it the one that the gate adds a login for. If that is news, it stops the sandbox.
    pub async fn set_repository(&self, repository: Repository) -> Result<()> {
        let Context { services, owner, info, .. } = &*self.context;
        if repository.login.is_none() && info.clone_url.as_ref() == Some(&repository.url) {
            return Ok(());
        }
        let info = choir_api::Workspace {
            clone_url: Some(repository.url),
            ..services.workspace(owner, &info.id).await?
        };
        let sealed =
            repository.login.map(|login| services.vault.seal(&login, &login_purpose(&info)));
        self.retire_for(async {
            let change = WorkspaceChange::Repository;
            let event = Event::WorkspaceChanged { workspace: info.clone(), change };
            let mut changed = services.events.begin(owner, event).await?;
            changed.tx.set_repository(&info, sealed.as_deref()).await?;
            Ok(changed.commit().await?)
        })
        .await
    }

    /// The other node opens it only once the database names that node, and this one has closed it
    /// before then. So it never runs in two places, wherever this is cut short.
    pub async fn hand_over(&self, to: Host) -> Result<()> {
        let (services, id) = (&self.context.services, &self.context.info.id);
        let Some(cluster) = &services.cluster else { return Ok(()) };
        let folder = services.folder.join(id.as_str());
        let (there, tier): (Isolation, _) =
            (cluster.ask(&to, &Call::Isolation).await?, self.context.provider.tier());
        if services.tiers.offered().contains(&tier) && !there.tiers.contains(&tier) {
            return Err(WorkspaceError::NotMoved(std::io::Error::other(format!(
                "{} is not set up for the {} tier",
                to.name,
                tier.name()
            ))));
        }
        if let Some(root) = self.context.in_effect().root
            && !cluster.ask::<bool>(&to, &Call::HasRoot(root.id.clone())).await?
        {
            services.send_folder(cluster, &to, folders::ROOTS, &root.folder).await?;
        }
        let moving = async {
            services.send_folder(cluster, &to, folders::WORKSPACES, &folder).await?;
            let info = choir_api::Workspace {
                host: Some(to.clone()),
                ..services.workspace(&self.context.owner, id).await?
            };
            let event = Event::WorkspaceChanged { workspace: info, change: WorkspaceChange::Moved };
            let mut moved = services.events.begin(&self.context.owner, event).await?;
            if !moved.tx.move_workspace(id, cluster.id(), &to.id).await? {
                return Err(WorkspaceError::Moving);
            }
            moved.commit().await?;
            remove_folder(folder).await;
            Ok(())
        };
        self.retire_for(moving).await
    }

    pub async fn disk_checkpoints(&self) -> Result<Vec<DiskCheckpoint>> {
        Ok(self.sprites()?.checkpoints(&self.context.info.id).await?)
    }

    pub async fn checkpoint_disk(&self, comment: &str) -> Result<DiskCheckpoint> {
        let (sprites, comment) = (self.sprites()?, checked_name(comment)?);
        let _awake = self.supervisor.lease().await?;
        Ok(sprites.checkpoint(&self.context.info.id, comment).await?)
    }

    pub async fn disk_checkpoint(&self, id: &str) -> Result<DiskCheckpoint> {
        let all = if self.context.provider.sprites().is_some() {
            self.disk_checkpoints().await?
        } else {
            Vec::new()
        };
        all.into_iter().find(|one| one.id == id).ok_or(WorkspaceError::NotFound("disk checkpoint"))
    }

    /// Returns a checkpoint of what it replaced, since sprites.dev keeps none.
    pub async fn restore_disk(&self, wanted: &DiskCheckpoint) -> Result<DiskCheckpoint> {
        let (sprites, id) = (self.sprites()?, &self.context.info.id);
        self.retire_for(async {
            let before = sprites.checkpoint(id, &format!("Before restoring {}", wanted.id)).await?;
            self.supervisor.forget_builds();
            Ok(sprites.restore(id, wanted).await.map(|()| before)?)
        })
        .await
    }

    async fn retire_for<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        let _over = self.supervisor.retire().await?;
        let _paused = (self.checkpointer.pause().await, self.egress.pause().await);
        tokio::time::sleep(KILLED_WITHIN).await;
        change.await
    }

    fn sprites(&self) -> Result<&Sprites> {
        self.context.provider.sprites().ok_or(WorkspaceError::BadRequest(
            "Only a workspace on the sprites tier has disk checkpoints. Save a snapshot instead."
                .into(),
        ))
    }
}
