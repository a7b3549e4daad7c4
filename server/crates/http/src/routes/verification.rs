//! Work items, verifiers, and the pictures that verifiers leave.

use axum::Json;
use axum::http::{StatusCode, header};
use choir_api::endpoints::Raw;
use choir_api::{Page, SlideId, Verification, WorkBrief, WorkItem};
use choir_workspaces::picture_type;

use crate::access::Api;
use crate::extract::{IdAt, Input, OwnWorkItem, OwnWorkspace, Query};
use crate::handlers::{Gives, routes};
use crate::{ApiResult, AppState};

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

async fn get_verification(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Verification>> {
    Ok(Json(choir_verify::describe(&workspace).await?))
}

async fn get_slide(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<SlideId, 3>,
) -> ApiResult<impl Gives<Raw>> {
    let picture = workspace.slides.read(&id).await?;
    let kind = picture_type(&picture).unwrap_or("application/octet-stream");
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "private, max-age=3600")], picture))
}

async fn list_work_items(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<WorkItem>>> {
    Ok(Json(app.runs.work_items(&workspace, query.cursor()?).await?))
}

async fn create_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(brief): Input<WorkBrief>,
) -> ApiResult<(StatusCode, Json<WorkItem>)> {
    Ok((StatusCode::CREATED, Json(app.runs.save_work_item(&workspace, None, brief).await?)))
}

async fn get_work_item(OwnWorkItem(item): OwnWorkItem) -> Json<WorkItem> {
    Json(item)
}

async fn edit_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    OwnWorkItem(item): OwnWorkItem,
    Input(brief): Input<WorkBrief>,
) -> ApiResult<Json<WorkItem>> {
    Ok(Json(app.runs.save_work_item(&workspace, Some(item), brief).await?))
}

async fn delete_work_item(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    OwnWorkItem(item): OwnWorkItem,
) -> ApiResult<StatusCode> {
    app.runs.delete_work_item(&workspace, &item).await?;
    Ok(StatusCode::NO_CONTENT)
}
