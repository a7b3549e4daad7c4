//! The messages that give a sandbox its variables and its personal files, and build its root.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// In a value of ours, these stand for the gate's address and port inside the sandbox, and for the
/// folder that holds [`Variables::files`].
pub const GATE_ADDRESS: &str = "{gate}";
pub const GATE_PORT: &str = "{gate_port}";
pub const FILES_FOLDER: &str = "{files}";

/// In any value, `$NAME` or `${NAME}` of that same variable is what it was before.
#[derive(Default, Serialize, Deserialize)]
pub struct Variables {
    pub ours: Vec<(String, String)>,
    /// A person's or a project's. They come second.
    pub theirs: Vec<(String, String)>,
    /// Each with its name. They last as long as the sandbox.
    pub files: Vec<(String, Bytes)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HomeFile {
    /// Beneath the home folder.
    pub path: String,
    pub content: String,
    /// A sign-in is private, and its program renews it.
    pub is_sign_in: bool,
}

/// What a builder has made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BuiltRoot {
    pub image_digest: Option<String>,
    pub variables: Vec<(String, String)>,
    pub bytes: u64,
    pub has_bash: bool,
    pub has_git: bool,
}

/// Where a builder sees an earlier root that it starts from.
pub const SEED_FOLDER: &str = "/run/choir/seed";
/// For a builder: the server's own mirror of Debian's archive, if it has one.
pub const DEBIAN_MIRROR_VARIABLE: &str = "CHOIR_DEBIAN_MIRROR";
/// A variable and a secret, which sign a builder in to a private registry.
pub const REGISTRY_USERNAME: &str = "REGISTRY_USERNAME";
pub const REGISTRY_PASSWORD: &str = "REGISTRY_PASSWORD";
