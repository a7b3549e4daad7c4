//! A workspace's tier, and the checkpoints of a sprite's disk.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{DiskCheckpoint, Isolation, NewCheckpoint, Page, TierChoice, Workspace};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkspace};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| api.observer(routes!(get_workspace_isolation)))
        .control(routes!(set_tier))
        .observer(routes!(list_disk_checkpoints))
        .control(routes!(checkpoint_disk))
        .control(routes!(restore_disk))
}

/// The isolation that its sandbox gets, on the machine that holds it.
#[utoipa::path(get, path = "/workspaces/{id}/isolation", params(Id), responses((status = OK, body = Isolation)))]
async fn get_workspace_isolation(OwnWorkspace(workspace): OwnWorkspace) -> Json<Isolation> {
    Json(workspace.isolation().await)
}

/// Cancel its runs, stop its sandbox, and start the next one on this tier. Its copies do the same.
#[utoipa::path(put, path = "/workspaces/{id}/tier", params(Id), request_body = TierChoice, responses((status = OK, body = Workspace)))]
async fn set_tier(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(TierChoice { tier }): Input<TierChoice>,
) -> ApiResult<Json<Workspace>> {
    app.workspaces.check_tier(&workspace, tier)?;
    for copy in app.workspaces.copies_of(&workspace).await? {
        app.runs.cancel_all_in(&copy).await;
        app.workspaces.set_tier(&copy, tier).await?;
    }
    app.runs.cancel_all_in(&workspace).await;
    Ok(Json(app.workspaces.set_tier(&workspace, tier).await?))
}

/// On the sprites tier. Newest first.
#[utoipa::path(get, path = "/workspaces/{id}/disk-checkpoints", params(Id), responses((status = OK, body = Page<DiskCheckpoint>)))]
async fn list_disk_checkpoints(
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<DiskCheckpoint>>> {
    Ok(Json(Page::whole(workspace.disk_checkpoints().await?)))
}

#[utoipa::path(post, path = "/workspaces/{id}/disk-checkpoints", params(Id), request_body = NewCheckpoint, responses((status = CREATED, body = DiskCheckpoint)))]
async fn checkpoint_disk(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<(StatusCode, Json<DiskCheckpoint>)> {
    Ok((
        StatusCode::CREATED,
        Json(workspace.checkpoint_disk(new.label.as_deref().unwrap_or("Saved in Choir")).await?),
    ))
}

/// Cancel its runs, and put the whole disk back. The answer is a checkpoint of what was replaced.
#[utoipa::path(post, path = "/workspaces/{id}/disk-checkpoints/{disk}/restore", params(Id, ("disk" = String, Path)), responses((status = OK, body = DiskCheckpoint)))]
async fn restore_disk(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<String, 3>,
) -> ApiResult<Json<DiskCheckpoint>> {
    let wanted = workspace.disk_checkpoint(&id).await?;
    app.runs.cancel_all_in(&workspace).await;
    Ok(Json(workspace.restore_disk(&wanted).await?))
}
