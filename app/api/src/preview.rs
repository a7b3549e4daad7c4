//! Ports in a sandbox, and their previews.

use serde::{Deserialize, Serialize};

/// An empty page of every preview, which shows whether a frame keeps its cookie.
pub const PREVIEW_CHECK_PATH: &str = "/.choir/check";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewPreview {
    pub port: u16,
    /// Where to go on from the link. By default, `/`.
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PreviewLink {
    /// It works once, within five minutes.
    pub url: String,
}

/// The page that a port last gave to a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct PreviewVisit {
    pub port: u16,
    pub path: String,
    /// Missing if the app gave no answer.
    pub status: Option<u16>,
}

/// Where a request for a preview stopped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hop {
    SignIn,
    Sandbox,
    Port,
    App,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub hop: Hop,
    pub title: String,
    pub advice: String,
    /// What the app last printed.
    pub output: String,
}
