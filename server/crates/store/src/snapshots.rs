//! Snapshots. Their archives are files in the data folder.

use choir_api::{Rules, Snapshot, SnapshotId, UserId};
use sqlx::any::AnyRow;
use sqlx::query;

use crate::columns::Columns;
use crate::{Result, Store, Tx};

impl Store {
    /// Newest first.
    pub async fn snapshots(&self, user: &UserId) -> Result<Vec<Snapshot>> {
        let all = query("SELECT body FROM snapshots WHERE user_id = $1 ORDER BY created_at DESC")
            .bind(user.as_str());
        all.fetch_all(&self.readers).await?.iter().map(|row| row.json("body")).collect()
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
    ) -> Result<()> {
        query("INSERT INTO snapshots (id, user_id, created_at, body, rules) VALUES ($1, $2, $3, $4, $5)")
            .bind(snapshot.id.as_str())
            .bind(user.as_str())
            .bind(snapshot.created_at)
            .bind(serde_json::to_string(snapshot)?)
            .bind(serde_json::to_string(rules)?)
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn delete_snapshot(&mut self, id: &SnapshotId) -> Result<()> {
        query("DELETE FROM snapshots WHERE id = $1")
            .bind(id.as_str())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }
}
