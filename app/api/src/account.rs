//! Users, passkeys, sessions and tokens.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

use crate::{CredentialId, PasskeyId, UserId};

/// It opens one workspace over WebDAV.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct DrivePassword {
    pub id: CredentialId,
    pub name: String,
    pub created_at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Named {
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub admin: bool,
}

/// What a credential may do. Each scope includes those before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Copy, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Works only at `/mcp`.
    Mcp,
    /// Reads.
    Observer,
    /// Reads and changes workspaces, runs and settings.
    Control,
    /// A person signed in with a passkey, who may also change the ways into the account.
    Session,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Passkey {
    pub id: PasskeyId,
    pub name: String,
    pub created_at: i64,
    pub last_used_at: Option<i64>,
}

/// A session or a token, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Credential {
    pub id: CredentialId,
    pub name: String,
    pub scope: Scope,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    /// Whether this request was made with it.
    pub current: bool,
    pub mcp: Option<crate::McpAccess>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewToken {
    pub name: String,
    pub scope: Scope,
    /// For the scope `mcp`.
    pub mcp: Option<crate::McpAccess>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct IssuedToken {
    pub id: CredentialId,
    /// Shown once; the server keeps only its hash.
    pub token: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct LinkSecret {
    pub link: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct LinkInfo {
    /// Whose link it is. The set-up link has no user yet.
    pub user_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct JoinRequest {
    pub link: String,
    /// The first account's name; other links ignore it.
    pub name: Option<String>,
}

/// The first half of a WebAuthn ceremony.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Challenge {
    pub ceremony: String,
    /// For `navigator.credentials`, with bytes in base64url.
    pub options: serde_json::Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ChallengeAnswer {
    pub ceremony: String,
    pub credential: serde_json::Value,
}

/// Each lowers the server's own limit for one user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Quotas {
    #[cfg_attr(feature = "schema", schema(value_type = Option<u16>, minimum = 1))]
    pub workspaces: Option<NonZeroU16>,
    /// Running at once.
    #[cfg_attr(feature = "schema", schema(value_type = Option<u16>, minimum = 1))]
    pub sandboxes: Option<NonZeroU16>,
    /// At work at once.
    #[cfg_attr(feature = "schema", schema(value_type = Option<u16>, minimum = 1))]
    pub agents: Option<NonZeroU16>,
}

impl Quotas {
    pub fn lower(quota: Option<NonZeroU16>, limit: usize) -> usize {
        quota.map_or(limit, |quota| limit.min(quota.get().into()))
    }
}

/// A user, as an admin sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Member {
    #[serde(flatten)]
    pub user: User,
    pub disabled: bool,
    pub has_passkey: bool,
    pub quotas: Quotas,
    /// Whether a recovery of their account waits for an admin's confirmation.
    pub awaits_confirmation: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Invitation {
    pub name: String,
    #[serde(default)]
    pub admin: bool,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct MemberUpdate {
    pub disabled: Option<bool>,
    pub quotas: Option<Quotas>,
}

/// A change to how an account is entered or recovered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AccountAction {
    PasskeyAdded,
    PasskeyRenamed,
    PasskeyRemoved,
    LinkMade,
    TokenMade,
    Revoked,
    CodesIssued,
    ChannelBound,
    ChannelRemoved,
    ChatGranted,
    RecoveryAsked,
    ProofGiven,
    ProofRefused,
    RecoveryCancelled,
    Recovered,
    UserInvited,
    UserDisabled,
    UserEnabled,
    QuotasSet,
}
