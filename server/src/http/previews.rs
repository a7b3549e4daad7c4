//! Requests to a preview's host. None of them reaches the desktop's routes.

use axum::extract::Request;
use axum::http::{HeaderName, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, Html, IntoResponse, Response};
use choir_app::DiagnosisPage;
use choir_previews::Failure;
use leptos::prelude::*;

use super::AppState;
use super::site::host_of;

pub async fn divert(app: AppState, request: Request, next: Next) -> Response {
    let host = host_of(request.headers());
    if !app.previews.answers_for(&host) {
        return next.run(request).await;
    }
    let (Failure { status, diagnosis }, id) = match app.previews.serve(&host, request).await {
        Ok(response) => return response,
        Err(failure) => failure,
    };
    let headers = [
        (header::CACHE_CONTROL, "no-store".into()),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; img-src data:; style-src 'unsafe-inline'".into(),
        ),
        (HeaderName::from_static("x-request-id"), id.clone()),
    ];
    let page = Owner::new().with(|| view! { <DiagnosisPage diagnosis request=id /> }.to_html());
    (
        status,
        headers,
        AppendHeaders([(header::CONTENT_SECURITY_POLICY, app.previews.framing())]),
        Html(page),
    )
        .into_response()
}
