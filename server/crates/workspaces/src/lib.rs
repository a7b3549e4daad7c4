//! A workspace joins a sandbox to a history and to the gate, and knows who is writing.
//!
//! Routes and runs act on files only through here, so no write goes unrecorded.

mod active_run;
mod activity;
mod attachments;
mod checkouts;
mod commands;
mod committing;
mod copies;
mod creation;
mod drive;
mod error;
mod files;
mod folders;
mod git_guard;
mod interrupts;
mod keeper;
mod last_good;
mod ledger;
mod lifecycle;
mod manage;
mod merging;
mod news;
mod past;
mod placement;
mod places;
mod ports;
mod pushes;
mod questions;
mod removing;
mod retiring;
mod rewind;
mod rules;
mod slides;
mod snapshots;
mod spending;
mod stages;
mod tending;
mod terminals;
mod thinning;
mod undone;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use choir_api::{Event, Isolation, Rules, UserId, WorkspaceId};
use choir_approvals::Approvals;
use choir_events::Events;
use choir_gate::{Gate, Repository};
use choir_models::Models;
use choir_sandbox::{Provider, Tiers};
use choir_store::Store;
use choir_store::Vault;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use active_run::RunLease;
pub use choir_daemon::Tail;
pub use commands::{Execution, exec_spec};
pub use creation::{blank, register};
pub use error::{Result, WorkspaceError};
pub use files::{Download, Upload};
pub use folders::ROUTE as FOLDERS_ROUTE;
pub use ledger::repository_in;
pub use pushes::PushPermit;
pub use rewind::Rewind;
pub use slides::picture_type;
pub use stages::Stage;

use crate::active_run::ActiveRun;
use crate::activity::Activity;
use crate::ledger::Ledger;
use crate::lifecycle::Running;
use crate::places::Places;
use crate::questions::Questions;

/// What every workspace uses.
pub struct Services {
    pub store: Store,
    pub events: Events,
    pub tiers: Arc<Tiers>,
    pub cluster: Option<Arc<choir_cluster::Cluster>>,
    pub gate: Arc<Gate>,
    pub approvals: Arc<Approvals>,
    pub models: Arc<Models>,
    pub vault: Arc<Vault>,
    /// Holds a folder for each workspace.
    pub folder: PathBuf,
    pub snapshots: PathBuf,
    pub free_floor_bytes: u64,
    pub history_budget: u64,
    pub history_max_files: usize,
    pub idle_after: std::time::Duration,
    pub default_rules: Rules,
    pub sandboxes_a_user: usize,
    /// What a sandbox's programs may spend on the model in a day, outside runs.
    pub daily_cost_usd: f64,
    /// How long an attachment is kept if it is never sent.
    pub retention: std::time::Duration,
}

pub struct Workspaces {
    this: Weak<Self>,
    services: Arc<Services>,
    opened: Mutex<HashMap<WorkspaceId, Arc<Workspace>>>,
    /// How many have been destroyed, and so taken out of `opened`.
    forgotten: AtomicU64,
    places: Arc<Places>,
    /// Held while a folder from another node takes its place.
    receiving: tokio::sync::Mutex<()>,
}

pub struct Workspace {
    pub info: choir_api::Workspace,
    pub owner: UserId,
    owner_is_admin: bool,
    /// For reaching its original and its copies.
    all: Weak<Workspaces>,
    provider: Arc<dyn Provider>,
    services: Arc<Services>,
    places: Arc<Places>,
    /// Locked before `ledger`, never after it.
    running: tokio::sync::Mutex<Option<Running>>,
    /// Held for each checkpoint, and across any write that must have an exact author.
    ledger: tokio::sync::Mutex<Ledger>,
    activity: Activity,
    history_grew: tokio::sync::Notify,
    ports: Mutex<Vec<choir_api::OpenPort>>,
    rules: watch::Sender<Rules>,
    changing_rules: tokio::sync::Mutex<()>,
    repository: Option<Repository>,
    questions: Questions,
    active_run: ActiveRun,
    spending: spending::Spending,
    permitted_jobs: pushes::PermittedJobs,
    interrupts: interrupts::Interrupts,
    /// Once it is destroyed or retired.
    closed: CancellationToken,
    /// Set when it is retired, and cancelled when its successor can be opened.
    retirement: std::sync::OnceLock<CancellationToken>,
}

