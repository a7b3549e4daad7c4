//! Workspaces, and the person's own commands in them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    NewWorkspace, Page, RewindRequest, Rewound, UnmergedCopy, Workspace, WorkspaceName,
};

use crate::access::Api;
use crate::extract::{Caller, Input, KnownWorkspace, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_workspaces))
            .on(Node::Any, |api| api.observer(routes!(get_workspace)))
    })
    .on(Node::Taker, |api| api.control(routes!(create_workspace)))
    .control(routes!(rename_workspace))
    .control(routes!(destroy_workspace))
    .observer(routes!(unmerged_work))
    .control(routes!(merge_copy))
    .control(routes!(update_copy))
}

async fn list_workspaces(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Workspace>>> {
    Ok(Json(Page::whole(app.workspaces_of(&grant).await?)))
}

async fn create_workspace(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewWorkspace>,
) -> ApiResult<(StatusCode, Json<Workspace>)> {
    Ok((StatusCode::CREATED, Json(app.workspaces.create(&grant.user, new).await?)))
}

async fn rename_workspace(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<WorkspaceName>,
) -> ApiResult<Json<Workspace>> {
    Ok(Json(workspace.rename(&new.name).await?))
}

async fn unmerged_work(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<UnmergedCopy>>> {
    Ok(Json(Page::whole(app.workspaces.unmerged(&workspace).await?)))
}

async fn merge_copy(
    app: AppState,
    OwnWorkspace(copy): OwnWorkspace,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(app.runs.merge(&copy, request).await?))
}

async fn update_copy(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(copy): OwnWorkspace,
    Input(request): Input<RewindRequest>,
) -> ApiResult<(StatusCode, Json<choir_api::Run>)> {
    Ok((StatusCode::CREATED, Json(app.runs.update_copy(&grant.user, copy, request).await?)))
}

async fn destroy_workspace(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<StatusCode> {
    app.runs.destroy_workspace(&workspace, query.parsed("discard_copies")? == Some(true)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn get_workspace(KnownWorkspace(workspace): KnownWorkspace) -> Json<Workspace> {
    Json(workspace)
}
