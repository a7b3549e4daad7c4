//! Putting a thread's work on a branch of `origin`.

use choir_api::{BranchChoice, NewCommit, WsPath};

use crate::{Repository, Result, refused};

/// Of the branches that Choir makes. Each belongs to one pull request.
pub const BRANCH_PREFIX: &str = "choir/";

pub enum Destination<'a> {
    /// The branch of a pull request that is open.
    Existing(&'a str),
    /// The current branch if the person made it, and otherwise `name`.
    New { name: String, default_branch: &'a str },
}

impl Repository {
    /// Commits what is uncommitted of `files`, and pushes. Returns the branch.
    pub async fn publish(
        &self,
        destination: Destination<'_>,
        files: &[WsPath],
        message: &str,
    ) -> Result<String> {
        let status = self.read(async |git| git.state().await).await?;
        if let Some(operation) = status.operation {
            return refused(format!(
                "A {} is under way. Finish or abort it first.",
                operation.name()
            ));
        }
        let is_copy = self.workspace.info.copy_of.is_some();
        let branch = match (destination, status.branch) {
            (Destination::Existing(own), Some(current)) if own == current => current,
            (Destination::Existing(own), _) => {
                return refused(format!(
                    "The pull request is of the branch {own}. Switch to that in Changes first."
                ));
            }
            (Destination::New { name, default_branch }, Some(current))
                if current == name
                    || !(is_copy
                        || current == default_branch
                        || current.starts_with(BRANCH_PREFIX)) =>
            {
                current
            }
            (Destination::New { name, .. }, _) => {
                self.switch(BranchChoice { name: name.clone(), create: true }).await?;
                name
            }
        };
        let changed = status.changes.into_iter().map(|file| file.encoded_path);
        let paths: Vec<_> = changed.filter(|path| files.contains(path)).collect();
        if !paths.is_empty() {
            let new = NewCommit { message: message.into(), ..NewCommit::default() };
            self.commit_paths(new, Some(paths)).await?;
        }
        let request = self.push_request("origin", &branch, true);
        crate::remotes::check_push(
            &self.workspace.publish_with(&request).await?,
            "origin",
            &branch,
        )?;
        Ok(branch)
    }
}
