//! The workspace as a file system, for the drive.

use std::sync::Arc;

use choir_api::{AuthorKind, WsPath};
use choir_daemon_rpc::Precondition;

use super::Files;
use crate::checkpointer::Caption;
use crate::{Result, Upload};

impl Files {
    pub async fn save_from_drive(&self, upload: Upload, precondition: Precondition) -> Result<()> {
        self.save_as(AuthorKind::Drive, upload, precondition).await.map(drop)
    }

    /// All that `change` does to `paths` is one entry in history. It must use only the sandbox that it is given.
    pub async fn change_from_drive<T>(
        &self,
        label: &str,
        paths: Vec<WsPath>,
        change: impl AsyncFnOnce(Arc<choir_daemon_rpc::Sandbox>) -> T,
    ) -> Result<T> {
        self.attributed(Caption::new(AuthorKind::Drive, label), paths, async |sandbox| {
            Ok(change(sandbox).await)
        })
        .await
    }
}
