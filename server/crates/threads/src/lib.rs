//! Each thread's conversation, stored as it was sent and received. It starts nothing.
//!
//! A run only appends entries. Folding those of a run and of all that it follows gives the
//! conversation, so a request is the one before it and what is new: caches hit, and signatures hold.

mod entry;
mod lineage;
mod log;

use choir_api::{Thread, ThreadId, Transcript, UserId};
use choir_store::{Result, Store};
pub use entry::{Entry, Seen, Start};
pub use lineage::{Ancestor, Lineage, Resumed};
pub use log::Log;

/// `None` if it is not this user's. [`with_usage`] adds its cost and context.
pub async fn find(store: &Store, user: &UserId, id: &ThreadId) -> Result<Option<Thread>> {
    let runs = store.thread_runs(user, id).await?;
    let Some(first) = runs.first() else { return Ok(None) };
    let title = store.thread_title(id).await?.unwrap_or_else(|| first.title());
    Ok(Some(Thread { id: id.clone(), title, runs, cost_usd: 0.0, unpriced: false, context: None }))
}

pub async fn with_usage(store: &Store, thread: Thread) -> Result<Thread> {
    let Transcript { cost_usd, unpriced, context, .. } =
        Transcript::of(&store.thread_usage(&thread.id).await?);
    Ok(Thread { cost_usd, unpriced, context, ..thread })
}
