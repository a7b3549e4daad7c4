//! What this binary does for a frontend from inside a sandbox.

mod browse;
mod devtools;
mod folder;
mod rehearsal;

use anyhow::{Context, Result};

pub use browse::browse;
pub use folder::serve_folder;

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set."))
}
