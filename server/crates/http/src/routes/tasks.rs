//! Tasks that end in a pull request.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{NewTask, Page, Project, ProjectSettings, Task, TaskId};

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_projects))
        .control(routes!(set_up_project))
        .observer(routes!(list_tasks))
        .control(routes!(add_task))
        .on(Node::Any, |api| api.observer(routes!(get_task)))
        .control(routes!(cancel_task))
        .control(routes!(retry_task))
}

async fn list_projects(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Project>>> {
    Ok(Json(Page::whole(match app.tasks.projects(&grant.user).await {
        Err(choir_tasks::TaskError::NoBot) => Vec::new(),
        found => found?,
    })))
}

async fn set_up_project(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(settings): Input<ProjectSettings>,
) -> ApiResult<Json<ProjectSettings>> {
    Ok(Json(app.tasks.set_up(&workspace.info.id, settings).await?))
}

async fn list_tasks(
    app: AppState,
    Caller(grant): Caller,
    query: Query,
) -> ApiResult<Json<Page<Task>>> {
    Ok(Json(app.tasks.list(&grant.user.id, query.cursor()?).await?))
}

async fn add_task(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewTask>,
) -> ApiResult<(StatusCode, Json<Task>)> {
    let project = app.tasks.project(&grant.user, &new.project, None).await?;
    Ok((
        StatusCode::CREATED,
        Json(app.tasks.add(&grant.user, &project, new, choir_base::new_id(), None).await?),
    ))
}

async fn get_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.tasks.get(&grant.user.id, &id).await?.info))
}

async fn cancel_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.tasks.cancel(&grant.user.id, &id).await?))
}

async fn retry_task(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<TaskId, 1>,
) -> ApiResult<Json<Task>> {
    Ok(Json(app.tasks.retry(&grant.user.id, &id).await?))
}
