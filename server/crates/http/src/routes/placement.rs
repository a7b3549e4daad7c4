//! A workspace's tier, and the checkpoints of a sprite's disk.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{DiskCheckpoint, Isolation, NewCheckpoint, Page, TierChoice, Workspace};

use crate::access::Api;
use crate::extract::{IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| api.observer(routes!(get_workspace_isolation)))
        .control(routes!(set_tier))
        .observer(routes!(list_disk_checkpoints))
        .control(routes!(checkpoint_disk))
        .control(routes!(restore_disk))
}

async fn get_workspace_isolation(OwnWorkspace(workspace): OwnWorkspace) -> Json<Isolation> {
    Json(workspace.isolation().await)
}

async fn set_tier(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(TierChoice { tier }): Input<TierChoice>,
) -> ApiResult<Json<Workspace>> {
    workspace.placement.check_tier(tier)?;
    for copy in app.workspaces.copies_of(&workspace).await? {
        app.runs.cancel_all_in(&copy).await;
        copy.placement.set_tier(tier).await?;
    }
    app.runs.cancel_all_in(&workspace).await;
    Ok(Json(workspace.placement.set_tier(tier).await?))
}

async fn list_disk_checkpoints(
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<DiskCheckpoint>>> {
    Ok(Json(Page::whole(workspace.placement.disk_checkpoints().await?)))
}

async fn checkpoint_disk(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<(StatusCode, Json<DiskCheckpoint>)> {
    Ok((
        StatusCode::CREATED,
        Json(
            workspace
                .placement
                .checkpoint_disk(new.label.as_deref().unwrap_or("Saved in Choir"))
                .await?,
        ),
    ))
}

async fn restore_disk(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<String, 3>,
) -> ApiResult<Json<DiskCheckpoint>> {
    let wanted = workspace.placement.disk_checkpoint(&id).await?;
    app.runs.cancel_all_in(&workspace).await;
    Ok(Json(workspace.placement.restore_disk(&wanted).await?))
}
