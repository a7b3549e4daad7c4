//! Frontends in their two roles, promotion and roll-back, and the customised desktop.
//!
//! The database says which release is live. What runs follows from that, on demand.

mod desktop;
mod instance;
mod promotion;
mod releases;
mod serving;
mod succession;
mod watching;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{Event, FrontendRole, Pin, ReleaseStatus, UserId, WorkspaceId};
use choir_approvals::Approvals;
use choir_auth::Accounts;
use choir_events::Events;
use choir_manifest::ManifestError;
use choir_store::{Store, StoreError};
use choir_workspaces::{Workspace, WorkspaceError, Workspaces};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use choir_verify::ServeError;
pub use instance::{Instance, InstanceLease};

use crate::serving::RoleSlot;

pub type Result<T> = std::result::Result<T, FrontendError>;

#[derive(Debug, thiserror::Error)]
pub enum FrontendError {
    #[error("There is no such frontend. Declare it in choir.toml.")]
    NotFound,
    #[error("A promotion of this frontend is under way. Wait for it to end.")]
    Promoting,
    #[error("That release is not live, so there is nothing to roll back.")]
    NotLive,
    #[error("The desktop has not been customised. Choose Customise desktop first.")]
    NoDesktop,
    #[error("Only the built-in desktop, or the frame around a customised one, can do this.")]
    NeedsPerson,
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    NotServing(#[from] ServeError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Services {
    pub store: Store,
    pub events: Events,
    pub accounts: Accounts,
    pub approvals: Arc<Approvals>,
    pub workspaces: Arc<Workspaces>,
    /// A role that has had no request for this long is stopped.
    pub idle_after: Duration,
    /// The name of this build of Choir.
    pub build: &'static str,
}

pub struct Frontends {
    services: Arc<Services>,
    known: Mutex<HashMap<(WorkspaceId, String), Arc<Frontend>>>,
    /// Held while a desktop's workspace is made.
    customising: tokio::sync::Mutex<()>,
    closing: CancellationToken,
}

pub struct Frontend {
    pub workspace: Arc<Workspace>,
    pub name: String,
    pub is_desktop: bool,
    services: Arc<Services>,
    dev: RoleSlot,
    /// Its lock is held across every change of which release is live.
    live: RoleSlot,
    promoting: Arc<tokio::sync::Mutex<()>>,
    /// With those that are still finishing requests.
    copies: Mutex<Vec<(choir_api::ReleaseId, std::sync::Weak<Instance>)>>,
    closing: CancellationToken,
}

impl Frontends {
    /// Also closes the promotions that an earlier server left unfinished.
    pub async fn open(services: Services) -> Result<Self> {
        let frontends = Self {
            services: Arc::new(services),
            known: Mutex::default(),
            customising: Default::default(),
            closing: CancellationToken::new(),
        };
        for (owner, release) in frontends
            .services
            .store
            .candidate_releases(frontends.services.workspaces.node())
            .await?
        {
            let workspace =
                frontends.services.workspaces.get(&owner, &release.workspace_id).await?;
            let frontend = frontends.known(workspace, &release.frontend).await?;
            frontend
                .refuse(
                    release,
                    ServeError::sandbox(
                        "The server stopped during the promotion. Promote it again.",
                    ),
                )
                .await?;
        }
        Ok(frontends)
    }

    /// While `choir.toml` has a mistake, only those that are live.
    pub async fn list(&self, workspace: &Arc<Workspace>) -> Result<Vec<choir_api::Frontend>> {
        let (store, declared) = (
            &self.services.store,
            choir_verify::newest_manifest(workspace).await?.unwrap_or_default(),
        );
        let mut names: Vec<String> =
            declared.frontends.iter().map(|one| one.name.clone()).collect();
        names.extend(
            store
                .live_frontends(&workspace.info.id)
                .await?
                .into_iter()
                .filter(|name| declared.frontend(name).is_none()),
        );
        let (pins, mut all) = (store.pins(&workspace.owner).await?, Vec::new());
        for name in names {
            let frontend = self.known(workspace.clone(), &name).await?;
            all.push(choir_api::Frontend {
                declared: declared.frontend(&name).is_some(),
                is_desktop: frontend.is_desktop,
                pinned: pins.contains(&frontend.pin()),
                dev: frontend.dev.state(),
                live: frontend.live.state(),
                releases: frontend.releases().await?,
                name,
            });
        }
        Ok(all)
    }

    /// One that is declared, or has been.
    pub async fn get(&self, workspace: Arc<Workspace>, name: &str) -> Result<Arc<Frontend>> {
        let is_known = self.known.lock().contains_key(&(workspace.info.id.clone(), name.into()));
        let pin = Pin { workspace_id: workspace.info.id.clone(), frontend: name.into() };
        if !is_known
            && self.services.store.releases(&workspace.info.id, name).await?.is_empty()
            && !self.pins(&workspace.owner).await?.contains(&pin)
        {
            choir_verify::newest_manifest(&workspace)
                .await??
                .frontend(name)
                .ok_or(FrontendError::NotFound)?;
        }
        self.known(workspace, name).await
    }

    pub async fn pins(&self, owner: &UserId) -> Result<Vec<Pin>> {
        Ok(self.services.store.pins(owner).await?)
    }

    /// Before the workspaces stop, so that nothing is taken for a crash.
    pub fn shut_down(&self) {
        self.closing.cancel();
    }

    async fn known(&self, workspace: Arc<Workspace>, name: &str) -> Result<Arc<Frontend>> {
        let key = (workspace.info.id.clone(), name.to_owned());
        if let Some(known) =
            self.known.lock().get(&key).filter(|known| Arc::ptr_eq(&known.workspace, &workspace))
        {
            return Ok(known.clone());
        }
        let is_desktop = workspace.holds_desktop(name).await?;
        let new = || {
            Arc::new(Frontend {
                workspace,
                name: name.into(),
                is_desktop,
                services: self.services.clone(),
                dev: RoleSlot::default(),
                live: RoleSlot::default(),
                promoting: Arc::default(),
                copies: Mutex::default(),
                closing: self.closing.clone(),
            })
        };
        let mut known = self.known.lock();
        known.retain(|_, other| !other.workspace.is_closed());
        Ok(known.entry(key).or_insert_with(new).clone())
    }
}

impl Frontend {
    pub async fn set_pinned(&self, is_pinned: bool) -> Result<()> {
        let mut changed = self.services.events.begin(&self.workspace.owner, self.change()).await?;
        changed.tx.set_pin(&self.pin(), is_pinned).await?;
        Ok(changed.commit().await?)
    }

    async fn live_release(&self) -> Result<Option<choir_api::Release>> {
        Ok(self.releases().await?.into_iter().find(|release| release.status == ReleaseStatus::Live))
    }

    fn slot(&self, role: FrontendRole) -> &RoleSlot {
        if role == FrontendRole::Dev { &self.dev } else { &self.live }
    }

    fn pin(&self) -> Pin {
        Pin { workspace_id: self.workspace.info.id.clone(), frontend: self.name.clone() }
    }

    fn change(&self) -> Event {
        Event::FrontendChanged {
            workspace_id: self.workspace.info.id.clone(),
            frontend: self.name.clone(),
        }
    }

    /// Returns once the server is stopping or the workspace has gone.
    async fn closed(&self) {
        self.closing.run_until_cancelled(self.workspace.gone()).await;
    }
}
