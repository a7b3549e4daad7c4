//! Work items, verifiers, and the pictures that verifiers leave.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use choir_api::{Page, SlideId, Verification, WorkBrief, WorkItem};
use choir_verify::Manifest;
use choir_workspaces::picture_type;
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkItem, OwnWorkspace, Query};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(get_verification))
            .observer(routes!(get_slide))
            .observer(routes!(list_work_items))
            .control(routes!(create_work_item))
            .observer(routes!(get_work_item))
            .control(routes!(edit_work_item, delete_work_item))
    })
}

/// The verifiers that choir.toml declares, any mistake in it, and last good.
#[utoipa::path(get, path = "/workspaces/{id}/verification", params(Id), responses((status = OK, body = Verification)))]
async fn get_verification(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Verification>> {
    Ok(Json(Manifest::describe(&workspace).await?))
}

#[utoipa::path(get, path = "/workspaces/{id}/slides/{slide}", params(Id, ("slide" = String, Path)), responses((status = OK, content_type = "image/*")))]
async fn get_slide(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<SlideId, 3>,
) -> ApiResult<impl IntoResponse> {
    let picture = workspace.slide(&id).await?;
    let kind = picture_type(&picture).unwrap_or("application/octet-stream");
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "private, max-age=3600")], picture))
}

/// Newest first.
#[utoipa::path(get, path = "/workspaces/{id}/work-items", params(Id, ("cursor" = Option<String>, Query)), responses((status = OK, body = Page<WorkItem>)))]
async fn list_work_items(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<WorkItem>>> {
    Ok(Json(app.runs.work_items(&workspace, query.cursor()?).await?))
}

/// To run it, give its id to the workspace's `runs`.
#[utoipa::path(post, path = "/workspaces/{id}/work-items", params(Id), request_body = WorkBrief, responses((status = CREATED, body = WorkItem)))]
async fn create_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(brief): Input<WorkBrief>,
) -> ApiResult<(StatusCode, Json<WorkItem>)> {
    Ok((StatusCode::CREATED, Json(app.runs.save_work_item(&workspace, None, brief).await?)))
}

#[utoipa::path(get, path = "/workspaces/{id}/work-items/{item}", params(Id, ("item" = String, Path)), responses((status = OK, body = WorkItem)))]
async fn get_work_item(OwnWorkItem(item): OwnWorkItem) -> Json<WorkItem> {
    Json(item)
}

#[utoipa::path(put, path = "/workspaces/{id}/work-items/{item}", params(Id, ("item" = String, Path)), request_body = WorkBrief, responses((status = OK, body = WorkItem)))]
async fn edit_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    OwnWorkItem(item): OwnWorkItem,
    Input(brief): Input<WorkBrief>,
) -> ApiResult<Json<WorkItem>> {
    Ok(Json(app.runs.save_work_item(&workspace, Some(item), brief).await?))
}

/// Its runs stay.
#[utoipa::path(delete, path = "/workspaces/{id}/work-items/{item}", params(Id, ("item" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    OwnWorkItem(item): OwnWorkItem,
) -> ApiResult<StatusCode> {
    app.runs.delete_work_item(&workspace, &item).await?;
    Ok(StatusCode::NO_CONTENT)
}
