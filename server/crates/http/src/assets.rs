//! Serving the browser's files. Their URLs name the build, so they never go stale.

use axum::extract::{Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use choir_base::Build;

use crate::{AppState, header_text};

/// Where they are on a preview's host.
pub const KIT: &str = "/.choir/kit/";

pub fn plain(name: &str) -> Option<&'static [u8]> {
    Build::current().asset(name).map(|asset| asset.plain)
}

pub fn write_all(folder: &std::path::Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    Build::current()
        .assets
        .iter()
        .try_for_each(|asset| std::fs::write(folder.join(asset.name), asset.plain))
}

pub(crate) async fn serve(
    app: AppState,
    Path((build, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    if build != Build::current().id {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Some(folder) = &app.assets_folder else {
        return send(&name, &headers, "public, max-age=31536000, immutable");
    };
    if !name.contains('/')
        && let Ok(content) = tokio::fs::read(folder.join(&name)).await
    {
        return answer(&name, "no-store", content.into());
    }
    send(&name, &headers, "no-store")
}

/// These URLs name no build, so a customised desktop gets the new files after an upgrade.
pub async fn kit(request: Request) -> Response {
    let (headers, tag) = (request.headers(), format!("W/\"{}\"", Build::current().id));
    if header_text(headers, header::IF_NONE_MATCH) == Some(&tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([(header::ETAG, tag)], send(request.uri().path().trim_start_matches(KIT), headers, "no-cache"))
        .into_response()
}

fn send(name: &str, headers: &HeaderMap, caching: &'static str) -> Response {
    let Some(asset) = Build::current().asset(name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted = header_text(headers, header::ACCEPT_ENCODING).unwrap_or_default();
    let brotli = asset.brotli.filter(|_| accepted.split(',').any(|coding| coding.trim() == "br"));
    let content = answer(name, caching, brotli.unwrap_or(asset.plain).into());
    (brotli.map(|_| [(header::CONTENT_ENCODING, "br")]), content).into_response()
}

fn answer(name: &str, caching: &'static str, content: Bytes) -> Response {
    let kind = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
        // A worker lives under the policy of its own script.
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; script-src 'self'"),
    ];
    (headers, content).into_response()
}
