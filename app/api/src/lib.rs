//! The endpoints and wire types that the browser and the server share. No I/O.
//!
//! Times are milliseconds since the Unix epoch.

mod account;
mod approval;
mod audit;
mod bisection;
mod desktop;
mod diff;
pub mod endpoints;
mod environment;
mod error;
mod event;
mod feed;
mod frontend;
mod git;
mod github;
mod history;
pub mod http;
mod isolation;
mod mcp;
mod model;
mod outline;
mod placement;
mod preview;
mod proof;
mod recovery;
mod review;
mod rewind;
mod run;
mod sandbox;
mod task;
mod thread;
mod transcript;
mod verification;
mod workspace;

pub use account::*;
pub use approval::*;
pub use audit::*;
pub use bisection::*;
pub use choir_types::*;
pub use desktop::*;
pub use diff::*;
pub use environment::*;
pub use error::*;
pub use event::*;
pub use feed::*;
pub use frontend::*;
pub use git::*;
pub use github::*;
pub use history::*;
pub use isolation::*;
pub use mcp::*;
pub use model::*;
pub use outline::*;
pub use placement::*;
pub use preview::*;
pub use proof::*;
pub use recovery::*;
pub use review::*;
pub use rewind::*;
pub use run::*;
pub use sandbox::*;
pub use task::*;
pub use thread::*;
pub use transcript::*;
pub use verification::*;
pub use workspace::*;

use serde::{Deserialize, Serialize};

/// One page of a list. Pass `next` back as `cursor` for the page after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

/// Checks a name or label that a person chose, and returns it trimmed.
pub fn checked_name(name: &str) -> Result<&str, BadName> {
    let name = name.trim();
    let fits = (1..=limits::NAME_CHARS).contains(&name.chars().count());
    if fits && !name.chars().any(char::is_control) { Ok(name) } else { Err(BadName) }
}

#[derive(Debug, thiserror::Error)]
#[error("A name must be 1 to {} characters on one line. Choose another.", limits::NAME_CHARS)]
pub struct BadName;

/// What a string or a plain variant is in JSON, without the quotes.
pub fn wire_name(value: &impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(Into::into))
        .unwrap_or_default()
}
