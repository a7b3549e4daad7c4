//! What makes the desktop an installable app. These keep one address from build to build.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::assets;

pub const ROUTES: [&str; 5] =
    ["/sw.js", "/app.webmanifest", "/icon-192.png", "/icon-512.png", "/icon-maskable.png"];

pub async fn serve(request: Request) -> Response {
    let name = request.uri().path().trim_start_matches('/');
    let Some(content) = assets::plain(name) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = mime_guess::from_path(name).first_raw().unwrap_or("application/manifest+json");
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'"),
    ];
    match name {
        // A browser installs a worker again only if its bytes change.
        "sw.js" => (
            headers,
            [format!("const BUILD = \"{}\";", choir_base::Build::current().id).as_bytes(), content]
                .concat(),
        )
            .into_response(),
        _ => (headers, content).into_response(),
    }
}
