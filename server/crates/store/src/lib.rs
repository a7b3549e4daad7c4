//! All SQL. It goes through sqlx's `Any` driver and keeps to what SQLite and PostgreSQL share.
//!
//! Reads are methods of [`Store`], and writes are methods of [`Tx`]. A read of something that
//! a user owns takes that user's id, so another user's object is simply not found.

mod approvals;
mod attempts;
mod audit;
mod channels;
mod checkpoints;
mod columns;
mod credentials;
mod desktop;
mod drive;
mod events;
mod feeds;
mod frontends;
mod journal;
mod members;
mod passkeys;
mod reach;
mod recoveries;
mod runs;
mod settings;
mod snapshots;
mod tasks;
mod users;
mod work;
mod workspaces;

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::{AnyArguments, AnyPoolOptions, AnyRow};
use sqlx::migrate::MigrateError;
use sqlx::{Any, AnyPool, Transaction};

pub use audit::AuditFilter;
pub use channels::{Outgoing, StoredChannel};
pub use checkpoints::{CheckpointFilter, StoredCheckpoint};
pub use credentials::Grant;
pub use frontends::StoredDesktop;
pub use journal::{OpenTurn, PendingRewind};
pub use passkeys::StoredPasskey;
pub use reach::Reach;
pub use recoveries::StoredRecovery;
pub use settings::StoredModel;
pub use tasks::{Remark, StoredTask, TaskNotes};
pub use workspaces::StoredWorkspace;

pub type Result<T> = std::result::Result<T, StoreError>;
type Statement<'a> = sqlx::query::Query<'a, Any, AnyArguments>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("The database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("The database could not be brought up to date: {0}")]
    Migration(MigrateError),
    #[error("This data folder was written by a newer Choir. Upgrade Choir to open it.")]
    Newer,
    #[error("The database holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
}

#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    /// One connection: SQLite has one writer, and a pool's queue is fairer than its busy loop.
    writer: AnyPool,
}

/// A write transaction. Dropping it rolls back.
pub struct Tx(Transaction<'static, Any>);

impl Store {
    pub async fn open_sqlite(file: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let file = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let url = format!("sqlite:{file}?mode=rwc");
        let writer = sqlite_pool(1).connect(&url).await?;
        sqlx::migrate!().run(&writer).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => StoreError::Newer,
            other => StoreError::Migration(other),
        })?;
        Ok(Self { readers: sqlite_pool(4).connect_lazy(&url)?, writer })
    }

    async fn all<T>(
        &self,
        statement: Statement<'_>,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        statement.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    pub async fn write(&self) -> Result<Tx> {
        // Takes the lock at once: the command line writes from another process.
        Ok(Tx(self.writer.begin_with("BEGIN IMMEDIATE").await?))
    }
}

impl Tx {
    /// Returns whether it changed a row.
    async fn run(&mut self, statement: Statement<'_>) -> Result<bool> {
        Ok(statement.execute(&mut *self.0).await?.rows_affected() > 0)
    }

    /// Durable once it returns.
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

fn sqlite_pool(connections: u32) -> AnyPoolOptions {
    const PRAGMAS: &str =
        "PRAGMA busy_timeout = 15000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
    AnyPoolOptions::new().max_connections(connections).test_before_acquire(false).after_connect(
        |connection, _| {
            Box::pin(async move { sqlx::raw_sql(PRAGMAS).execute(connection).await.map(drop) })
        },
    )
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
