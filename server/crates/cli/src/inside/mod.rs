//! What this binary does for a frontend, or for the agent, from inside a sandbox.

mod browse;
mod browser;
mod devtools;
mod fetch;
mod folder;
mod helper;
mod keys;
mod mcp_client;
mod page;
mod rehearsal;

use anyhow::{Context, Result};

pub use browse::browse;
pub use browser::browser;
pub use fetch::fetch;
pub use folder::serve_folder;
pub use mcp_client::mcp_client;

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set."))
}
