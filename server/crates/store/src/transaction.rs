//! Write transactions. Each names a scope, in which nobody else writes while it is open, so what it
//! reads there stays true.
//!
//! SQLite has one writer in any case. In PostgreSQL a scope is an advisory lock, and they are taken
//! in this order: the cluster, a user, keys.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use choir_api::UserId;
use futures::future::BoxFuture;
use sqlx::{Any, AssertSqlSafe, Transaction};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::statement::{Statement, query};
use crate::{Result, Store};

/// The first halves of the locks' keys.
const CLUSTER: i32 = 0x6368_6f00;
const USER: i32 = 0x6368_6f01;
const KEY: i32 = 0x6368_6f02;

/// Dropping it rolls back.
pub struct Tx {
    pub(crate) sql: Transaction<'static, Any>,
    is_shared: bool,
    _turn: Option<OwnedMutexGuard<()>>,
}

/// A scope's writers wait here, so that one busy user does not take every connection to wait on.
#[derive(Clone, Default)]
pub struct Queues(Arc<parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>>);

impl Queues {
    async fn turn(&self, lock: &str) -> OwnedMutexGuard<()> {
        let queue = {
            let mut all = self.0.lock();
            all.get(lock).and_then(Weak::upgrade).unwrap_or_else(|| {
                all.retain(|_, queue| queue.upgrade().is_some());
                let queue = Arc::default();
                all.insert(lock.into(), Arc::downgrade(&queue));
                queue
            })
        };
        queue.lock_owned().await
    }
}

fn lock(kind: i32, name: &str) -> String {
    let hash =
        name.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    format!("SELECT pg_advisory_xact_lock({kind}, {})", hash >> 1)
}

impl Store {
    /// For what one user owns.
    pub async fn write_for(&self, user: &UserId) -> Result<Tx> {
        self.begin_within_cluster(lock(USER, user.as_str())).await
    }

    /// For one thing that is no user's, such as a counter or a fact.
    pub async fn write_for_key(&self, key: &str) -> Result<Tx> {
        self.begin_within_cluster(lock(KEY, key)).await
    }

    /// It stops every other writer, so it is for the rare change to who the users or the nodes are.
    pub async fn write_for_cluster(&self) -> Result<Tx> {
        self.begin(lock(CLUSTER, "")).await
    }

    async fn begin_within_cluster(&self, lock: String) -> Result<Tx> {
        self.begin(format!("SELECT pg_advisory_xact_lock_shared({CLUSTER}, 0); {lock}")).await
    }

    fn begin(&self, locks: String) -> BoxFuture<'_, Result<Tx>> {
        Box::pin(async move {
            let is_shared = self.is_shared();
            let _turn = if is_shared { Some(self.queues.turn(&locks).await) } else { None };
            // SQLite's lock is taken at once: the command line writes from another process.
            let begin =
                if is_shared { format!("BEGIN; {locks}") } else { "BEGIN IMMEDIATE".into() };
            Ok(Tx { sql: self.writer.begin_with(AssertSqlSafe(begin)).await?, is_shared, _turn })
        })
    }
}

impl Tx {
    /// Adds a key to its scope.
    pub async fn lock_key(&mut self, key: &str) -> Result<()> {
        if self.is_shared {
            sqlx::raw_sql(AssertSqlSafe(lock(KEY, key))).execute(&mut *self.sql).await?;
        }
        Ok(())
    }

    /// Durable once it returns.
    pub async fn commit(self) -> Result<()> {
        Ok(self.sql.commit().await?)
    }

    /// Returns whether it changed a row.
    pub(crate) async fn run(&mut self, statement: Statement) -> Result<bool> {
        Ok(statement.execute(&mut *self.sql).await?.rows_affected() > 0)
    }

    /// Deletes everyone's rows that expired by `time`, but waits for none that another holds.
    pub(crate) async fn sweep(&mut self, table: &'static str, time: i64) -> Result<()> {
        let expired = match self.is_shared {
            true => format!(
                "ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE expires_at <= $1 FOR UPDATE SKIP LOCKED))"
            ),
            false => "expires_at <= $1".into(),
        };
        let delete = query(AssertSqlSafe(format!("DELETE FROM {table} WHERE {expired}")));
        self.run(delete.bind(time)).await.map(drop)
    }
}
