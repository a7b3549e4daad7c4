//! What a daemon is told as it starts, and the placeholders that it fills in.

use std::path::PathBuf;

use choir_types::{Limit, Resource};
use serde::{Deserialize, Serialize};

/// As the `program` of an `ExecSpec`, stands for the daemon's own binary.
pub const OWN_PROGRAM: &str = "{choir}";
/// The same for bash, or for `sh` in an image that has no bash.
pub const SHELL_PROGRAM: &str = "{shell}";
/// Where a mirror reads `files` and `home`.
pub const SOURCE_FOLDER: &str = "/run/choir/source";
/// Holds a [`Start`] as JSON.
pub const START_VARIABLE: &str = "SANDBOX_START";

/// What a provider tells the daemon that it starts.
#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    /// In host mode, where the workspace is.
    pub unconfined_in: Option<PathBuf>,
    pub limits: Vec<Limit>,
    /// Writers are stopped when the file system has less free than this.
    pub free_floor_bytes: u64,
    /// Inherited descriptors. A process joins the workload's cgroups by writing 0 to each.
    pub joins: Vec<i32>,
    /// Inherited descriptors of the files that count how often a limit was reached.
    pub counters: Vec<(Resource, i32)>,
    /// If the workspace is a folder that the person also uses on the host.
    pub linked: Option<LinkedFolder>,
    /// Whether its standard output is a socket on which it is [passed others](crate::descriptors).
    pub has_side_socket: bool,
    /// The whole binary, if the daemon runs as the smaller `choir-sandbox`.
    pub binary: Option<PathBuf>,
    /// The words that start our binary in a root that lacks its libraries.
    pub own_program: Vec<String>,
    /// Whether its workload installs packages, and so keeps the sandbox's capabilities.
    pub is_builder: bool,
    /// Whether its files are scratch, which nobody will miss after a crash.
    pub is_probe: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinkedFolder {
    /// On the host, as is its owner's home.
    pub path: PathBuf,
    pub home: PathBuf,
    /// The name of the host's folder that holds the sandbox's home.
    pub workspace: String,
    /// What settings outside it make git execute. A relative path counts in every working tree.
    pub executed: Vec<PathBuf>,
}
