//! The newest checkpoint that passed verification.

use choir_api::{Checkpoint, CheckpointId, DESKTOP_FRONTEND, Event, FileChange};
use choir_history::Tree;

use crate::past::span;
use crate::{Result, Workspace};

impl Workspace {
    /// Of those that History lists.
    pub async fn newest_checkpoint(&self) -> Result<Option<Checkpoint>> {
        let mut listed =
            self.services.store.checkpoints(&self.info.id, &Default::default(), 1).await?;
        Ok(listed.pop().map(|newest| newest.info))
    }

    pub async fn last_good(&self) -> Result<Option<Checkpoint>> {
        match self.services.store.last_good(&self.info.id).await? {
            Some(id) => Ok(Some(self.stored_checkpoint(&id).await?.info)),
            None => Ok(None),
        }
    }

    /// It never moves back, nor to what has been thinned meanwhile.
    pub async fn mark_good(&self, id: &CheckpointId) -> Result<()> {
        let (store, _no_thinning) = (&self.services.store, self.ledger.lock().await);
        let Some(passed) =
            store.checkpoint(&self.info.id, id).await?.filter(|passed| !passed.thinned)
        else {
            return Ok(());
        };
        if let Some(old) = store.last_good(&self.info.id).await?
            && self.stored_checkpoint(&old).await?.position >= passed.position
        {
            return Ok(());
        }
        let event =
            Event::LastGoodMoved { workspace_id: self.info.id.clone(), checkpoint: passed.info };
        let mut moved = self.services.events.begin(&self.owner, event).await?;
        moved.tx.set_last_good(&self.info.id, id).await?;
        Ok(moved.commit().await?)
    }

    /// With no last good, every file.
    pub async fn changes_since_good(&self, now: &CheckpointId) -> Result<Vec<FileChange>> {
        let good = match self.services.store.last_good(&self.info.id).await? {
            Some(id) => span(&self.stored_checkpoint(&id).await?)?.1,
            None => Tree::empty(),
        };
        let now = span(&self.stored_checkpoint(now).await?)?.1;
        self.with_history(move |history| history.changes(good, now)).await
    }

    /// Whether this frontend of it is its owner's customised desktop.
    pub async fn holds_desktop(&self, frontend: &str) -> Result<bool> {
        Ok(frontend == DESKTOP_FRONTEND
            && self
                .services
                .store
                .desktop(&self.owner)
                .await?
                .is_some_and(|desktop| desktop.workspace == self.info.id))
    }
}
