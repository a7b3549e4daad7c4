//! Putting changes aside, and bringing them back.

use crate::{Repository, Result, refused};

impl Repository {
    pub async fn stash(&self) -> Result<()> {
        self.check_out("Stashed the changes", async |git| {
            let before = git.require_settled().await?;
            if before.changes.is_empty() {
                return refused("Nothing has changed, so there is nothing to stash.");
            }
            let done = git.run(&["stash", "push", "--quiet", "--include-untracked"]).await?;
            done.or_refuse("Nothing was stashed, and your changes are still there.")?;
            git.require_effect(&before).await
        })
        .await
    }

    /// After a conflict, git keeps the stash too.
    pub async fn unstash(&self) -> Result<()> {
        self.check_out("Brought back the stash", async |git| {
            if git.require_settled().await?.stashes == 0 {
                return refused("There is no stash.");
            }
            let done = git.run(&["stash", "pop", "--quiet"]).await?;
            git.or_conflicts(done, "The stash did not all come back, and git still has it.").await
        })
        .await
    }
}
