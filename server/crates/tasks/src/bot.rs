//! Who commits and pushes, and where.

use std::time::Duration;

use crate::GitHub;

#[derive(Clone)]
pub struct Bot {
    pub github: GitHub,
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

impl std::ops::Deref for Bot {
    type Target = GitHub;

    fn deref(&self) -> &GitHub {
        &self.github
    }
}
