//! Trimming the event log. A run's events stay for as long as the run.

use choir_api::UserId;
use sqlx::Row;

use crate::columns::Columns;
use crate::{Result, Store, query};

const ROWS_AT_ONCE: i64 = 5000;

impl Store {
    /// A reader that is behind this has missed events that have gone.
    pub async fn oldest_cursor(&self, user: &UserId) -> Result<i64> {
        let found = query("SELECT oldest_cursor FROM users WHERE id = $1").bind(user.as_str());
        Ok(found.fetch_one(&self.readers).await?.try_get(0)?)
    }

    pub async fn has_event_after(&self, time: i64) -> Result<bool> {
        let any = query("SELECT position FROM events WHERE created_at > $1 LIMIT 1").bind(time);
        Ok(any.fetch_optional(&self.readers).await?.is_some())
    }

    /// Deletes the older events that only told open desktops to look again.
    pub async fn trim_events(&self, before: i64) -> Result<()> {
        const BOUND: &str = "SELECT COALESCE(MAX(position), 0) FROM (
            SELECT position, created_at FROM events WHERE user_id = $1 AND position > $2 ORDER BY position LIMIT $3
            ) AS oldest WHERE created_at < $4";
        const TRIM: &str =
            "DELETE FROM events WHERE user_id = $1 AND position > $2 AND position <= $3
            AND run_id IS NULL AND audit_kind IS NULL";
        const MOVE: &str =
            "UPDATE users SET oldest_cursor = $2 WHERE id = $1 AND oldest_cursor < $2";
        for user in self.all(query("SELECT id FROM users"), |row| row.id::<UserId>("id")).await? {
            loop {
                let from = self.oldest_cursor(&user).await?;
                let bound =
                    query(BOUND).bind(user.as_str()).bind(from).bind(ROWS_AT_ONCE).bind(before);
                let to @ 1.. = bound.fetch_one(&self.readers).await?.try_get::<i64, _>(0)? else {
                    break;
                };
                let mut tx = self.write_for(&user).await?;
                tx.run(query(TRIM).bind(user.as_str()).bind(from).bind(to)).await?;
                tx.run(query(MOVE).bind(user.as_str()).bind(to)).await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }

    /// Deletes older audit entries, but not those of a run that can still be read.
    pub async fn trim_audit(&self, before: i64) -> Result<()> {
        const TRIM: &str = "DELETE FROM events WHERE (user_id, position) IN (
            SELECT user_id, position FROM events JOIN users ON users.id = user_id
            WHERE audit_kind IS NOT NULL AND position <= oldest_cursor AND events.created_at < $1
            AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run_id) LIMIT $2)";
        loop {
            let mut tx = self.write_for_key("audit retention").await?;
            if !tx.run(query(TRIM).bind(before).bind(ROWS_AT_ONCE)).await? {
                return Ok(());
            }
            tx.commit().await?;
        }
    }
}
