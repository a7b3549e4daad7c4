//! A workspace's sandbox: its rules, limits, use and snapshots.

use serde::{Deserialize, Serialize};

use crate::{Limit, Profile, SnapshotId, Usage, WorkspaceId};

/// A set of hosts that one service needs.
pub struct Preset {
    pub id: &'static str,
    pub name: &'static str,
    pub hosts: &'static [&'static str],
}

pub static PRESETS: [Preset; 15] = [
    Preset {
        id: "github",
        name: "GitHub",
        hosts: &["github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"],
    },
    Preset {
        id: "npm",
        name: "npm",
        hosts: &["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"],
    },
    Preset { id: "pypi", name: "PyPI", hosts: &["pypi.org", "files.pythonhosted.org"] },
    Preset {
        id: "crates",
        name: "crates.io",
        hosts: &["crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"],
    },
    Preset { id: "go", name: "Go modules", hosts: &["proxy.golang.org", "sum.golang.org"] },
    Preset {
        id: "maven",
        name: "Maven",
        hosts: &[
            "repo.maven.apache.org",
            "repo1.maven.org",
            "plugins.gradle.org",
            "plugins-artifacts.gradle.org",
            "services.gradle.org",
            "downloads.gradle.org",
        ],
    },
    Preset { id: "rubygems", name: "RubyGems", hosts: &["rubygems.org", "index.rubygems.org"] },
    Preset { id: "composer", name: "Composer", hosts: &["packagist.org", "repo.packagist.org"] },
    Preset { id: "conda", name: "conda", hosts: &["conda.anaconda.org", "repo.anaconda.com"] },
    Preset { id: "debian", name: "Debian", hosts: &["deb.debian.org", "security.debian.org"] },
    Preset {
        id: "ubuntu",
        name: "Ubuntu",
        hosts: &["archive.ubuntu.com", "ports.ubuntu.com", "security.ubuntu.com"],
    },
    Preset { id: "alpine", name: "Alpine", hosts: &["dl-cdn.alpinelinux.org"] },
    Preset {
        id: "docker",
        name: "Docker Hub",
        hosts: &[
            "auth.docker.io",
            "index.docker.io",
            "registry-1.docker.io",
            "production.cloudflare.docker.com",
            "production.cloudfront.docker.com",
            "docker-images-prod.6aa30f8b08e16409b46e0173d6de2f56.r2.cloudflarestorage.com",
        ],
    },
    Preset {
        id: "ghcr",
        name: "GitHub’s images",
        hosts: &["ghcr.io", "pkg-containers.githubusercontent.com"],
    },
    Preset {
        id: "mcr",
        name: "Microsoft’s images",
        hosts: &["mcr.microsoft.com", "*.data.mcr.microsoft.com"],
    },
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Rules {
    pub profile: Profile,
    pub presets: Vec<String>,
    /// Each is `host`, `*.domain` or either with `:port`. With no port it means 80 and 443.
    pub allowed_hosts: Vec<String>,
    /// These win over presets and allowed hosts, and are never asked about.
    pub denied_hosts: Vec<String>,
    /// Whether programs in the sandbox may call the user's model through the gate.
    pub model_access: bool,
    /// How long the proof of a run may take. With 0, none starts unasked.
    #[serde(default = "usual_proof_seconds")]
    pub proof_seconds: u32,
}

fn usual_proof_seconds() -> u32 {
    crate::limits::PROOF_USUAL_SECONDS
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RulesUpdate {
    pub profile: Option<Profile>,
    pub presets: Option<Vec<String>>,
    pub allowed_hosts: Option<Vec<String>>,
    pub denied_hosts: Option<Vec<String>>,
    pub model_access: Option<bool>,
    pub proof_seconds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SandboxState {
    pub workspace_id: WorkspaceId,
    pub running: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct SandboxStatus {
    pub running: bool,
    pub limits: Vec<Limit>,
    /// While it runs.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum SandboxChange {
    Started,
    /// By the person.
    Stopped,
    Idle,
    OutOfTime,
    Died,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Snapshot {
    pub id: SnapshotId,
    /// What it was taken of.
    pub workspace_id: Option<WorkspaceId>,
    pub name: String,
    pub bytes: u64,
    /// Logins and keys, and files that could not be read.
    pub left_out: Vec<String>,
    pub created_at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewSnapshot {
    /// The workspace's, by default.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ContactOutcome {
    Allowed,
    /// A push to the workspace's repository.
    Pushed,
    /// Not on the allowlist, and nobody has allowed it.
    Blocked,
    /// By a rule, or for being a private address.
    Denied,
}

impl ContactOutcome {
    pub fn got_through(self) -> bool {
        matches!(self, Self::Allowed | Self::Pushed)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "Allowed",
            Self::Pushed => "Pushed",
            Self::Blocked => "Blocked",
            Self::Denied => "Denied",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Contact {
    /// With its port, unless that is 80 or 443.
    pub host: String,
    pub outcome: ContactOutcome,
}

/// What confined a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Confinement {
    pub tier: String,
    /// False in host mode.
    pub confined: bool,
    pub limits: Vec<Limit>,
    /// As they were when it started.
    pub rules: Rules,
}
