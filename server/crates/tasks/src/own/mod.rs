//! Pull requests that a person opens from a thread, with their own GitHub account.

mod feedback;
mod files;
mod opening;

use std::sync::Arc;

use choir_api::{GitHubConnection, GitHubRepository, Run, Thread, UserId};
use choir_environments::{GitHubAccount, Personal};
use choir_messaging::{ServiceError, http_client};
use choir_runs::Runs;
use choir_store::Store;
use secrecy::SecretString;

use crate::github::{GitHub, GitHubSite, text};
use crate::{Result, TaskError};

const TOKEN_BYTES: usize = 500;
const LISTED_PAGES: usize = 5;

pub struct OwnPulls {
    pub site: GitHubSite,
    pub store: Store,
    pub personal: Arc<Personal>,
    pub runs: Arc<Runs>,
}

impl OwnPulls {
    pub async fn connection(&self, user: &UserId) -> Result<GitHubConnection> {
        let login = self.account(user).await?.map(|account| account.login);
        Ok(GitHubConnection { url: self.site.url.to_string(), login })
    }

    pub async fn connect(&self, user: &UserId, token: &str) -> Result<GitHubConnection> {
        let token = token.trim();
        if !(1..=TOKEN_BYTES).contains(&token.len())
            || !token.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(TaskError::Refused(
                "That is not a token. Copy it from GitHub again.".into(),
            ));
        }
        let login = match self.client(token.into())?.login().await {
            Err(ServiceError::Lasting(why)) => return Err(TaskError::Refused(why)),
            login => choir_api::headline(&login?),
        };
        let account = GitHubAccount { url: self.site.url.to_string(), login, token: token.into() };
        self.personal.set_github(user, Some(&account)).await?;
        self.connection(user).await
    }

    pub async fn disconnect(&self, user: &UserId) -> Result<()> {
        Ok(self.personal.set_github(user, None).await?)
    }

    /// The most recently pushed first. With no account, none.
    pub async fn repositories(&self, user: &UserId) -> Result<Vec<GitHubRepository>> {
        let Some(account) = self.account(user).await? else { return Ok(Vec::new()) };
        let all =
            self.client(account.token)?.pages("/user/repos?sort=pushed&", "", LISTED_PAGES).await?;
        let listed = |name: &str| GitHubRepository {
            name: name.into(),
            clone_url: format!("{}{name}.git", self.site.url),
        };
        Ok(all.iter().map(|one| listed(text(&one["full_name"]))).collect())
    }

    async fn account(&self, user: &UserId) -> Result<Option<GitHubAccount>> {
        Ok(self.personal.github(user, self.site.url.as_str()).await?)
    }

    fn client(&self, token: SecretString) -> Result<GitHub> {
        let http = http_client()
            .map_err(|error| ServiceError::Lasting(format!("TLS could not be set up: {error}.")))?;
        Ok(GitHub { site: self.site.clone(), http, token, is_bot: false })
    }

    async fn github(&self, user: &UserId) -> Result<GitHub> {
        let none = || {
            TaskError::Refused("No GitHub account is connected. Connect yours in Settings.".into())
        };
        self.client(self.account(user).await?.ok_or_else(none)?.token)
    }

    /// By the address that it was cloned from, which no program in the sandbox can change.
    async fn repository_of(&self, user: &UserId, run: &Run) -> Result<Option<String>> {
        let workspace = self.store.workspace(user, &run.workspace_id).await?;
        Ok(workspace.and_then(|stored| self.site.repository_at(&stored.info.clone_url?)))
    }
}

fn newest(thread: &Thread) -> Result<&Run> {
    thread.runs.last().ok_or(TaskError::NotFound)
}
