//! The remote `origin`, which the gate signs in to for the repository at the top of a workspace.

use choir_api::GitOrigin;

use crate::{GitError, Repository, Result, refused};

const SET: &str = r#"if git config remote.origin.url >/dev/null
then git remote set-url origin "$1"; else git remote add origin "$1"; fi"#;

impl Repository {
    /// With no login in it. Where a token may go, it is not read from git's settings, which an agent can write.
    pub async fn origin(&self) -> Result<GitOrigin> {
        if self.is_the_gates() {
            return Ok(GitOrigin { url: self.workspace.info.clone_url.clone(), token: None });
        }
        let url = self.read(async |git| git.ask(&["config", "remote.origin.url"]).await).await?;
        let url = url.and_then(|url| choir_gate::Repository::parse(&url, None).ok());
        Ok(GitOrigin { url: url.map(|parsed| parsed.url), token: None })
    }

    fn is_the_gates(&self) -> bool {
        self.folder.is_root() && self.workspace.info.copy_of.is_none()
    }

    pub async fn set_origin(&self, GitOrigin { url, token }: GitOrigin) -> Result<()> {
        let remote = choir_gate::Repository::parse(&url.unwrap_or_default(), token.as_deref())
            .map_err(|why| GitError::BadRequest(why.into()))?;
        if !self.is_the_gates() && remote.login.is_some() {
            return refused(
                "Only the repository at the top of a workspace can have a token here. Give this one a secret for its host, in Settings.",
            );
        }
        self.change(&format!("Set the remote to {}", remote.url), Vec::new(), async |git| {
            self.require_no_run()?;
            git.script(SET, &[&remote.url], &[])
                .await?
                .or_refuse("The remote was not set.")
                .map(drop)
        })
        .await?;
        if self.is_the_gates() {
            self.workspace.placement.set_repository(remote).await?;
        }
        Ok(())
    }
}
