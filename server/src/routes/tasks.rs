//! Tasks that end in a pull request.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{NewTask, Page, Project, ProjectSettings, Task, TaskId};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input, OwnWorkspace, Query};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_projects))
        .control(routes!(set_up_project))
        .observer(routes!(list_tasks))
        .control(routes!(add_task))
        .observer(routes!(get_task))
        .control(routes!(cancel_task))
        .control(routes!(retry_task))
}

/// Empty on a server with no bot.
#[utoipa::path(get, path = "/projects", responses((status = OK, body = Page<Project>)))]
async fn list_projects(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Project>>> {
    Ok(Json(Page::whole(match app.pulls.projects(&grant.user).await {
        Err(choir_pulls::PullError::NoBot) => Vec::new(),
        found => found?,
    })))
}

#[utoipa::path(put, path = "/workspaces/{id}/project", params(Id), request_body = ProjectSettings, responses((status = OK, body = ProjectSettings)))]
async fn set_up_project(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(settings): Input<ProjectSettings>,
) -> ApiResult<Json<ProjectSettings>> {
    Ok(Json(app.pulls.set_up(&workspace.info.id, settings).await?))
}

/// Newest first.
#[utoipa::path(get, path = "/tasks", params(("cursor" = Option<String>, Query)), responses((status = OK, body = Page<Task>)))]
async fn list_tasks(
    app: AppState,
    Caller(grant): Caller,
    query: Query,
) -> ApiResult<Json<Page<Task>>> {
    Ok(Json(app.pulls.list(&grant.user.id, query.cursor()?).await?))
}

/// Have an agent work in a throwaway checkout, and open a pull request.
#[utoipa::path(post, path = "/tasks", request_body = NewTask, responses((status = CREATED, body = Task)))]
async fn add_task(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewTask>,
) -> ApiResult<(StatusCode, Json<Task>)> {
    let project = app.pulls.project(&grant.user, &new.project, None).await?;
    Ok((
        StatusCode::CREATED,
        Json(app.pulls.add(&grant.user, &project, new, choir_store::new_id(), None).await?),
    ))
}

#[utoipa::path(get, path = "/tasks/{task}", params(("task" = String, Path)), responses((status = OK, body = Task)))]
async fn get_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.pulls.get(&grant.user.id, &id).await?.info))
}

/// Destroy its copy, and stop watching its pull request.
#[utoipa::path(post, path = "/tasks/{task}/cancel", params(("task" = String, Path)), responses((status = OK, body = Task)))]
async fn cancel_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.pulls.cancel(&grant.user.id, &id).await?))
}

/// Publish the copy that a failed task kept, or else start it over.
#[utoipa::path(post, path = "/tasks/{task}/retry", params(("task" = String, Path)), responses((status = OK, body = Task)))]
async fn retry_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.pulls.retry(&grant.user.id, &id).await?))
}
