//! The newest checkpoint that passed verification.

use choir_api::{Checkpoint, CheckpointId, FileChange};
use choir_history::Tree;

use crate::history_reader::span;
use crate::{HistoryReader, Result};

impl HistoryReader {
    /// Of those that History lists.
    pub async fn newest_checkpoint(&self) -> Result<Option<Checkpoint>> {
        let mut listed = self
            .context
            .services
            .store
            .checkpoints(&self.context.info.id, &Default::default(), 1)
            .await?;
        Ok(listed.pop().map(|newest| newest.info))
    }

    pub async fn last_good(&self) -> Result<Option<Checkpoint>> {
        match self.context.services.store.last_good(&self.context.info.id).await? {
            Some(id) => Ok(Some(self.stored_checkpoint(&id).await?.info)),
            None => Ok(None),
        }
    }

    /// With no last good, every file.
    pub async fn changes_since_good(&self, now: &CheckpointId) -> Result<Vec<FileChange>> {
        let good = match self.context.services.store.last_good(&self.context.info.id).await? {
            Some(id) => span(&self.stored_checkpoint(&id).await?)?.1,
            None => Tree::empty(),
        };
        let now = span(&self.stored_checkpoint(now).await?)?.1;
        self.context.with_history(move |history| history.changes(good, now)).await
    }
}
