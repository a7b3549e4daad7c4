//! Where a workspace runs: on which tier of isolation, and on which machine.

use serde::{Deserialize, Serialize};

use crate::{NodeId, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Bubblewrap,
    Vm,
    Sprites,
    /// No isolation at all.
    Host,
}

impl Tier {
    pub const ALL: [Self; 4] = [Self::Bubblewrap, Self::Vm, Self::Sprites, Self::Host];

    /// As settings and the API spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Vm => "vm",
            Self::Sprites => "sprites",
            Self::Host => "host",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Bubblewrap => "Bubblewrap",
            Self::Vm => "Virtual machine",
            Self::Sprites => "sprites.dev",
            Self::Host => "Host mode",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Bubblewrap => "Starts at once, and shares the server’s kernel.",
            Self::Vm => "Has a kernel of its own, and takes some seconds to start.",
            Self::Sprites => "Runs at sprites.dev, where its files then stay.",
            Self::Host => "Nothing is confined.",
        }
    }

    /// Why it cannot run a declared image or packages.
    pub fn refusal_of_roots(self) -> Option<String> {
        let cause = match self {
            Self::Bubblewrap => return None,
            Self::Vm => "A virtual machine boots from the server's own programs",
            Self::Sprites => "A sprite has its own system, and is not sent another",
            Self::Host => "Host mode mounts nothing",
        };
        Some(format!(
            "{cause}, so it cannot have an `image` or `packages`. Use the bubblewrap tier, or take them out of the declaration."
        ))
    }

    /// Whether its files are in the data folder, so that another such tier can take them over.
    pub fn is_local(self) -> bool {
        self != Self::Sprites
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct TierChoice {
    pub tier: Tier,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Host {
    pub id: NodeId,
    pub name: String,
    /// While it is not, the workspace's files and history cannot be reached.
    pub up: bool,
}

impl Host {
    pub fn absence(&self) -> String {
        format!(
            "This workspace is on {}, which is not answering. Its files and history are kept there, and it opens again when that machine is back.",
            self.name
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceChange {
    Tier,
    Moved,
    HostDown,
    HostUp,
    Renamed,
    Repository,
}

impl WorkspaceChange {
    pub fn describe(self, workspace: &Workspace) -> String {
        let host = workspace.host.as_ref().map_or("", |host| &host.name);
        match self {
            Self::Tier => format!("Now on {}", workspace.tier.map_or("", Tier::name)),
            Self::Moved => format!("Moved to {host}"),
            Self::HostDown => format!("{host} is down"),
            Self::HostUp => format!("{host} is back"),
            Self::Repository => {
                format!("Its repository is {}", workspace.clone_url.as_deref().unwrap_or_default())
            }
            Self::Renamed => "Renamed".into(),
        }
    }
}

/// The whole disk of a sprite at one time, with the home folder and caches that history leaves out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct DiskCheckpoint {
    pub id: String,
    #[serde(default)]
    pub comment: Option<String>,
    /// In RFC 3339, as sprites.dev gives it.
    pub create_time: String,
}
