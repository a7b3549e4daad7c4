//! What `choir.toml` says of its verifiers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    /// The logs go back to the agent.
    Retry,
    /// The run is undone, and its attempt is kept as a named checkpoint.
    RollBack,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct VerifierInfo {
    pub name: String,
    /// Absent for the browser verifier.
    pub command: Option<String>,
    pub frontend: Option<String>,
    /// Empty if it covers everything.
    pub paths: Vec<String>,
    /// The globs of its test files. Empty for the usual names.
    #[serde(default)]
    pub tests: Vec<String>,
    pub timeout_seconds: u64,
}
