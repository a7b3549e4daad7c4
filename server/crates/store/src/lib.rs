//! All SQL. It goes through sqlx's `Any` driver and keeps to what SQLite and PostgreSQL share.
//!
//! Reads are methods of [`Store`], and writes are methods of [`Tx`]. A workspace or a run is read
//! by its owner's id, so another user's is simply not found. What belongs to it is read by its id.

mod approvals;
mod attempts;
mod audit;
mod channels;
mod checkpoints;
mod columns;
mod copying;
mod credentials;
mod desktop;
mod drive;
mod environments;
mod erasure;
mod event_versions;
mod events;
mod experiments;
mod facts;
mod feeds;
mod folding;
mod frontends;
mod health;
mod journal;
mod mcp_servers;
mod members;
mod migrations;
mod models;
mod nodes;
mod opening;
mod passkeys;
mod personal;
mod reach;
mod recoveries;
mod retention;
mod runs;
mod snapshots;
mod spending;
mod statement;
mod tasks;
mod threads;
mod transaction;
mod users;
mod work;
mod workspaces;

use sqlx::AnyPool;
use sqlx::any::AnyRow;
use sqlx::migrate::MigrateError;

pub use audit::AuditFilter;
pub use channels::{Outgoing, StoredChannel};
pub use checkpoints::{CheckpointFilter, Effect, StoredCheckpoint, Visibility};
pub use credentials::Grant;
pub use environments::{EnvironmentBuild, StoredEnvironment};
pub use frontends::StoredDesktop;
pub use journal::{OpenTurn, PendingRewind};
pub use models::StoredModel;
pub use nodes::Node;
pub use passkeys::StoredPasskey;
pub use personal::StoredVariable;
pub use reach::Reach;
pub use recoveries::StoredRecovery;
pub use tasks::{Remark, StoredTask, TaskNotes};
pub use threads::StoredPull;
pub use transaction::Tx;
pub use workspaces::StoredWorkspace;

use crate::statement::{Statement, query};

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("The database failed: {}", health::cause(.0))]
    Database(#[source] sqlx::Error),
    #[error("The database's disk is full, so this was not saved. Free some space, then try again.")]
    Full,
    #[error(
        "The database cannot be written. Give the data folder to Choir's user with `chown -R`, or mount it read-write."
    )]
    ReadOnly,
    #[error(
        "The database is damaged. Keep the data folder as it is, and `choir restore` a backup to a new one."
    )]
    Damaged,
    #[error("The database could not be brought up to date: {0}")]
    Migration(MigrateError),
    #[error("This database was written by a newer Choir. Upgrade Choir to open it.")]
    Newer,
    #[error("The database holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
}

#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    writer: AnyPool,
    /// In PostgreSQL, a connection for a node's heartbeat alone, so that a busy node never seems dead.
    heartbeat_pool: Option<AnyPool>,
    queues: transaction::Queues,
}

impl Store {
    async fn all<T>(
        &self,
        statement: Statement,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        statement.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}
