//! Outside services, reached under the gate's rules on addresses.

mod feeds;
mod framing;
mod push;

pub use feeds::Feeds;
pub use framing::refuses_framing;
pub use push::Push;

pub type Result<T> = std::result::Result<T, ConnectError>;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{0}")]
    BadRequest(String),
    /// Holds the cause and the next step.
    #[error("The feed could not be read. {0}")]
    BadFeed(String),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is a constant")
}
