//! Feeds, and pages in frames.

use serde::{Deserialize, Serialize};

use crate::FeedId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct WebAddress {
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Feed {
    pub id: FeedId,
    pub url: String,
    pub title: String,
    pub fetched_at: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FeedItem {
    /// Ours, because a feed's own ids repeat.
    pub key: String,
    pub title: String,
    pub link: Option<String>,
    pub published_at: Option<i64>,
    /// Sanitised, and with no images.
    pub html: String,
    pub audio: Option<String>,
    #[serde(default)]
    pub read: bool,
    #[serde(default)]
    pub position_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct FeedMark {
    pub key: String,
    pub read: bool,
    pub position_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Framing {
    /// False also if the server could not find out.
    pub refused: bool,
}
