//! What the policy asks about paths and the daemon answers, and the names that both know.

use serde::{Deserialize, Serialize};

/// Where a sandbox sees its home folder.
pub const HOME: &str = "/home/choir";

/// The start of every sandbox's `PATH`.
pub const HOME_PATH: &str = "/home/choir/.local/bin:/home/choir/.cargo/bin";
/// Before rustup's own programs on the path, these link its read-only toolchains into the home folder.
pub const RUSTUP_SHIMS: &str = "/run/choir/shared/rustup";

/// For a sandbox that has a read-only rustup in this folder.
pub fn rustup_variables(read_only: &str) -> [(String, String); 2] {
    [("RUSTUP_HOME".into(), format!("{HOME}/.rustup")), ("CHOIR_RUSTUP".into(), read_only.into())]
}

/// Where programs keep logins and keys, relative to a home folder.
pub const CREDENTIAL_STORES: [&str; 25] = [
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".m2/settings.xml",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pi/agent/auth.json",
    ".pypirc",
    ".ssh",
];
const SYSTEM_CREDENTIALS: [&str; 6] = [
    "/etc/gshadow",
    "/etc/shadow",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/sudoers",
    "/etc/sudoers.d",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathQuery {
    /// An absolute glob, in which a backslash quotes the next character.
    pub pattern: String,
    pub need: Need,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    Place,
    /// Also what would be lost by overwriting it.
    Replacement,
    /// Also what would be lost by deleting it. A link at its end is not followed.
    Removal,
    Content,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathFact {
    /// Where its matches really are, or would be if they were made.
    pub real: Vec<String>,
    /// Something there that history does not hold, and that is no cache.
    pub unprotected: Option<String>,
    pub content: Content,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Content {
    #[default]
    Absent,
    /// Machine code.
    Program,
    Text(String),
    /// Also for one that is too large.
    Unreadable,
}

/// Whether `path` is `folder`, or inside it.
pub fn is_beneath(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_credential_store(path: &str) -> bool {
    let in_a_home = path
        .strip_prefix("/root/")
        .or_else(|| Some(path.strip_prefix("/home/")?.split_once('/')?.1));
    match in_a_home {
        Some(rest) => CREDENTIAL_STORES.iter().any(|store| is_beneath(rest, store)),
        None => SYSTEM_CREDENTIALS.iter().any(|store| is_beneath(path, store)),
    }
}
