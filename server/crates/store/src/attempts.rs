//! Counters that expire, for rate limits and for deliveries that were seen.

use choir_base::now_ms;
use sqlx::Row;

use crate::{Result, Tx, query};

impl Tx {
    /// How many the bucket holds, and when the first of them expires. It joins the scope.
    pub async fn attempts(&mut self, bucket: &str) -> Result<(i64, i64)> {
        const COUNT: &str = "SELECT COUNT(*), COALESCE(MIN(expires_at), 0) FROM attempts
            WHERE bucket = $1 AND expires_at > $2";
        self.lock_key(bucket).await?;
        let row = query(COUNT).bind(bucket).bind(now_ms()).fetch_one(&mut *self.sql).await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    pub async fn add_attempt(&mut self, bucket: &str, expires_at: i64) -> Result<()> {
        self.sweep("attempts", now_ms()).await?;
        let insert = query("INSERT INTO attempts (bucket, expires_at) VALUES ($1, $2)");
        self.run(insert.bind(bucket).bind(expires_at)).await.map(drop)
    }

    pub async fn clear_attempts(&mut self, bucket: &str) -> Result<()> {
        let clear = query("DELETE FROM attempts WHERE bucket = $1 AND expires_at > $2");
        self.run(clear.bind(bucket).bind(now_ms())).await.map(drop)
    }
}
