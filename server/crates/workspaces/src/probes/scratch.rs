//! The folders of bases and probes. They lie beside the workspace's, so no move or backup takes them.

use std::path::PathBuf;
use std::sync::Arc;

use choir_sandbox::Scratch;

use crate::context::Context;
use crate::removing::remove_folder;

/// Dropping it removes the folder.
pub struct ScratchFolder {
    pub id: Scratch,
    context: Arc<Context>,
}

impl ScratchFolder {
    pub fn new(context: Arc<Context>) -> Self {
        Self { id: Scratch { name: choir_base::new_id(), ..all_of(&context) }, context }
    }

    pub fn path(&self) -> PathBuf {
        self.context.services.folder.join(self.id.folder())
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let (context, id) = (self.context.clone(), self.id.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                remove(&context, &id).await;
                if context.is_closed() {
                    // It succeeds for the last of them.
                    let _ = std::fs::remove_dir(
                        context.services.folder.join(all_of(&context).folder()),
                    );
                }
            });
        }
    }
}

pub fn all_of(context: &Context) -> Scratch {
    Scratch { workspace: context.info.id.clone(), name: String::new() }
}

pub async fn remove(context: &Context, scratch: &Scratch) {
    if let Err(error) = context.provider.discard_scratch(scratch).await {
        tracing::warn!(workspace = %context.info.id, "a probe's files were not removed: {error}");
    }
    remove_folder(context.services.folder.join(scratch.folder())).await;
}
