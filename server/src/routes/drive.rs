//! A workspace's drive passwords.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{CredentialId, DrivePassword, IssuedToken, Named, Page};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkspace};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.session(routes!(list_drive_passwords))
        .touched(routes!(create_drive_password))
        .session(routes!(revoke_drive_password))
}

#[utoipa::path(get, path = "/workspaces/{id}/drive-passwords", params(Id), responses((status = OK, body = Page<DrivePassword>)))]
async fn list_drive_passwords(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<DrivePassword>>> {
    Ok(Json(Page::whole(app.store.drive_passwords(&workspace.info.id).await?)))
}

/// It is shown only here, and opens only `/dav/{id}/`.
#[utoipa::path(post, path = "/workspaces/{id}/drive-passwords", params(Id), request_body = Named, responses((status = CREATED, body = IssuedToken)))]
async fn create_drive_password(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(named): Input<Named>,
) -> ApiResult<(StatusCode, Json<IssuedToken>)> {
    Ok((
        StatusCode::CREATED,
        Json(
            app.accounts
                .create_drive_password(&workspace.owner, &workspace.info.id, &named.name)
                .await?,
        ),
    ))
}

#[utoipa::path(delete, path = "/workspaces/{id}/drive-passwords/{password}", params(Id, ("password" = String, Path)), responses((status = NO_CONTENT)))]
async fn revoke_drive_password(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<CredentialId, 3>,
) -> ApiResult<StatusCode> {
    app.accounts.revoke_drive_password(&workspace.owner, &workspace.info.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
