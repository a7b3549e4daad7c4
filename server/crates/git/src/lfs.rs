//! Without LFS's filter, git would commit a large file whole and say nothing.

use choir_api::{Change, GitFile};

use crate::command::Git;
use crate::{Result, refused};

/// The names go to a file first, since nothing is read from the script until they all have.
const UNFILTERED: &str = r#"names=$(mktemp) || exit; trap 'rm -f "$names"' EXIT; cat >"$names"
git config filter.lfs.clean >/dev/null || git check-attr -z --stdin filter <"$names""#;
/// It sets the filter before it finds another's hook in its way, and without its own nothing is uploaded.
const INSTALL: &str =
    "git lfs install --local || { git config --remove-section filter.lfs; exit 1; }";

impl Git<'_> {
    /// For files that are about to be taken from the disk.
    pub async fn prepare_lfs(self, mut files: Vec<&GitFile>) -> Result<()> {
        files.retain(|file| file.unstaged.is_some_and(|change| change != Change::Deleted));
        let paths: Vec<_> = files.iter().map(|file| file.encoded_path.clone()).collect();
        let listed = self.script(UNFILTERED, &[], &self.names(&paths)?).await?.stdout;
        let fields: Vec<_> = listed.split(|byte| *byte == 0).collect();
        let Some([name, ..]) = fields.as_chunks().0.iter().find(|[_, _, filter]| *filter == b"lfs")
        else {
            return Ok(());
        };
        let path = self.outside(name)?;
        if self.ask(&["lfs", "version"]).await?.is_none() {
            return refused(format!(
                "{path} belongs in Git LFS, which this sandbox lacks. Add `git-lfs` to its environment's `packages`."
            ));
        }
        let done = self.script(INSTALL, &[], &[]).await?;
        done.or_refuse("Git LFS could not be set up, so nothing was staged.").map(drop)
    }
}
