//! Channels, recovery codes, and requests to recover an account.

use serde::{Deserialize, Serialize};

use crate::{ChannelId, RecoveryId, WorkspaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChannelKind {
    Email,
    Telegram,
    Whatsapp,
}

impl ChannelKind {
    pub const ALL: [Self; 3] = [Self::Email, Self::Telegram, Self::Whatsapp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "Email",
            Self::Telegram => "Telegram",
            Self::Whatsapp => "WhatsApp",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Channel {
    pub id: ChannelId,
    pub kind: ChannelKind,
    /// Masked.
    pub address: String,
    /// When it starts to count as a proof. Absent until it is verified.
    pub counts_from: Option<i64>,
    /// Where its chat commands are obeyed.
    pub workspaces: Vec<WorkspaceId>,
    /// Why its newest message did not arrive.
    #[serde(default)]
    pub problem: Option<String>,
}

/// How the caller's account could be recovered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RecoveryMeans {
    /// The kinds that this server is set up for.
    pub offered: Vec<ChannelKind>,
    pub channels: Vec<Channel>,
    pub codes_left: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewChannel {
    pub kind: ChannelKind,
    /// An email address, or a phone number with its country code. None for Telegram.
    #[serde(default)]
    pub address: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Binding {
    pub id: ChannelId,
    /// For Telegram: opening it there verifies the channel. The others are sent a code.
    pub link: Option<ScannableLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ScannableLink {
    pub url: String,
    /// A QR code of it, as a `data:` URL.
    pub qr: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ChatGrant {
    pub workspaces: Vec<WorkspaceId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Code {
    pub code: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RecoveryCodes {
    /// Shown once; the server keeps only their hashes.
    pub codes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RecoveryStart {
    /// The account's name, or its verified email address.
    pub identifier: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(tag = "by", content = "kind", rename_all = "snake_case")]
#[cfg_attr(feature = "schema", schema(as = Proof))]
pub enum RecoveryProof {
    Channel(ChannelKind),
    RecoveryCode,
    Admin,
}

impl RecoveryProof {
    pub fn name(self) -> &'static str {
        match self {
            Self::Channel(kind) => kind.name(),
            Self::RecoveryCode => "A recovery code",
            Self::Admin => "An admin",
        }
    }
}

/// What the person who asked may know. Until a proof is given, it is the same for any name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RecoveryProgress {
    pub proofs: Vec<RecoveryProof>,
    pub remaining: u32,
    /// While it waits for an admin: what to tell them.
    pub reference: Option<String>,
    /// Once an admin has confirmed it: when that is enough.
    pub ready_at: Option<i64>,
}

/// An open request, as the account's owner or an admin sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Recovery {
    pub id: RecoveryId,
    /// The device and the address that asked.
    pub asked_from: String,
    pub proofs: Vec<RecoveryProof>,
    /// Once an admin has confirmed it: when it goes through, unless it is cancelled.
    #[serde(default)]
    pub ready_at: Option<i64>,
    pub expires_at: i64,
}
