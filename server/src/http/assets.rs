//! The browser's files, embedded by build.rs. Their URLs name the build, so they never go stale.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::header_text;

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    /// Only in release builds.
    brotli: Option<&'static [u8]>,
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn plain(name: &str) -> Option<&'static [u8]> {
    ASSETS.iter().find(|asset| asset.name == name).map(|asset| asset.plain)
}

pub async fn serve(Path((build, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name && build == BUILD) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted = header_text(&headers, header::ACCEPT_ENCODING).unwrap_or_default();
    let brotli = asset.brotli.filter(|_| accepted.split(',').any(|coding| coding.trim() == "br"));
    let kind = mime_guess::from_path(asset.name).first_raw().unwrap_or("application/octet-stream");
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
        // A worker lives under the policy of its own script.
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; script-src 'self'"),
    ];
    (headers, brotli.map(|_| [(header::CONTENT_ENCODING, "br")]), brotli.unwrap_or(asset.plain))
        .into_response()
}
