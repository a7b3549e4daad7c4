//! Who commits and pushes, and where.

use std::time::Duration;

use secrecy::SecretString;
use url::Url;

#[derive(Clone)]
pub struct Bot {
    pub http: reqwest::Client,
    pub token: SecretString,
    /// Of the git host. The token goes there and to `api_url`, and nowhere else.
    pub url: Url,
    pub api_url: String,
    /// In lower case. An admin's projects need not be listed.
    pub repositories: Vec<String>,
    pub identity: Identity,
    pub signing: Option<Signing>,
    pub review_every: Duration,
    pub review_rounds: usize,
}

#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

#[derive(Clone)]
pub struct Signing {
    /// As git's `gpg.format` spells it.
    pub format: &'static str,
    pub key: String,
}

impl Identity {
    pub fn checked(name: &str, email: &str) -> Result<Self, &'static str> {
        let name = choir_api::checked_name(name).ok().filter(|name| !name.contains(['<', '>']));
        match (name, choir_messaging::Mail::is_address(email)) {
            (Some(name), true) => Ok(Self { name: name.into(), email: email.into() }),
            (None, _) => Err("The bot's name must be one line, with no < or >."),
            (_, false) => Err("The bot's email must be one address, such as bot@example.com."),
        }
    }
}

impl Bot {
    /// `owner/name`, if the URL is of a repository on the bot's host.
    pub fn repository_at(&self, clone_url: &str) -> Option<String> {
        let url = Url::parse(clone_url).ok().filter(|url| url.origin() == self.url.origin())?;
        let path = url.path().trim_matches('/');
        let repository = path.strip_suffix(".git").unwrap_or(path);
        let is_name = |name: &str| {
            !name.trim_matches('.').is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let (owner, name) = repository.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| repository.into())
    }
}
