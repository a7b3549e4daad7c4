//! What a sandbox is given beside its files: a built root, variables, secrets and a person's set-up.
//!
//! It keeps them and checks them, and starts nothing.

mod github;
mod presets;
mod roots;
mod setup;
mod sign_ins;
mod variables;

use std::sync::Arc;

use choir_base::Vault;
use choir_events::Events;
use choir_store::Store;

pub use github::GitHubAccount;
pub use presets::likely_presets;
pub use roots::{Recipe, Root, RootLease, Roots};
pub use setup::{SKILLS_FOLDER, home_files};
pub use sign_ins::{SignIn, sign_in_file};
pub use variables::{Layers, Visible};

pub type Result<T> = std::result::Result<T, EnvironmentError>;

#[derive(Debug, thiserror::Error)]
pub enum EnvironmentError {
    #[error("{0}")]
    Invalid(String),
    #[error("There is no such variable or secret.")]
    NotFound,
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

/// Each person's variables, secrets, set-up and sign-ins.
pub struct Personal {
    pub store: Store,
    pub events: Events,
    pub vault: Arc<Vault>,
}

fn invalid<T>(why: impl Into<String>) -> Result<T> {
    Err(EnvironmentError::Invalid(why.into()))
}
