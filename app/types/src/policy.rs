//! What the policy says of an action.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Runs, and is logged.
    A,
    /// Takes one click.
    B,
    /// Takes a fresh passkey touch.
    C,
    /// Cannot be approved.
    Deny,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::A => "Level A",
            Self::B => "Level B",
            Self::C => "Level C",
            Self::Deny => "Denied",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Profile {
    /// Every command is at least level B, and every shell line at least level C.
    Strict,
    #[default]
    Balanced,
    /// Asks nothing, and refuses what would need asking.
    Unattended,
}

/// Where a path really is, once its links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Zone {
    Workspace,
    Temporary,
    Home,
    System,
    /// Disks, boot and the kernel.
    Machine,
    Credentials,
    /// Choir's own files, and the list of what history leaves out.
    Choir,
}

macro_rules! factors {
    ($($name:ident: $level:ident, $description:literal;)*) => {
        /// One thing about an action that bears on its level.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum Factor { $($name),* }

        impl Factor {
            /// Under the balanced profile.
            pub fn level(self) -> Level {
                match self { $(Self::$name => Level::$level),* }
            }

            pub fn describe(self) -> &'static str {
                match self { $(Self::$name => $description),* }
            }
        }
    };
}

factors! {
    Command: A, "The strict profile asks before every command";
    ShellLine: A, "The strict profile wants a passkey for every shell line";
    ChangesHome: A, "It changes the home folder, which history does not hold";
    Privilege: B, "It asks for more privileges";
    SweepsHome: B, "It reads the whole home folder, where logins are kept";
    OutsideWorkspace: B, "It writes outside the workspace";
    Startup: B, "It sets something up to run later, unasked";
    UnknownTarget: B, "What it deletes is known only once it runs";
    Unprotected: B, "It deletes or replaces something that history does not hold";
    Upload: B, "It sends data to another machine";
    Publish: B, "It publishes or deploys, which undo cannot reverse";
    Push: B, "It pushes to a remote, which undo cannot reverse";
    Unparsable: C, "The shell line could not be parsed";
    HiddenCommand: C, "What it runs is known only once it runs";
    Unscanned: C, "A script could not be scanned";
    Confinement: C, "It tries to change the sandbox itself";
    DecodedPayload: C, "It runs code that it first decodes";
    DownloadAndRun: C, "It runs code straight from a download";
    ForcePush: C, "It overwrites or deletes history on a remote";
    Malware: Deny, "The virus scanner flagged a script";
    ForkBomb: Deny, "It starts processes without end";
    WrecksSystem: Deny, "It destroys a system folder";
    DiskOrBoot: Deny, "It acts on disks, boot or the kernel";
    OwnPolicy: Deny, "It changes what Choir records or enforces";
    Credentials: Deny, "It touches a credential store";
}

impl Factor {
    pub fn is_beyond_undo(self) -> bool {
        use Factor::*;
        matches!(
            self,
            ChangesHome
                | OutsideWorkspace
                | Startup
                | UnknownTarget
                | Unprotected
                | Upload
                | Publish
                | Push
                | ForcePush
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Decision {
    pub level: Level,
    /// For people. Backticks mark code.
    pub reason: String,
    pub factors: Vec<Factor>,
    pub zones: Vec<Zone>,
}
