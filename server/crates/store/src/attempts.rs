//! Counters that expire, for rate limits and for deliveries that were seen.

use sqlx::Row;

use crate::{Result, Tx, now_ms, query};

impl Tx {
    /// How many the bucket holds, and when the first of them expires.
    pub async fn attempts(&mut self, bucket: &str) -> Result<(i64, i64)> {
        const COUNT: &str = "SELECT COUNT(*), COALESCE(MIN(expires_at), 0) FROM attempts
            WHERE bucket = $1 AND expires_at > $2";
        let row = query(COUNT).bind(bucket).bind(now_ms()).fetch_one(&mut *self.0).await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    pub async fn add_attempt(&mut self, bucket: &str, expires_at: i64) -> Result<()> {
        self.run(query("DELETE FROM attempts WHERE expires_at <= $1").bind(now_ms())).await?;
        let insert = query("INSERT INTO attempts (bucket, expires_at) VALUES ($1, $2)");
        self.run(insert.bind(bucket).bind(expires_at)).await.map(drop)
    }

    pub async fn clear_attempts(&mut self, bucket: &str) -> Result<()> {
        self.run(query("DELETE FROM attempts WHERE bucket = $1").bind(bucket)).await.map(drop)
    }
}