impl Workspaces {
    pub async fn open(services: Services) -> Result<Arc<Self>> {
        let workspaces = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            services: Arc::new(services),
            opened: Mutex::default(),
            forgotten: 0.into(),
            places: Arc::default(),
            receiving: Default::default(),
        });
        workspaces.remove_leftovers().await?;
        Ok(workspaces)
    }

    pub async fn list(&self, owner: &UserId) -> Result<Vec<choir_api::Workspace>> {
        Ok(self.services.store.workspaces(owner).await?)
    }

    /// Another user's workspace is not found, and another node's is elsewhere.
    pub async fn get(&self, owner: &UserId, id: &WorkspaceId) -> Result<Arc<Workspace>> {
        loop {
            let known = self.opened.lock().get(id).filter(|known| known.owner == *owner).cloned();
            if let Some(known) = &known {
                let Some(retirement) = known.retirement.get() else {
                    return known.require_open().map(|()| known.clone());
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
    }

    fn forget(&self, id: &WorkspaceId) {
        self.forgotten.fetch_add(1, Ordering::SeqCst);
        self.opened.lock().remove(id);
    }

    async fn load(&self, owner: &UserId, id: &WorkspaceId) -> Result<Workspace> {
        let services = &self.services;
        let (stored, user) =
            tokio::try_join!(services.store.workspace(owner, id), services.store.user(owner))?;
        let stored = stored.ok_or(WorkspaceError::NotFound("workspace"))?;
        services.require_here(stored.info.host.clone())?;
        Ok(Workspace {
            provider: services.tiers.of(stored.info.tier),
            repository: creation::repository_of(&stored, &user, &services.vault),
            rules: watch::Sender::new(
                stored.rules.unwrap_or_else(|| services.default_rules.clone()),
            ),
            info: stored.info,
            owner: user.id,
            owner_is_admin: user.admin,
            all: self.this.clone(),
            services: services.clone(),
            places: self.places.clone(),
            running: Default::default(),
            ledger: Default::default(),
            activity: Activity::default(),
            history_grew: Default::default(),
            ports: Mutex::default(),
            changing_rules: Default::default(),
            questions: Questions::default(),
            active_run: ActiveRun::default(),
            spending: Default::default(),
            permitted_jobs: Default::default(),
            interrupts: Default::default(),
            closed: CancellationToken::new(),
            retirement: Default::default(),
        })
    }

    /// Programs started from now on are pointed at the new model's API.
    pub async fn model_changed(&self, owner: &UserId) {
        futures::future::join_all(
            self.places.of(owner).iter().map(|workspace| workspace.renew_environment()),
        )
        .await;
    }

    /// Checkpoints and stops every sandbox.
    pub async fn shut_down(&self) {
        let all: Vec<_> = self.opened.lock().values().cloned().collect();
        futures::future::join_all(all.iter().map(|workspace| workspace.stop_for(None))).await;
        self.services.tiers.local.tidy().await;
    }
}

impl Workspace {
    pub async fn isolation(&self) -> Isolation {
        self.services.tiers.isolation(&self.provider, std::time::Duration::MAX).await
    }

    pub async fn emit(&self, event: Event) -> Result<()> {
        Ok(self.services.events.emit(&self.owner, event).await?)
    }

    /// For where there is no caller to fail.
    async fn emit_or_log(&self, event: Event) {
        if let Err(error) = self.emit(event).await {
            tracing::error!(workspace = %self.info.id, "an event was not recorded: {error}");
        }
    }
}
