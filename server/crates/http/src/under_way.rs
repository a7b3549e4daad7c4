//! Counts the requests that a stopping server waits for.

use axum::body::Body;
use axum::extract::Request;
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;

use super::AppState;

/// A download counts until it has been sent. A stream with no length may never end, so it does not.
pub async fn track(app: AppState, request: Request, next: Next) -> Response {
    let token = app.under_way.token();
    let response = next.run(request).await;
    if !response.headers().contains_key(header::CONTENT_LENGTH) {
        return response;
    }
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &token;
            error
        }))
    })
}
