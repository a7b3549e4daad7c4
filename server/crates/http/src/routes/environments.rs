//! Environments, their roots and their services.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{ApplyEnvironment, BuiltEnvironment, Environment, Page, Run, ServiceLog};

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(get_environment))
        .control(routes!(apply_environment))
        .observer(routes!(list_built_environments))
        .control(routes!(prune_environments))
        .observer(routes!(service_log))
        .control(routes!(restart_service))
}

async fn get_environment(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Environment>> {
    Ok(Json(workspace.environment.describe().await?))
}

async fn apply_environment(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ApplyEnvironment>,
) -> ApiResult<(StatusCode, Json<Run>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.runs.apply_environment(&grant.user, workspace, request).await?),
    ))
}

async fn list_built_environments(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<BuiltEnvironment>>> {
    Ok(Json(Page::whole(app.workspaces.built_environments(&workspace.owner).await?)))
}

async fn prune_environments(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<StatusCode> {
    app.workspaces.prune_environments(&workspace.owner).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn service_log(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(name): IdAt<String, 3>,
) -> ApiResult<Json<ServiceLog>> {
    Ok(Json(ServiceLog { text: workspace.environment.service_log(&name).await? }))
}

async fn restart_service(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(name): IdAt<String, 3>,
) -> ApiResult<StatusCode> {
    workspace.environment.restart_service(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}
