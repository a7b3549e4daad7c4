//! Keeps the database from growing with what nobody would look for.

use std::time::Duration;

use choir_base::now_ms;
use choir_store::Store;

const SWEEP_AT_LEAST_EVERY: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy)]
pub struct Retention {
    pub events: Duration,
    /// With none, entries are kept for good.
    pub audit: Option<Duration>,
}

impl Retention {
    /// Never returns. Several nodes may do it at once.
    pub async fn enforce(self, store: Store) {
        loop {
            if let Err(error) = self.sweep(&store).await {
                tracing::error!("Old records were not trimmed: {error}");
            }
            tokio::time::sleep((self.events / 4).min(SWEEP_AT_LEAST_EVERY)).await;
        }
    }

    async fn sweep(self, store: &Store) -> choir_store::Result<()> {
        let before = |age: Duration| now_ms() - age.as_millis() as i64;
        for (owner, workspace) in store.unerased_workspaces().await? {
            if let Err(error) = store.erase(&owner, &workspace).await {
                tracing::error!(%workspace, "Its records are not erased yet: {error}");
            }
        }
        store.trim_events(before(self.events)).await?;
        match self.audit {
            Some(age) => store.trim_audit(before(age)).await,
            None => Ok(()),
        }
    }
}
