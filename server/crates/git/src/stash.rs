//! Putting changes aside, and bringing them back.

use choir_api::GitCommit;

use crate::command::Git;
use crate::log::PAGE_COMMITS;
use crate::{CommitId, GitError, Repository, Result, refused};

const NAMED_FILES: usize = 3;

impl Repository {
    pub async fn stash(&self) -> Result<()> {
        self.check_out("Stashed the changes", async |git| {
            let before = git.require_settled().await?;
            if before.changes.is_empty() {
                return refused("Nothing has changed, so there is nothing to stash.");
            }
            // git would name it after the last commit, which it has nothing to do with.
            let names: Vec<_> = before
                .changes
                .iter()
                .take(NAMED_FILES)
                .map(|file| file.encoded_path.display_name())
                .collect();
            let more = if before.changes.len() > NAMED_FILES { " and more" } else { "" };
            let message = format!("--message={}{more}", names.join(", "));
            let done =
                git.run(&["stash", "push", "--quiet", "--include-untracked", &message]).await?;
            done.or_refuse("Nothing was stashed, and your changes are still there.")?;
            git.require_effect(&before).await
        })
        .await
    }

    pub async fn stashes(&self) -> Result<Vec<GitCommit>> {
        self.read(async |git| git.stashes().await).await
    }

    /// After a conflict, git keeps the stash too.
    pub async fn unstash(&self, id: CommitId) -> Result<()> {
        self.check_out("Brought back a stash", async |git| {
            git.require_settled().await?;
            let done = git.run(&["stash", "pop", "--quiet", &git.name_of(id).await?]).await?;
            let what = "The stash did not all come back, and git still has it. Keep it until you have the rest.";
            match done.said.contains("could not restore untracked") {
                true => done.or_refuse(what).map(drop),
                false => git.or_conflicts(done, what).await,
            }
        })
        .await
    }

    pub async fn drop_stash(&self, id: CommitId) -> Result<()> {
        self.change("Dropped a stash", Vec::new(), async |git| {
            let done = git.run(&["stash", "drop", "--quiet", &git.name_of(id).await?]).await?;
            done.or_refuse("The stash is still there.").map(drop)
        })
        .await
    }
}

impl Git<'_> {
    async fn stashes(self) -> Result<Vec<GitCommit>> {
        let all = self.log(&["--walk-reflogs", "refs/stash", "--"], 0, PAGE_COMMITS).await?;
        Ok(all.into_iter().map(|one| GitCommit { is_pushed: false, ..one }).collect())
    }

    /// git knows them by their places, which shift.
    async fn name_of(self, CommitId(id): CommitId) -> Result<String> {
        let place = self.stashes().await?.iter().position(|one| one.id.starts_with(&id));
        Ok(format!("stash@{{{}}}", place.ok_or(GitError::Stale)?))
    }
}
