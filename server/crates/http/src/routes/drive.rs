//! A workspace's drive passwords.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{CredentialId, DrivePassword, IssuedToken, Named, Page};

use crate::access::Api;
use crate::extract::{IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.session(routes!(list_drive_passwords))
        .touched(routes!(create_drive_password))
        .session(routes!(revoke_drive_password))
}

async fn list_drive_passwords(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<DrivePassword>>> {
    Ok(Json(Page::whole(app.store.drive_passwords(&workspace.info.id).await?)))
}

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

async fn revoke_drive_password(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<CredentialId, 3>,
) -> ApiResult<StatusCode> {
    app.accounts.revoke_drive_password(&workspace.owner, &workspace.info.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
