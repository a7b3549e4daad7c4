//! The pages that the server renders. The browser hydrates the desktop and the sign-in pages.

// As deep as the views.
#![recursion_limit = "1024"]

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use choir_api::Diagnosis;
pub use choir_app::{Boot, DesktopMode, Screen};
use choir_app::{DiagnosisPage, Document, NoticePage, OfflinePage};
use choir_base::Build;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

pub async fn render(boot: Boot, request: Request) -> Response {
    // leptos_axum does this itself only for its own router. It fails only if already done.
    let _ = any_spawner::Executor::init_tokio();
    let sockets = boot.origin.replacen("http", "ws", 1);
    let page = move || {
        set_policy(&sockets);
        view! { <Document boot=boot.clone() version=Build::current().id /> }
    };
    leptos_axum::render_app_async(page)(request).await
}

/// The service worker keeps it, for when the server cannot be reached.
pub async fn offline() -> Response {
    let page =
        Owner::new().with(|| view! { <OfflinePage version=Build::current().id /> }.to_html());
    (
        [(
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
        )],
        Html(page),
    )
        .into_response()
}

/// A page that needs no script and no other file, so it shows whatever else is wrong.
pub fn notice(status: StatusCode, title: &'static str, message: String) -> Response {
    (status, Html(Owner::new().with(|| view! { <NoticePage title message /> }.to_html())))
        .into_response()
}

/// Why a preview could not be served. `request` is its id.
pub fn diagnosis(diagnosis: Diagnosis, request: String, is_cookieless: bool) -> Html<String> {
    Html(
        Owner::new().with(|| view! { <DiagnosisPage diagnosis request is_cookieless /> }.to_html()),
    )
}

fn set_policy(sockets: &str) {
    // The nonce is for the few lines that Leptos appends. xterm and CodeMirror write inline styles.
    let nonce =
        leptos::nonce::use_nonce().map(|nonce| format!(" 'nonce-{nonce}'")).unwrap_or_default();
    let policy = format!(
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{nonce}; style-src 'self' 'unsafe-inline'; \
         img-src 'self' data:; font-src 'self' data:; media-src 'self' blob: https: http:; frame-src https: http:; \
         manifest-src 'self'; worker-src 'self'; connect-src 'self' {sockets}; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'"
    );
    if let Some((response, policy)) =
        use_context::<ResponseOptions>().zip(HeaderValue::try_from(policy).ok())
    {
        response.insert_header(header::CONTENT_SECURITY_POLICY, policy);
    }
}
