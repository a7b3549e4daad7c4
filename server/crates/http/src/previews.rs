//! Requests to a preview's host. Only a customised desktop's reach the API, and with its own grant.

use axum::extract::Request;
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use choir_api::ErrorCode;
use choir_previews::{DesktopCall, Failure, Unserved};
use choir_workspaces::WorkspaceError;

use super::site::host_of;
use super::{API, ApiError, AppState, assets};

pub async fn divert(app: AppState, mut request: Request, next: Next) -> Response {
    let host = host_of(request.headers());
    if !app.previews.answers_for(&host) {
        return next.run(request).await;
    } else if request.uri().path().starts_with(assets::KIT) {
        return assets::kit(request).await;
    }
    let is_call = request.uri().path().strip_prefix(API).is_some_and(|rest| rest.starts_with('/'));
    if is_call && let Some(call) = app.previews.desktop_call(&host, request.headers()).await {
        let (code, message) = match call {
            DesktopCall::Granted(grant) => {
                request.extensions_mut().insert(*grant);
                return next.run(request).await;
            }
            DesktopCall::FromElsewhere => {
                (ErrorCode::WrongOrigin, "Only the desktop’s own pages can call the API here.")
            }
            DesktopCall::Lapsed => (
                ErrorCode::DesktopReplaced,
                "This desktop is no longer the live one. Reload the page.",
            ),
        };
        return ApiError::new(StatusCode::FORBIDDEN, code, message).into_response();
    }
    if app.cluster.is_some()
        && let Some(workspace) = app.previews.workspace_of(&host, &request)
        && let Err(WorkspaceError::Elsewhere(holder)) =
            app.workspaces.require_held(&workspace).await
    {
        let passed_on = super::forwarding::send(&app, &holder, request).await;
        return passed_on
            .unwrap_or_else(|_| diagnosis_page(app.previews.unreached(holder.absence())));
    }
    app.previews.serve(&host, request).await.unwrap_or_else(diagnosis_page)
}

fn diagnosis_page(
    Unserved { failure: Failure { status, diagnosis, is_cookieless }, request, framing }: Unserved,
) -> Response {
    let headers = [
        (header::CACHE_CONTROL, "no-store".into()),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; img-src data:; style-src 'unsafe-inline'".to_owned()
                + if is_cookieless { "; script-src 'self'" } else { "" },
        ),
        (HeaderName::from_static("x-request-id"), request.clone()),
    ];
    let page = choir_pages::diagnosis(diagnosis, request, is_cookieless);
    (status, headers, AppendHeaders([(header::CONTENT_SECURITY_POLICY, framing)]), page)
        .into_response()
}
