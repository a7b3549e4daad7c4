//! A workspace joins a sandbox to a history, and knows who is writing.
//!
//! Routes and runs act on files only through here, so no write goes unrecorded.

mod activity;
mod commands;
mod error;
mod files;
mod ledger;
mod lifecycle;
mod rewind;
mod terminals;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use choir_api::{Event, Isolation, UserId, WorkspaceId, checked_name};
use choir_events::Events;
use choir_sandbox::{Provider, Role, Sandbox, SandboxError};
use choir_store::{Store, new_id, now_ms};
use parking_lot::Mutex;

pub use commands::{Execution, exec_spec};
pub use error::{Result, WorkspaceError};
pub use files::{Download, Upload};
pub use rewind::Rewind;

use crate::activity::Activity;
use crate::ledger::Ledger;

const WORKSPACES_A_USER: usize = 1000;

/// What every workspace uses.
pub struct Services {
    pub store: Store,
    pub events: Events,
    pub provider: Arc<dyn Provider>,
    /// Holds a folder for each workspace.
    pub folder: PathBuf,
    pub idle_after: std::time::Duration,
}

pub struct Workspaces {
    services: Arc<Services>,
    opened: Mutex<HashMap<WorkspaceId, Arc<Workspace>>>,
    /// Only success is remembered, so that a cure takes effect without a restart.
    isolation_works: tokio::sync::OnceCell<()>,
}

pub struct Workspace {
    pub info: choir_api::Workspace,
    pub owner: UserId,
    services: Arc<Services>,
    /// Locked before `ledger`, never after it.
    sandbox: tokio::sync::Mutex<Option<Arc<Sandbox>>>,
    /// Held for each checkpoint, and across any write that must have an exact author.
    ledger: tokio::sync::Mutex<Ledger>,
    activity: Activity,
}

impl Workspaces {
    pub fn new(services: Services) -> Self {
        Self {
            services: Arc::new(services),
            opened: Mutex::default(),
            isolation_works: Default::default(),
        }
    }

    pub async fn create(&self, owner: &UserId, name: &str) -> Result<choir_api::Workspace> {
        create(&self.services.store, &self.services.events, owner, name, None).await
    }

    pub async fn list(&self, owner: &UserId) -> Result<Vec<choir_api::Workspace>> {
        Ok(self.services.store.workspaces(owner).await?)
    }

    /// Another user's workspace is not found.
    pub async fn get(&self, owner: &UserId, id: &WorkspaceId) -> Result<Arc<Workspace>> {
        if let Some(opened) = self.opened.lock().get(id).filter(|opened| opened.owner == *owner) {
            return Ok(opened.clone());
        }
        let info = self.services.store.workspace(owner, id).await?;
        let workspace = Workspace {
            info: info.ok_or(WorkspaceError::NotFound("workspace"))?,
            owner: owner.clone(),
            services: self.services.clone(),
            sandbox: Default::default(),
            ledger: Default::default(),
            activity: Activity::default(),
        };
        Ok(self.opened.lock().entry(id.clone()).or_insert(Arc::new(workspace)).clone())
    }

    /// Found out by really starting a sandbox.
    pub async fn isolation(&self) -> Isolation {
        let provider = &*self.services.provider;
        let trial = || async { Sandbox::start(provider, Role::Trial).await.map(drop) };
        let problem =
            self.isolation_works.get_or_try_init(trial).await.err().map(|error| match error {
                SandboxError::Start(cause) => cause,
                other => other.to_string(),
            });
        Isolation { tier: provider.tier().into(), problem }
    }

    /// Checkpoints and stops every sandbox.
    pub async fn shut_down(&self) {
        let all: Vec<_> = self.opened.lock().values().cloned().collect();
        futures::future::join_all(all.iter().map(|workspace| workspace.stop())).await;
    }
}

/// Needs no sandbox, so the command line can call it too.
pub async fn create(
    store: &Store,
    events: &Events,
    owner: &UserId,
    name: &str,
    linked_folder: Option<String>,
) -> Result<choir_api::Workspace> {
    let name = checked_name(name)?.into();
    let workspace =
        choir_api::Workspace { id: new_id(), name, linked_folder, created_at: now_ms() };
    // The checks follow the write lock, so that two requests cannot both pass them.
    let mut created =
        events.begin(owner, Event::WorkspaceCreated { workspace: workspace.clone() }).await?;
    if store.workspaces(owner).await?.len() >= WORKSPACES_A_USER {
        return Err(WorkspaceError::TooMany(WORKSPACES_A_USER));
    }
    if let Some(folder) = workspace.linked_folder.as_ref().map(PathBuf::from) {
        // One sandbox could swap the other's folder for a link to anywhere on the host.
        let overlaps =
            |other: &String| folder.starts_with(other) || PathBuf::from(other).starts_with(&folder);
        if let Some(other) = store.linked_folders().await?.into_iter().find(overlaps) {
            return Err(WorkspaceError::Overlaps(other));
        }
    }
    created.tx.insert_workspace(owner, &workspace).await?;
    created.commit().await?;
    Ok(workspace)
}
