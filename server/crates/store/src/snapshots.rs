//! Snapshots. Their archives are files in the data folder.

use choir_api::{Host, NodeId, Rules, Snapshot, SnapshotId, UserId};
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

impl Store {
    /// Newest first.
    pub async fn snapshots(&self, user: &UserId) -> Result<Vec<Snapshot>> {
        let all = query("SELECT body FROM snapshots WHERE user_id = $1 ORDER BY created_at DESC")
            .bind(user.as_str());
        all.fetch_all(&self.readers).await?.iter().map(|row| row.json("body")).collect()
    }

    /// Of every user.
    pub async fn snapshots_on(&self, node: &NodeId) -> Result<Vec<Snapshot>> {
        self.all(
            query("SELECT body FROM snapshots WHERE node_id = $1").bind(node.as_str()),
            |row| row.json("body"),
        )
        .await
    }

    pub async fn snapshot_host(&self, id: &SnapshotId) -> Result<Option<Host>> {
        const HOST: &str = "SELECT node_id, name AS node_name, up AS node_up
            FROM snapshots LEFT JOIN nodes ON nodes.id = node_id WHERE snapshots.id = $1";
        Ok(self.all(query(HOST).bind(id.as_str()), crate::nodes::read_host).await?.pop().flatten())
    }

    pub async fn snapshot(
        &self,
        user: &UserId,
        id: &SnapshotId,
    ) -> Result<Option<(Snapshot, Rules)>> {
        let found = query("SELECT * FROM snapshots WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str());
        let read = |row: AnyRow| Ok((row.json("body")?, row.json("rules")?));
        found.fetch_optional(&self.readers).await?.map(read).transpose()
    }
}

impl Tx {
    pub async fn insert_snapshot(
        &mut self,
        user: &UserId,
        snapshot: &Snapshot,
        rules: &Rules,
        node: Option<&NodeId>,
    ) -> Result<()> {
        query("INSERT INTO snapshots (id, user_id, created_at, body, rules, node_id) VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(snapshot.id.as_str())
            .bind(user.as_str())
            .bind(snapshot.created_at)
            .bind(serde_json::to_string(snapshot)?)
            .bind(serde_json::to_string(rules)?)
            .bind(node.map(NodeId::as_str))
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn move_snapshot(&mut self, id: &SnapshotId, to: &NodeId) -> Result<()> {
        self.run(
            query("UPDATE snapshots SET node_id = $1 WHERE id = $2")
                .bind(to.as_str())
                .bind(id.as_str()),
        )
        .await
        .map(drop)
    }

    pub async fn delete_snapshot(&mut self, id: &SnapshotId) -> Result<()> {
        query("DELETE FROM snapshots WHERE id = $1")
            .bind(id.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }
}
