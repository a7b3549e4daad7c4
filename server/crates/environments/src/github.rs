//! A person's GitHub token. Only the server and its gate use it.

use choir_api::{Event, UserId};
use secrecy::{ExposeSecret, SecretString};

use crate::{Personal, Result};

pub struct GitHubAccount {
    /// Ends in a slash. The token is for nothing else.
    pub url: String,
    pub login: String,
    pub token: SecretString,
}

fn purpose(user: &UserId) -> String {
    format!("GitHub account of {user}")
}

impl Personal {
    /// If it is for the site that `url` is on.
    pub async fn github(&self, user: &UserId, url: &str) -> Result<Option<GitHubAccount>> {
        let sealed = self.store.sealed_github(user).await?;
        let opened = sealed.and_then(|sealed| self.vault.unseal(&sealed, &purpose(user)));
        let parts =
            opened.and_then(|text| serde_json::from_str::<[String; 3]>(text.expose_secret()).ok());
        let account =
            parts.map(|[url, login, token]| GitHubAccount { url, login, token: token.into() });
        Ok(account.filter(|account| url.starts_with(&account.url)))
    }

    pub async fn set_github(&self, user: &UserId, account: Option<&GitHubAccount>) -> Result<()> {
        let parts =
            account.map(|it| serde_json::json!([it.url, it.login, it.token.expose_secret()]));
        let sealed = parts.map(|parts| self.vault.seal(&parts.to_string().into(), &purpose(user)));
        let mut changed = self.events.begin(user, Event::PersonalSetupChanged).await?;
        changed.tx.set_sealed_github(user, sealed.as_deref()).await?;
        Ok(changed.commit().await?)
    }
}
