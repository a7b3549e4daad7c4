//! Runs.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Diff, Envelope, NewRun, Page, Receipt, RewindRequest, Rewound, Run, Steering};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, Input, KnownWorkspace, OwnRun, OwnWorkspace, Query};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_runs))
            .control(routes!(start_run))
            .observer(routes!(get_run))
            .observer(routes!(run_events))
            .observer(routes!(run_diff))
            .observer(routes!(run_receipt))
            .control(routes!(steer_run))
            .control(routes!(cancel_run))
            .control(routes!(undo_run))
    })
}

/// Newest first, with those in its throwaway copies.
#[utoipa::path(get, path = "/workspaces/{id}/runs", params(Id, ("cursor" = Option<String>, Query), ("work_item" = Option<String>, Query)), responses((status = OK, body = Page<Run>)))]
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

/// Give the agent a prompt, or run a shell line so that it can be undone.
#[utoipa::path(post, path = "/workspaces/{id}/runs", params(Id), request_body = NewRun, responses((status = CREATED, body = Run)))]
async fn start_run(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewRun>,
) -> ApiResult<(StatusCode, Json<Run>)> {
    crate::http::reach::check_run(&app, &grant, &new).await?;
    Ok((StatusCode::CREATED, Json(app.runs.start(&grant.user, workspace, new).await?)))
}

#[utoipa::path(get, path = "/runs/{id}", params(Id), responses((status = OK, body = Run)))]
async fn get_run(OwnRun(run): OwnRun) -> Json<Run> {
    Json(run)
}

/// This run's part of the event log, oldest first.
#[utoipa::path(get, path = "/runs/{id}/events", params(Id, ("cursor" = Option<String>, Query)), responses((status = OK, body = Page<Envelope>)))]
async fn run_events(
    app: AppState,
    OwnRun(run): OwnRun,
    query: Query,
) -> ApiResult<Json<Page<Envelope>>> {
    Ok(Json(app.runs.events(&run, query.cursor()?.unwrap_or(0)).await?))
}

/// All that the run changed, or one turn of it, as one diff.
#[utoipa::path(get, path = "/runs/{id}/diff", params(Id, ("turn" = Option<u32>, Query)), responses((status = OK, body = Diff)))]
async fn run_diff(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    query: Query,
) -> ApiResult<Json<Diff>> {
    Ok(Json(app.runs.diff(&grant.user.id, &run, query.parsed("turn")?).await?))
}

#[utoipa::path(get, path = "/runs/{id}/receipt", params(Id), responses((status = OK, body = Receipt)))]
async fn run_receipt(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
) -> ApiResult<Json<Receipt>> {
    Ok(Json(app.runs.receipt(&grant.user.id, &run).await?))
}

/// Say something to the agent while it works. It also answers a question of the agent's.
#[utoipa::path(post, path = "/runs/{id}/steer", params(Id), request_body = Steering, responses((status = NO_CONTENT)))]
async fn steer_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    Input(steering): Input<Steering>,
) -> ApiResult<StatusCode> {
    app.runs.steer(&grant.user.id, &run, steering).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stop the run and its processes. Answers once it has ended.
#[utoipa::path(post, path = "/runs/{id}/cancel", params(Id), responses((status = OK, body = Run)))]
async fn cancel_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
) -> ApiResult<Json<Run>> {
    Ok(Json(app.runs.cancel(&grant.user.id, &run).await?))
}

/// Reverse the run's changes and keep later edits. A conflict is a 409, and writes nothing.
#[utoipa::path(post, path = "/runs/{id}/undo", params(Id), request_body = RewindRequest, responses((status = OK, body = Rewound)))]
async fn undo_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(app.runs.undo(&grant.user.id, run, request).await?))
}
