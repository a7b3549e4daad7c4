//! The models that a user has saved, their figures, and streaming clients for three API dialects.
//!
//! Keys live only in this crate: sealed in the database, and scrubbed from every error.

mod address;
mod backoff;
mod catalogue;
mod client;
mod conversation;
mod dialects;
mod discovery;
mod estimate;
mod failure;
mod model;
mod profile;
mod relay;
mod round_trip;
mod saved;
mod stream;
mod usage;
mod vendor;

pub use address::is_public;
pub use client::{ModelClient, Progress};
pub use conversation::*;
pub use estimate::{CallBody, PricedCall};
pub use model::Model;
pub use relay::Meter;
pub use saved::Models;
pub use usage::{Charge, Usage};

pub type Result<T> = std::result::Result<T, ModelError>;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("No model is set up. Add one in Settings, or run a command by starting it with $.")]
    NotConfigured,
    #[error("There is no such model. It may have been removed in Settings; choose another.")]
    NotFound,
    #[error("{0}")]
    BadSetting(String),
    #[error(
        "The saved model key cannot be read, because secret.key has changed. Enter it again in Settings."
    )]
    Unsealable,
    /// The request can succeed once the conversation has been changed in this way.
    #[error("{1}")]
    Unfit(Remedy, String),
    /// Holds the cause and the next step.
    #[error("{0}")]
    Call(String),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// The server refused it as too long.
    Shorten,
    /// The server would have dropped a part of it without a word.
    ShortenTruncated,
    /// The server no longer accepts its own signed reasoning, as after a change of account.
    DropReasoning,
    DropPictures,
}
