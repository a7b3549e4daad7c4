//! Which model a user has, and streaming clients for two API dialects.
//!
//! Keys live only in this crate: sealed in the database, and scrubbed from every error.

mod address;
mod anthropic;
mod client;
mod conversation;
mod failure;
mod openai;
mod relay;
mod settings;

pub use address::is_public;
use choir_store::Vault;
pub use client::{ModelClient, Progress};
pub use conversation::*;
pub use relay::Meter;
pub use settings::{Model, Models};

pub type Result<T> = std::result::Result<T, ModelError>;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("No model is set up. Add one in Settings, or run a command by starting it with $.")]
    NotConfigured,
    #[error("{0}")]
    BadSetting(String),
    #[error(
        "The saved model key cannot be read, because secret.key has changed. Enter it again in Settings."
    )]
    Unsealable,
    #[error("The conversation does not fit the model's context window. Set its size in Settings.")]
    ContextOverflow,
    /// Holds the cause and the next step.
    #[error("{0}")]
    Call(String),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}
