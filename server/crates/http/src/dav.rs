//! The way in to the drive.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use choir_api::{ErrorCode, WorkspaceId};
use choir_workspaces::WorkspaceError;

use super::extract::refuse_body;
use super::{ApiError, ApiResult, AppState, header_text};
use crate::forwarding;

/// Windows asks the site's root whether it speaks WebDAV before it asks the drive.
pub async fn advertise() -> impl IntoResponse {
    [("dav", "1,2"), ("ms-author-via", "DAV"), ("allow", "OPTIONS, GET, HEAD")]
}

fn password(request: &Request) -> Option<String> {
    let (scheme, encoded) =
        header_text(request.headers(), header::AUTHORIZATION)?.split_once(' ')?;
    let login =
        STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(String::from_utf8_lossy(&login).split_once(':')?.1.trim().into())
}

pub async fn serve(app: AppState, request: Request) -> ApiResult<Response> {
    let id = WorkspaceId(request.uri().path().split('/').nth(2).unwrap_or_default().into());
    let user = match password(&request) {
        Some(password) => app.accounts.drive_user(&id, &password).await?,
        None => None,
    };
    let Some(user) = user else {
        let refusal = ApiError::new(
            StatusCode::UNAUTHORIZED,
            ErrorCode::Unauthenticated,
            "Give any user name, and a drive password of this workspace. Make one in Files.",
        );
        return Ok((
            [(header::WWW_AUTHENTICATE, "Basic realm=\"Choir\"")],
            refuse_body(request.into_body(), refusal).await,
        )
            .into_response());
    };
    let workspace = match app.workspaces.get(&user, &id).await {
        Err(WorkspaceError::Elsewhere(host)) => {
            return forwarding::send(&app, &host, request).await;
        }
        found => found?,
    };
    Ok(app.drives.serve(workspace, request).await?.map(Body::new))
}
