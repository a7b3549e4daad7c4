//! git replaces an ignored file, such as `.env`, with a tracked one of that name and says nothing.

use crate::command::Git;
use crate::{Result, refused};

const IN_THE_WAY: &str = r#"git diff -z --name-only --no-renames --diff-filter=A "$@" -- |
GIT_LITERAL_PATHSPECS=1 xargs -0 -r git ls-files --others --ignored --exclude-standard --"#;

impl Git<'_> {
    /// `sides` are those of the change that is to come in, as `git diff` takes them.
    pub async fn require_no_ignored_in_the_way(self, sides: &[&str]) -> Result<()> {
        match self.script(IN_THE_WAY, sides, &[]).await?.text().lines().next() {
            None => Ok(()),
            Some(name) => refused(format!(
                "What comes in would replace {}, which git ignores here. Rename or delete it first.",
                choir_api::headline(name)
            )),
        }
    }
}
