//! The isolation in force.

use serde::{Deserialize, Serialize};

use crate::Limit;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Isolation {
    /// The provider's name, such as `bubblewrap`.
    pub tier: String,
    /// False in host mode, where commands run with the server's own rights.
    pub confined: bool,
    pub limits: Vec<Limit>,
    /// How the tier runs here, such as `KVM`.
    pub engine: Option<String>,
    /// Those that a workspace can be given, with the default first.
    pub tiers: Vec<crate::Tier>,
    /// Why sandboxes cannot start, with the cure. While this is set, nothing runs.
    pub problem: Option<String>,
}
