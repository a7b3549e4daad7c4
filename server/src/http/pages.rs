//! Pages, rendered here and hydrated in the browser.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use choir_api::FrontendRole;
use choir_app::{Boot, Document, NoticePage, OfflinePage, Place, Screen};
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use super::{ApiResult, App, AppState, access, assets};

pub async fn desktop(app: AppState, request: Request) -> Response {
    match screen_for(&app, request.uri().path(), request.headers()).await {
        Ok(screen) => render(&app, screen, request).await,
        Err(error) => {
            notice(StatusCode::INTERNAL_SERVER_ERROR, "Choir could not load", error.to_string())
        }
    }
}

pub async fn join(app: AppState, request: Request) -> Response {
    render(&app, Screen::Join, request).await
}

pub async fn recover(app: AppState, request: Request) -> Response {
    render(&app, Screen::Recover, request).await
}

/// The service worker keeps it, for when the server cannot be reached.
pub async fn offline() -> Response {
    let page = Owner::new().with(|| view! { <OfflinePage version=assets::BUILD /> }.to_html());
    (
        [(
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
        )],
        Html(page),
    )
        .into_response()
}

pub async fn not_found() -> Response {
    notice(
        StatusCode::NOT_FOUND,
        "There is nothing here",
        "Check the address. The desktop is at `/`.".into(),
    )
}

/// A page that needs no script and no other file, so it shows whatever else is wrong.
pub fn notice(status: StatusCode, title: &'static str, message: String) -> Response {
    (status, Html(Owner::new().with(|| view! { <NoticePage title message /> }.to_html())))
        .into_response()
}

async fn screen_for(app: &App, path: &str, headers: &header::HeaderMap) -> ApiResult<Screen> {
    let Some(grant) = access::authenticate(app, headers)
        .await?
        .filter(|grant| grant.scope != choir_api::Scope::Mcp)
    else {
        return Ok(Screen::SignIn { needs_setup: !app.store.has_users().await? });
    };
    let session = app.session(&grant).await?;
    let place = match (path, &session.custom) {
        ("/safe", _) => Place::Safe,
        ("/dev", Some(_)) => Place::Frame(FrontendRole::Dev),
        (_, Some(custom)) if custom.live.is_some() => Place::Frame(FrontendRole::Live),
        _ => Place::Home,
    };
    Ok(Screen::Desktop(Box::new(session), place))
}

async fn render(app: &Arc<App>, screen: Screen, request: Request) -> Response {
    let boot = Boot { origin: app.site.origin.clone(), screen };
    let sockets = app.site.origin.replacen("http", "ws", 1);
    let page = move || {
        set_policy(&sockets);
        view! { <Document boot=boot.clone() version=assets::BUILD /> }
    };
    leptos_axum::render_app_async(page)(request).await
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
