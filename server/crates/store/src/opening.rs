//! Opening either database.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;
use sqlx::{AnyConnection, AnyPool, Connection};

use crate::migrations::migrator;
use crate::{Result, Store, StoreError};

/// What is deleted is overwritten, so that it is not left in the file or in a backup.
const SQLITE: &str = "PRAGMA busy_timeout = 15000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
/// A node that froze must not hold the others up, and reads must see each commit as it lands.
const POSTGRES: &str = "SET idle_in_transaction_session_timeout = '10s'; SET default_transaction_isolation = 'read committed'";
const POSTGRES_POOL: u32 = 8;
/// A connection that has been idle for longer is tried before it is used.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

impl Store {
    pub async fn open_sqlite(file: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let file = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let url = format!("sqlite:{file}?mode=rwc");
        try_once(&url, SQLITE).await?;
        // One connection: SQLite has one writer, and a pool's queue is fairer than its busy loop.
        let writer = pool(1, SQLITE).connect(&url).await?;
        migrate(&writer).await?;
        Ok(Self {
            readers: pool(4, SQLITE).connect_lazy(&url)?,
            writer,
            heartbeat_pool: None,
            queues: Default::default(),
        })
    }

    pub async fn open_postgres(url: &str) -> Result<Self> {
        let store = Self::connect_postgres(url).await?;
        migrate(&store.writer).await.map(|()| store)
    }

    pub(crate) async fn connect_postgres(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        try_once(url, POSTGRES).await?;
        let open = |size| {
            let checked = pool(size, POSTGRES).before_acquire(|connection, use_| {
                Box::pin(async move {
                    Ok(use_.idle_for < TRUSTED_FOR || connection.ping().await.is_ok())
                })
            });
            checked.connect_lazy(url)
        };
        Ok(Self {
            readers: open(POSTGRES_POOL)?,
            writer: open(POSTGRES_POOL)?,
            heartbeat_pool: Some(open(1)?),
            queues: Default::default(),
        })
    }

    /// Whether other machines may be using it too.
    pub fn is_shared(&self) -> bool {
        self.heartbeat_pool.is_some()
    }

    /// SQLite's write-ahead log still holds what was just deleted.
    pub(crate) async fn forget_old_pages(&self) -> Result<()> {
        // A long reader, such as a backup, must not hold every writer up.
        const EMPTY: &str = "PRAGMA busy_timeout = 500; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 15000";
        if !self.is_shared() {
            sqlx::raw_sql(EMPTY).execute(&self.writer).await?;
        }
        Ok(())
    }
}

/// A pool would try for half a minute, and then name no cause.
async fn try_once(url: &str, set_up: &'static str) -> Result<()> {
    let opened = tokio::time::timeout(Duration::from_secs(15), AnyConnection::connect(url)).await;
    let mut connection = opened.map_err(|late| sqlx::Error::Io(late.into()))??;
    sqlx::raw_sql(set_up).execute(&mut connection).await?;
    Ok(connection.close().await?)
}

async fn migrate(writer: &AnyPool) -> Result<()> {
    migrator().run(writer).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => StoreError::Newer,
        MigrateError::Execute(error) => error.into(),
        other => StoreError::Migration(other),
    })
}

fn pool(connections: u32, set_up: &'static str) -> AnyPoolOptions {
    AnyPoolOptions::new().max_connections(connections).test_before_acquire(false).after_connect(
        move |connection, _| {
            Box::pin(async move { sqlx::raw_sql(set_up).execute(connection).await.map(drop) })
        },
    )
}
