//! Ids, paths and the other wire types that the daemon and the crates beside it need. No I/O.
//!
//! They are apart from `choir-api`, which exports them all, so that an edit there spares those crates.

mod agent;
mod changes;
mod environment;
mod files;
pub mod format;
mod id;
pub mod inspect;
pub mod limits;
mod path;
mod policy;
mod process;
mod resources;
mod verifier;

pub use agent::*;
pub use changes::*;
pub use environment::*;
pub use files::*;
pub use id::*;
pub use path::*;
pub use policy::*;
pub use process::*;
pub use resources::*;
pub use verifier::*;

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

/// "1 file", "2 files".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
