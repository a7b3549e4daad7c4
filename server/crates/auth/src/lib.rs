//! Passkeys, sessions, tokens and recovery.

mod accounts;
mod channels;
mod credentials;
mod drive;
mod members;
mod passkeys;
pub mod rates;
mod recovery;
mod registering;
mod secret;

pub use accounts::Accounts;
pub use choir_store::Grant;
pub use credentials::SESSION_LIFETIME;
pub use passkeys::{Passkeys, SignedIn, relying_party};
pub use rates::Visitor;
pub use recovery::Recoveries;

pub type Result<T> = std::result::Result<T, AuthError>;

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error(
        "This link has been used or has expired. Ask for a new one: `choir user link NAME` \
         prints one, and so does starting a server that has no users."
    )]
    DeadLink,
    #[error("The passkey request expired or was already answered. Try again.")]
    DeadCeremony,
    #[error("This server does not know that passkey. Choose another, or ask for a new link.")]
    UnknownPasskey,
    #[error("The passkey was refused: {0}. Try again.")]
    Refused(String),
    #[error("That passkey is already registered. Sign in with it.")]
    DuplicatePasskey,
    #[error("This is your only passkey. Add another before you remove it.")]
    LastPasskey,
    #[error("There is already a user named {0:?}. For a new sign-in link, run `choir user link`.")]
    NameTaken(String),
    #[error("There is no user named {0:?}. Add one with `choir user add`.")]
    NoSuchUser(String),
    #[error(
        "A token's scope is `control`, `observer` or `mcp`. One for MCP needs a capability and a workspace of yours, in `mcp`."
    )]
    BadScope,
    #[error("There is no such passkey, session, token, channel, request or user.")]
    NotFound,
    #[error("This takes a fresh passkey touch. Confirm with your passkey, then try again.")]
    NeedsTouch,
    #[error("Only an admin can do this.")]
    NotAdmin,
    #[error("This account is disabled. Ask this server's admin.")]
    Disabled,
    /// Holds the seconds to wait.
    #[error("That was tried too often. Try again in {}.", wait_in_words(*.0))]
    TooOften(u64),
    #[error("That code is wrong, used or expired. Check it, and try again.")]
    WrongCode,
    #[error(
        "This browser has no open request to recover an account: it expired, was cancelled, or began elsewhere. Start again."
    )]
    DeadRecovery,
    #[error("Recovery takes two distinct proofs. Give another code first.")]
    Unproved,
    #[error("{0}")]
    BadRequest(&'static str),
    #[error("{0} Try again later.")]
    Service(#[from] choir_messaging::ServiceError),
    #[error(
        "Passkeys cannot work for {origin} with the relying party {rp_id:?}. The public URL needs \
         a host name, not an IP address, and WEBAUTHN_RP_ID must be that name or a parent of it."
    )]
    BadOrigin { origin: String, rp_id: String },
    #[error(transparent)]
    BadName(#[from] choir_api::BadName),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

/// Rounded up, so that it is over when it says.
fn wait_in_words(seconds: u64) -> String {
    match seconds.div_ceil(60) {
        minutes @ ..=90 => choir_api::plural(minutes as usize, "minute"),
        minutes => choir_api::plural(minutes.div_ceil(60) as usize, "hour"),
    }
}

impl From<serde_json::Error> for AuthError {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}
