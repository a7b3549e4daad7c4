//! Sandboxes, their rules, and snapshots.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    Decision, ExecRequest, Isolation, NewSnapshot, Page, Rules, RulesUpdate, SandboxState,
    SandboxStatus, Snapshot, SnapshotId,
};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input, OwnWorkspace};
use crate::http::{ApiResult, AppState};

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

#[utoipa::path(get, path = "/isolation", responses((status = OK, body = Isolation)))]
async fn get_isolation(app: AppState) -> Json<Isolation> {
    Json(app.workspaces.isolation().await)
}

/// Whether each workspace's sandbox runs.
#[utoipa::path(get, path = "/sandboxes", responses((status = OK, body = Page<SandboxState>)))]
async fn list_sandboxes(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Page<SandboxState>>> {
    Ok(Json(Page::whole(app.workspaces.sandboxes(&grant.user.id).await?)))
}

/// Its limits and what it uses. Asking does not start it.
#[utoipa::path(get, path = "/workspaces/{id}/sandbox", params(Id), responses((status = OK, body = SandboxStatus)))]
async fn get_sandbox(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<SandboxStatus>> {
    Ok(Json(workspace.status().await?))
}

#[utoipa::path(post, path = "/workspaces/{id}/sandbox/start", params(Id), responses((status = NO_CONTENT)))]
async fn start_sandbox(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<StatusCode> {
    workspace.sandbox().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Cancel its runs and end its processes. It starts again when it is used.
#[utoipa::path(post, path = "/workspaces/{id}/sandbox/stop", params(Id), responses((status = NO_CONTENT)))]
async fn stop_sandbox(app: AppState, OwnWorkspace(workspace): OwnWorkspace) -> StatusCode {
    app.runs.stop_sandbox(&workspace).await;
    StatusCode::NO_CONTENT
}

#[utoipa::path(get, path = "/workspaces/{id}/rules", params(Id), responses((status = OK, body = Rules)))]
async fn get_rules(OwnWorkspace(workspace): OwnWorkspace) -> Json<Rules> {
    Json(workspace.rules())
}

/// Change the profile or the allowlist. What is left out stays as it is.
#[utoipa::path(put, path = "/workspaces/{id}/rules", params(Id), request_body = RulesUpdate, responses((status = OK, body = Rules)))]
async fn set_rules(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(update): Input<RulesUpdate>,
) -> ApiResult<Json<Rules>> {
    Ok(Json(workspace.update_rules(update).await?))
}

/// What the policy would say if the agent asked to run this command now. Nothing is run.
#[utoipa::path(post, path = "/workspaces/{id}/assess", params(Id), request_body = ExecRequest, responses((status = OK, body = Decision)))]
async fn assess(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ExecRequest>,
) -> ApiResult<Json<Decision>> {
    Ok(Json(app.runs.assess_command(&workspace, request).await?))
}

/// Newest first.
#[utoipa::path(get, path = "/snapshots", responses((status = OK, body = Page<Snapshot>)))]
async fn list_snapshots(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Snapshot>>> {
    Ok(Json(Page::whole(app.workspaces.snapshots(&grant.user.id).await?)))
}

/// Save the workspace with its caches, its rules and its home, less the home's logins.
#[utoipa::path(post, path = "/workspaces/{id}/snapshots", params(Id), request_body = NewSnapshot, responses((status = CREATED, body = Snapshot)))]
async fn save_snapshot(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewSnapshot>,
) -> ApiResult<(StatusCode, Json<Snapshot>)> {
    Ok((StatusCode::CREATED, Json(workspace.save_snapshot(new.name.as_deref()).await?)))
}

#[utoipa::path(delete, path = "/snapshots/{snapshot}", params(("snapshot" = String, Path)), responses((status = NO_CONTENT)))]
async fn delete_snapshot(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<SnapshotId, 1>,
) -> ApiResult<StatusCode> {
    app.workspaces.delete_snapshot(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
