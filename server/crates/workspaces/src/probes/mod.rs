//! A probe is a throwaway sandbox with the files of any tree, and today's caches and environment.
//!
//! It is an overlay on a base: a copy of the workspace that does not change while it is in use. The
//! base is kept for a while, so that the next one costs only what has changed.

mod base;
mod probe;
mod scratch;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use choir_api::Tier;
use tokio::sync::Mutex;

pub use self::base::Base;
pub use self::probe::{MakeTree, Probe};
use self::scratch::ScratchFolder;
use crate::context::Context;
use crate::{Egress, Result, Supervisor, WorkspaceError};

pub struct Probes {
    context: Arc<Context>,
    supervisor: Arc<Supervisor>,
    egress: Arc<Egress>,
    /// Locked before the supervisor.
    kept: Mutex<Kept>,
    /// As on a file system that cannot carry one. Each probe is then a whole copy.
    lacks_overlays: AtomicBool,
    has_swept: AtomicBool,
}

/// The newest base.
#[derive(Default)]
struct Kept {
    folder: Option<Arc<ScratchFolder>>,
    /// For as long as anyone probes on it.
    base: Weak<Base>,
    uses: u64,
}

impl Probes {
    pub(crate) fn new(
        context: Arc<Context>,
        supervisor: Arc<Supervisor>,
        egress: Arc<Egress>,
    ) -> Self {
        let (lacks_overlays, has_swept) = Default::default();
        Self { context, supervisor, egress, kept: Mutex::default(), lacks_overlays, has_swept }
    }

    /// Why this workspace can have none.
    pub fn refusal(&self) -> Option<&'static str> {
        (self.context.provider.tier() == Tier::Host).then_some(
            "Probes need a sandbox, and this server runs in host mode. Remove `isolation = \"host\"`.",
        )
    }

    /// The workspace as it is now. `is_urgent` is for when a person waits.
    pub async fn base(self: &Arc<Self>, is_urgent: bool) -> Result<Arc<Base>> {
        self.refusal().map_or(Ok(()), |why| Err(WorkspaceError::BadRequest(why.into())))?;
        let mut kept = self.kept.lock().await;
        kept.uses += 1;
        tokio::spawn(self.clone().expire(kept.uses));
        if let Some(base) = kept.base.upgrade()
            && base.tree == self.checkpoint().await?
        {
            return Ok(base);
        }
        let folder = self.spare_folder(&mut kept).await;
        let base = Arc::new(Base::fill(self.clone(), folder, is_urgent).await?);
        (kept.folder, kept.base) = (Some(base.folder.clone()), Arc::downgrade(&base));
        Ok(base)
    }

    /// The kept one, unless probes still lie over it.
    async fn spare_folder(&self, kept: &mut Kept) -> Arc<ScratchFolder> {
        if !self.has_swept.swap(true, Ordering::Relaxed) {
            // What a crash left on this machine went at the server's start, but not in a sprite.
            let _ = self.context.provider.discard_scratch(&scratch::all_of(&self.context)).await;
            let context = self.context.clone();
            tokio::spawn(async move {
                context.closed.cancelled().await;
                scratch::remove(&context, &scratch::all_of(&context)).await;
            });
        }
        let spare = kept.folder.take_if(|_| kept.base.upgrade().is_none());
        spare.unwrap_or_else(|| Arc::new(ScratchFolder::new(self.context.clone())))
    }

    /// Frees the disk once no base has been asked for in a while.
    async fn expire(self: Arc<Self>, uses: u64) {
        let Context { closed, services, .. } = &*self.context;
        let _ = tokio::time::timeout(services.idle_after, closed.cancelled()).await;
        let mut kept = self.kept.lock().await;
        if kept.uses == uses {
            kept.folder = None;
        }
    }

    /// Once nothing probes any more.
    pub(crate) async fn remove_all(&self) {
        if self.has_swept.load(Ordering::Relaxed) {
            scratch::remove(&self.context, &scratch::all_of(&self.context)).await;
        }
    }
}
