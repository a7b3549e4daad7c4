//! Sandboxes, their rules, and snapshots.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    Decision, ExecRequest, Isolation, NewSnapshot, Page, Rules, RulesUpdate, SandboxState,
    SandboxStatus, Snapshot, SnapshotId,
};

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(get_isolation))
            .observer(routes!(get_sandbox))
            .control(routes!(start_sandbox))
            .observer(routes!(get_rules))
            .control(routes!(assess))
    })
    .observer(routes!(list_sandboxes))
    .control(routes!(stop_sandbox))
    .control(routes!(set_rules))
    .observer(routes!(list_snapshots))
    .control(routes!(save_snapshot))
    .control(routes!(delete_snapshot))
}

async fn get_isolation(app: AppState) -> Json<Isolation> {
    Json(app.workspaces.isolation().await)
}

async fn list_sandboxes(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Page<SandboxState>>> {
    Ok(Json(Page::whole(app.workspaces.sandboxes(&grant.user.id).await?)))
}

async fn get_sandbox(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<SandboxStatus>> {
    Ok(Json(workspace.supervisor.status().await?))
}

async fn start_sandbox(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<StatusCode> {
    workspace.sandbox().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn stop_sandbox(app: AppState, OwnWorkspace(workspace): OwnWorkspace) -> StatusCode {
    app.runs.stop_sandbox(&workspace).await;
    StatusCode::NO_CONTENT
}

async fn get_rules(OwnWorkspace(workspace): OwnWorkspace) -> Json<Rules> {
    Json(workspace.egress.rules())
}

async fn set_rules(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(update): Input<RulesUpdate>,
) -> ApiResult<Json<Rules>> {
    Ok(Json(workspace.egress.update_rules(update).await?))
}

async fn assess(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ExecRequest>,
) -> ApiResult<Json<Decision>> {
    Ok(Json(app.runs.assess_command(&workspace, request).await?))
}

async fn list_snapshots(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Snapshot>>> {
    Ok(Json(Page::whole(app.workspaces.snapshots(&grant.user.id).await?)))
}

async fn save_snapshot(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewSnapshot>,
) -> ApiResult<(StatusCode, Json<Snapshot>)> {
    Ok((StatusCode::CREATED, Json(workspace.save_snapshot(new.name.as_deref()).await?)))
}

async fn delete_snapshot(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<SnapshotId, 1>,
) -> ApiResult<StatusCode> {
    app.workspaces.delete_snapshot(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
