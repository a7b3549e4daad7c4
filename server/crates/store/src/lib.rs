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
mod erasure;
mod events;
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
mod private_file;
mod reach;
mod recoveries;
mod retention;
mod runs;
mod snapshots;
mod spending;
mod statement;
mod tasks;
mod threads;
mod users;
mod vault;
mod work;
mod workspaces;

use std::time::{SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::migrate::MigrateError;
use sqlx::{Any, AnyPool, Transaction};

pub use audit::AuditFilter;
pub use channels::{Outgoing, StoredChannel};
pub use checkpoints::{CheckpointFilter, Effect, StoredCheckpoint, Visibility};
pub use credentials::Grant;
pub use frontends::StoredDesktop;
pub use journal::{OpenTurn, PendingRewind};
pub use models::StoredModel;
pub use nodes::Node;
pub use passkeys::StoredPasskey;
pub use private_file::write_private;
pub use reach::Reach;
pub use recoveries::StoredRecovery;
pub use tasks::{Remark, StoredTask, TaskNotes};
pub use vault::Vault;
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
    /// In PostgreSQL, a connection for a node's beat alone, so that a busy node never seems dead.
    pulse: Option<AnyPool>,
}

/// A write transaction. Dropping it rolls back.
pub struct Tx(Transaction<'static, Any>);

impl Store {
    async fn all<T>(
        &self,
        statement: Statement,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        statement.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}

impl Tx {
    /// Returns whether it changed a row.
    async fn run(&mut self, statement: Statement) -> Result<bool> {
        Ok(statement.execute(&mut *self.0).await?.rows_affected() > 0)
    }

    /// Durable once it returns.
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

pub fn now_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// 128 random bits in hex.
pub fn new_id<T: From<String>>() -> T {
    hex::encode(random_bytes::<16>()).into()
}

/// What is stored in place of a secret. A fast hash is enough, because the secrets are random.
pub fn secret_hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
