//! Runs.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Diff, Envelope, NewRun, Page, Receipt, RewindRequest, Rewound, Run, Steering};

use crate::access::Api;
use crate::extract::{Caller, Input, KnownWorkspace, OwnRun, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.on(Node::Any, |api| api.observer(routes!(list_runs)))
            .control(routes!(start_run))
            .on(Node::Any, |api| api.observer(routes!(get_run)))
            .on(Node::Any, |api| api.observer(routes!(run_events)))
            .observer(routes!(run_diff))
            .observer(routes!(run_receipt))
            .control(routes!(steer_run))
            .control(routes!(cancel_run))
            .control(routes!(undo_run))
    })
}

async fn list_runs(
    app: AppState,
    Caller(grant): Caller,
    KnownWorkspace(workspace): KnownWorkspace,
    query: Query,
) -> ApiResult<Json<Page<Run>>> {
    let item = query.text("work_item").map(Into::into);
    let mut page = app.runs.list(&workspace.id, item.as_ref(), query.cursor()?).await?;
    page.items.retain(|run| grant.reaches(&run.workspace_id));
    Ok(Json(page))
}

async fn start_run(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewRun>,
) -> ApiResult<(StatusCode, Json<Run>)> {
    crate::reach::check_run(&app, &grant, &new).await?;
    Ok((StatusCode::CREATED, Json(app.runs.start(&grant.user, workspace, new).await?)))
}

async fn get_run(OwnRun(run): OwnRun) -> Json<Run> {
    Json(run)
}

async fn run_events(
    app: AppState,
    OwnRun(run): OwnRun,
    query: Query,
) -> ApiResult<Json<Page<Envelope>>> {
    Ok(Json(app.runs.events(&run, query.cursor()?.unwrap_or(0)).await?))
}

async fn run_diff(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    query: Query,
) -> ApiResult<Json<Diff>> {
    Ok(Json(app.runs.diff(&grant.user.id, &run, query.parsed("turn")?, query.diff()?).await?))
}

async fn run_receipt(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
) -> ApiResult<Json<Receipt>> {
    Ok(Json(app.runs.receipt(&grant.user.id, &run).await?))
}

async fn steer_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    Input(steering): Input<Steering>,
) -> ApiResult<StatusCode> {
    app.runs.steer(&grant.user.id, &run, steering).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn cancel_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
) -> ApiResult<Json<Run>> {
    Ok(Json(app.runs.cancel(&grant.user.id, &run).await?))
}

async fn undo_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(app.runs.undo(&grant.user.id, run, request).await?))
}
