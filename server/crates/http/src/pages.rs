//! Which page an address gets.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::Response;
use choir_api::FrontendRole;
use choir_pages::{Boot, DesktopMode, Screen, notice};

use super::{ApiResult, App, AppState, access};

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

pub async fn not_found() -> Response {
    notice(
        StatusCode::NOT_FOUND,
        "There is nothing here",
        "Check the address. The desktop is at `/`.".into(),
    )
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
        ("/safe", _) => DesktopMode::Safe,
        ("/dev", Some(_)) => DesktopMode::Frame(FrontendRole::Dev),
        (_, Some(custom)) if custom.live.is_some() => DesktopMode::Frame(FrontendRole::Live),
        _ => DesktopMode::Home,
    };
    Ok(Screen::Desktop(Box::new(session), place))
}

async fn render(app: &App, screen: Screen, request: Request) -> Response {
    choir_pages::render(Boot { origin: app.site.origin.clone(), screen }, request).await
}
