//! Without LFS's filter, git would commit a large file whole and say nothing.

use choir_api::{Change, GitFile};

use crate::command::Git;
use crate::{Result, refused};

const UNFILTERED: &str = "git config filter.lfs.clean >/dev/null ||
git ls-files -z --modified --others --exclude-standard ':(attr:filter=lfs)'";

impl Git<'_> {
    /// For files that are about to be taken from the disk.
    pub async fn prepare_lfs(self, files: Vec<&GitFile>) -> Result<()> {
        let listed = self.script(UNFILTERED, &[], &[]).await?.stdout;
        let names: std::collections::HashSet<_> = listed.split(|byte| *byte == 0).collect();
        let is_for_lfs = |file: &&GitFile| {
            file.unstaged.is_some_and(|change| change != Change::Deleted)
                && self.inside(&file.encoded_path).is_ok_and(|name| names.contains(name))
        };
        let Some(GitFile { path, .. }) = files.into_iter().find(is_for_lfs) else { return Ok(()) };
        if self.ask(&["lfs", "version"]).await?.is_none() {
            return refused(format!(
                "{path} belongs in Git LFS, which this sandbox lacks. Add `git-lfs` to its environment's `packages`."
            ));
        }
        self.run(&["lfs", "install", "--local"])
            .await?
            .or_refuse("Git LFS could not be set up.")
            .map(drop)
    }
}
