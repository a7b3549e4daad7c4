//! The servers and workers that share a database. Only PostgreSQL runs these statements.

use std::time::Duration;

use choir_api::{Host, NodeId};
use choir_base::now_ms;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

/// The database's clock, since the nodes' own may differ.
macro_rules! with_now {
    ($sql:literal) => {
        concat!(
            "WITH clock AS (SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now) ",
            $sql
        )
    };
}

#[derive(Clone, Debug)]
pub struct Node {
    pub id: NodeId,
    pub name: String,
    pub is_worker: bool,
    /// Of its link.
    pub address: String,
    pub life: String,
    pub silent_for: Duration,
    pub up: bool,
    pub draining: bool,
    pub workspaces: u64,
}

impl Node {
    /// Those that are up, and that new workspaces go to: workers, or servers while there is none.
    pub fn takers(mut all: Vec<Self>) -> Vec<Self> {
        // One that joined may never have started.
        let has_workers = all.iter().any(|node| node.is_worker && !node.life.is_empty());
        all.retain(|node| node.is_worker == has_workers && node.up && !node.draining);
        all
    }

    pub fn host(&self) -> Host {
        Host { id: self.id.clone(), name: self.name.clone(), up: self.up }
    }
}

/// From a row with `node_id`, `node_name` and `node_up`.
pub(crate) fn read_host(row: &AnyRow) -> Result<Option<Host>> {
    let (name, up): (Option<String>, Option<i64>) =
        (row.try_get("node_name")?, row.try_get("node_up")?);
    let name = name.unwrap_or("a machine that has not joined".into());
    Ok(row.optional_id("node_id")?.map(|id| Host { id, name, up: up == Some(1) }))
}

impl Store {
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        const ALL: &str = with_now!("SELECT nodes.*, now - seen_at AS silence,
            (SELECT COUNT(*) FROM workspaces WHERE node_id = nodes.id AND destroyed_at IS NULL) AS held
            FROM nodes, clock ORDER BY id");
        let read = |row: &AnyRow| {
            Ok(Node {
                id: row.id("id")?,
                name: row.try_get("name")?,
                is_worker: row.flag("is_worker")?,
                address: row.try_get("address")?,
                life: row.try_get("life")?,
                silent_for: Duration::from_millis(row.try_get::<i64, _>("silence")?.max(0) as u64),
                up: row.flag("up")?,
                draining: row.flag("draining")?,
                workspaces: row.try_get::<i64, _>("held")? as u64,
            })
        };
        query(ALL).fetch_all(self.heartbeat_pool()).await?.iter().map(read).collect()
    }

    /// Looks without migrating. A database that Choir has not used yet has none.
    pub async fn nodes_at(url: &str) -> Result<Vec<Node>> {
        let store = Self::connect_postgres(url).await?;
        let is_used =
            store.all(query("SELECT 1 WHERE to_regclass('nodes') IS NOT NULL"), |_| Ok(())).await?;
        if is_used.is_empty() { Ok(Vec::new()) } else { store.nodes().await }
    }

    /// Those who have been disabled, and still have a run there.
    pub async fn disabled_at_work(&self, node: &NodeId) -> Result<Vec<choir_api::UserId>> {
        const FOUND: &str = "SELECT DISTINCT users.id FROM runs JOIN workspaces ON workspaces.id = workspace_id
            JOIN users ON users.id = runs.user_id WHERE ended_at IS NULL AND node_id = $1 AND disabled = 1";
        self.all(query(FOUND).bind(node.as_str()), |row| row.id("id")).await
    }

    /// False if the node was removed, or another process has become it.
    pub async fn beat(&self, node: &NodeId, life: &str) -> Result<bool> {
        let beat = query(with_now!(
            "UPDATE nodes SET seen_at = now FROM clock WHERE id = $1 AND life = $2"
        ));
        Ok(beat
            .bind(node.as_str())
            .bind(life)
            .execute(self.heartbeat_pool())
            .await?
            .rows_affected()
            > 0)
    }

    fn heartbeat_pool(&self) -> &sqlx::AnyPool {
        self.heartbeat_pool.as_ref().unwrap_or(&self.readers)
    }
}

impl Tx {
    /// A name that another node has gets the start of this one's id added.
    pub async fn enrol_node(
        &mut self,
        id: &NodeId,
        name: &str,
        is_worker: bool,
        address: &str,
        life: &str,
    ) -> Result<()> {
        const SAVE: &str = with_now!("INSERT INTO nodes (id, name, is_worker, address, life, seen_at, up, draining)
            SELECT $1, CASE WHEN EXISTS (SELECT 1 FROM nodes WHERE name = $2 AND id <> $1) THEN $2 || '-' || left($1, 6) ELSE $2 END,
                $3, $4, $5, now, 0, 0 FROM clock
            ON CONFLICT (id) DO UPDATE SET name = excluded.name, is_worker = $3, address = $4, life = $5, seen_at = excluded.seen_at");
        self.run(
            query(SAVE)
                .bind(id.as_str())
                .bind(name)
                .bind(i64::from(is_worker))
                .bind(address)
                .bind(life),
        )
        .await
        .map(drop)
    }

    /// Only if it has been silent for that long, in that life. Returns whether this changed it.
    pub async fn set_node_up(
        &mut self,
        node: &Node,
        up: bool,
        silent_for: Duration,
    ) -> Result<bool> {
        let set = query(with_now!(
            "UPDATE nodes SET up = $1 FROM clock WHERE id = $2 AND life = $3 AND up <> $1 AND ($4 = 0 OR now - seen_at >= $4)"
        ));
        self.run(
            set.bind(i64::from(up))
                .bind(node.id.as_str())
                .bind(&node.life)
                .bind(silent_for.as_millis() as i64),
        )
        .await
    }

    pub async fn set_node_draining(&mut self, node: &NodeId, draining: bool) -> Result<()> {
        self.run(
            query("UPDATE nodes SET draining = $1 WHERE id = $2")
                .bind(i64::from(draining))
                .bind(node.as_str()),
        )
        .await
        .map(drop)
    }

    /// With the records of the snapshots that it still held.
    pub async fn delete_node(&mut self, node: &NodeId) -> Result<()> {
        self.run(query("DELETE FROM snapshots WHERE node_id = $1").bind(node.as_str())).await?;
        // All are destroyed. Any node can now end the tasks that were waiting on them.
        self.run(
            query("UPDATE workspaces SET node_id = NULL WHERE node_id = $1").bind(node.as_str()),
        )
        .await?;
        self.run(query("DELETE FROM nodes WHERE id = $1").bind(node.as_str())).await.map(drop)
    }

    /// Gives it all that an installation on SQLite had.
    pub async fn place_everything_on(&mut self, node: &NodeId) -> Result<()> {
        self.run(query("UPDATE workspaces SET node_id = $1").bind(node.as_str())).await?;
        self.run(query("UPDATE snapshots SET node_id = $1").bind(node.as_str())).await.map(drop)
    }

    pub async fn insert_join_token(&mut self, hash: &str, lifetime: Duration) -> Result<()> {
        self.sweep("join_tokens", now_ms()).await?;
        let insert = query("INSERT INTO join_tokens (secret_hash, expires_at) VALUES ($1, $2)");
        self.run(insert.bind(hash).bind(now_ms() + lifetime.as_millis() as i64)).await.map(drop)
    }

    pub async fn use_join_token(&mut self, hash: &str) -> Result<bool> {
        self.run(
            query("DELETE FROM join_tokens WHERE secret_hash = $1 AND expires_at > $2")
                .bind(hash)
                .bind(now_ms()),
        )
        .await
    }
}
