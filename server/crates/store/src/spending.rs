//! What a sandbox's programs spend on the model outside runs.

use choir_api::WorkspaceId;
use choir_base::now_ms;
use sqlx::Row;

use crate::{Result, Store, Tx, query};

const MICROS: f64 = 1e6;
/// So that no sum overflows.
const MOST_USD: f64 = 1e6;

impl Store {
    /// In US dollars.
    pub async fn spent_since(&self, workspace: &WorkspaceId, since: i64) -> Result<f64> {
        const SUM: &str = "SELECT CAST(COALESCE(SUM(micro_usd), 0) AS BIGINT) FROM spending
            WHERE workspace_id = $1 AND spent_at > $2";
        let sum = query(SUM).bind(workspace.as_str()).bind(since).fetch_one(&self.readers).await?;
        Ok(sum.try_get::<i64, _>(0)? as f64 / MICROS)
    }
}

impl Tx {
    /// Adds one call's cost, or corrects it. What is older than `since` goes.
    pub async fn set_spending(
        &mut self,
        workspace: &WorkspaceId,
        id: &str,
        usd: f64,
        since: i64,
    ) -> Result<()> {
        const SET: &str = "INSERT INTO spending (id, workspace_id, spent_at, micro_usd)
            VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET micro_usd = $4";
        let old = query("DELETE FROM spending WHERE workspace_id = $1 AND spent_at <= $2");
        self.run(old.bind(workspace.as_str()).bind(since)).await?;
        let set = query(SET).bind(id).bind(workspace.as_str()).bind(now_ms());
        self.run(set.bind((usd.min(MOST_USD) * MICROS).ceil() as i64)).await.map(drop)
    }
}
