//! The browser's files, embedded by build.rs. Their URLs name the build, so they never go stale.

use axum::extract::{Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::header_text;

/// Where they are on a preview's host.
pub const KIT: &str = "/.choir/kit/";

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

pub fn write_all(folder: &std::path::Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    ASSETS.iter().try_for_each(|asset| std::fs::write(folder.join(asset.name), asset.plain))
}

pub async fn serve(Path((build, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    if build != BUILD {
        return StatusCode::NOT_FOUND.into_response();
    }
    send(&name, &headers, "public, max-age=31536000, immutable")
}

/// These URLs name no build, so a customised desktop gets the new files after an upgrade.
pub async fn kit(request: Request) -> Response {
    let (headers, tag) = (request.headers(), format!("W/\"{BUILD}\""));
    if header_text(headers, header::IF_NONE_MATCH) == Some(&tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([(header::ETAG, tag)], send(request.uri().path().trim_start_matches(KIT), headers, "no-cache"))
        .into_response()
}

fn send(name: &str, headers: &HeaderMap, caching: &'static str) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted = header_text(headers, header::ACCEPT_ENCODING).unwrap_or_default();
    let brotli = asset.brotli.filter(|_| accepted.split(',').any(|coding| coding.trim() == "br"));
    let kind = mime_guess::from_path(asset.name).first_raw().unwrap_or("application/octet-stream");
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
        // A worker lives under the policy of its own script.
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; script-src 'self'"),
    ];
    (headers, brotli.map(|_| [(header::CONTENT_ENCODING, "br")]), brotli.unwrap_or(asset.plain))
        .into_response()
}
