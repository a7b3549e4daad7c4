//! Wire types shared by the browser, the server and the daemon. No I/O.
//!
//! Times are milliseconds since the Unix epoch.

mod account;
mod agent;
mod approval;
mod audit;
mod desktop;
pub mod endpoints;
mod error;
mod event;
mod feed;
mod files;
pub mod format;
mod frontend;
mod history;
pub mod http;
mod id;
pub mod inspect;
mod isolation;
pub mod limits;
mod mcp;
mod model;
mod outline;
mod path;
mod placement;
mod policy;
mod preview;
mod recovery;
mod rewind;
mod run;
mod sandbox;
mod task;
mod thread;
mod transcript;
mod verification;
mod workspace;

pub use account::*;
pub use agent::*;
pub use approval::*;
pub use audit::*;
pub use desktop::*;
pub use error::*;
pub use event::*;
pub use feed::*;
pub use files::*;
pub use frontend::*;
pub use history::*;
pub use id::*;
pub use isolation::*;
pub use mcp::*;
pub use model::*;
pub use outline::*;
pub use path::*;
pub use placement::*;
pub use policy::*;
pub use preview::*;
pub use recovery::*;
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

/// The first line of `text`, cut to fit a label.
pub fn headline(text: &str) -> String {
    let text = text.trim();
    let line: String = text
        .chars()
        .take_while(|c| *c != '\n')
        .take(limits::NAME_CHARS - 1)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    if line.chars().count() < text.chars().count() {
        format!("{}…", line.trim_end())
    } else {
        line
    }
}

/// What a string or a plain variant is in JSON, without the quotes.
pub fn wire_name(value: &impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(Into::into))
        .unwrap_or_default()
}

/// "1 file", "2 files".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
