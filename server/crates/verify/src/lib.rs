//! What `choir.toml` declares: running its verifiers, and starting its frontends.
//!
//! It does not decide when. Runs and promotions do that, each in a sandbox of their choosing.

mod app;
mod checking;
mod declared;
mod evidence;
mod process;
mod suggesting;

pub use app::{App, ServeError, build};
pub use checking::{Address, attempt, check};
pub use declared::{describe, manifest_at, manifest_in, newest_manifest};
pub use process::End;
pub use suggesting::declare;

/// The browser verifier uses the first of these that is installed.
pub const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
/// Starts the line on which the browser verifier says why it failed.
pub const VERDICT: &str = "Verdict: ";
/// A frontend listens here.
pub const PORT_VARIABLE: &str = "PORT";
/// A verifier leaves its pictures here.
pub const EVIDENCE_VARIABLE: &str = "EVIDENCE_DIR";
/// A verifier finds its frontend here.
pub const URL_VARIABLE: &str = "FRONTEND_URL";
