//! What each part of a workspace knows: whose it is, whether it is still open, and the services.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use choir_api::{Event, Resource, Rules, Run, UserId, WorkspaceId};
use choir_approvals::Approvals;
use choir_base::{Vault, joined};
use choir_environments::{Personal, Roots};
use choir_events::Events;
use choir_gate::Gate;
use choir_history::History;
use choir_models::Models;
use choir_sandbox::{Provider, Tiers};
use choir_store::{Store, Tx};
use tokio_util::sync::CancellationToken;

use crate::environment::EnvironmentState;
use crate::{Result, WorkspaceError};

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
    pub personal: Arc<Personal>,
    pub roots: Roots,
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

pub struct Context {
    pub info: choir_api::Workspace,
    pub owner: UserId,
    pub owner_name: String,
    pub owner_is_admin: bool,
    pub services: Arc<Services>,
    pub provider: Arc<dyn Provider>,
    pub environment: parking_lot::Mutex<EnvironmentState>,
    /// Once it is destroyed or retired.
    pub closed: CancellationToken,
    /// Set when it is retired, and cancelled when its successor can be opened.
    pub retirement: OnceLock<CancellationToken>,
}

/// `folder` holds a folder for each workspace.
pub fn repository_in(folder: &Path, workspace: &WorkspaceId) -> PathBuf {
    folder.join(workspace.as_str()).join("history.git")
}

impl Context {
    pub async fn emit(&self, event: Event) -> Result<()> {
        Ok(self.services.events.emit(&self.owner, event).await?)
    }

    /// For where there is no caller to fail.
    pub async fn emit_or_log(&self, event: Event) {
        if let Err(error) = self.emit(event).await {
            tracing::error!(workspace = %self.info.id, "an event was not recorded: {error}");
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub fn require_open(&self) -> Result<()> {
        match self.retirement.get() {
            Some(_) => Err(WorkspaceError::Moving),
            None if self.is_closed() => Err(WorkspaceError::NotFound("workspace")),
            None => Ok(()),
        }
    }

    pub fn most(&self, resource: Resource) -> u64 {
        self.provider
            .limits()
            .iter()
            .find(|limit| limit.resource == resource)
            .map_or(u64::MAX, |limit| limit.most)
    }

    pub async fn with_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut History) -> choir_history::Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = repository_in(&self.services.folder, &self.info.id);
        Ok(joined(tokio::task::spawn_blocking(move || work(&mut History::new(&repository))).await)?)
    }

    /// Subscribers hear of them with the event that ends the transaction.
    pub async fn save_runs(&self, tx: &mut Tx, runs: Vec<Run>) -> Result<()> {
        for run in runs {
            let event = Event::RunChanged { run_id: run.id.clone(), run: run.clone() };
            let position = tx.append_event(&self.owner, event).await?.cursor;
            tx.save_run(&self.owner, position, &run).await?;
        }
        Ok(())
    }
}
