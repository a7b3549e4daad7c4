//! One type for each kind of id, so that they cannot be swapped by mistake.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
        pub struct $name(pub String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids!(
    UserId,
    PasskeyId,
    CredentialId,
    WorkspaceId,
    TerminalId,
    CheckpointId,
    RunId,
    ThreadId,
    BisectionId,
    ModelId,
    ApprovalId,
    SnapshotId,
    FeedId,
    WorkItemId,
    SlideId,
    ReleaseId,
    ChannelId,
    RecoveryId,
    TaskId,
    NodeId
);

impl ModelId {
    /// The id of the model that the server's own settings name.
    pub fn of_server() -> Self {
        Self("server".into())
    }
}
