//! Threads.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    Diff, ErrorCode, InboxThread, MessageRef, Page, RewindRequest, Rewound, SlashCommand, Thread,
    ThreadSummary, ThreadTitle,
};
use choir_runs::ThreadPart;

use crate::access::Api;
use crate::extract::{Caller, Input, KnownWorkspace, OwnThread, OwnThreadId, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.on(Node::Any, |api| api.observer(routes!(list_threads)))
            .on(Node::Any, |api| api.observer(routes!(get_thread)))
            .on(Node::Any, |api| api.control(routes!(rename_thread)))
            .observer(routes!(thread_diff))
            .control(routes!(undo_thread))
            .observer(routes!(list_commands))
    })
    .on(Node::Any, |api| api.observer(routes!(get_inbox)).control(routes!(mark_thread_seen)))
}

async fn list_threads(
    app: AppState,
    Caller(grant): Caller,
    KnownWorkspace(workspace): KnownWorkspace,
    query: Query,
) -> ApiResult<Json<Page<ThreadSummary>>> {
    let mut page = app.runs.threads(&workspace.id, query.cursor()?).await?;
    page.items.retain(|thread| grant.reaches(&thread.last_run.workspace_id));
    Ok(Json(page))
}

async fn get_inbox(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<InboxThread>>> {
    Ok(Json(Page::whole(app.runs.inbox(&grant.user.id).await?)))
}

async fn mark_thread_seen(
    app: AppState,
    Caller(grant): Caller,
    OwnThreadId(thread): OwnThreadId,
) -> ApiResult<StatusCode> {
    app.runs.mark_seen(&grant.user.id, &thread).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn get_thread(app: AppState, OwnThread(thread): OwnThread) -> ApiResult<Json<Thread>> {
    Ok(Json(app.runs.with_usage(thread).await?))
}

async fn rename_thread(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    Input(new): Input<ThreadTitle>,
) -> ApiResult<Json<Thread>> {
    Ok(Json(app.runs.rename_thread(&grant.user.id, thread, &new.title).await?))
}

async fn thread_diff(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    query: Query,
) -> ApiResult<Json<Diff>> {
    let part = ThreadPart {
        run: query.text("run").map(Into::into),
        after: query.text("after").map(Into::into),
    };
    Ok(Json(app.runs.thread_diff(&grant.user.id, &thread, part, query.diff()?).await?))
}

async fn undo_thread(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    query: Query,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    let since = match (query.text("since"), query.parsed("steer")?) {
        (None, Some(_)) => {
            return Err(ApiError::bad_request(
                ErrorCode::InvalidRequest,
                "`steer` goes with `since`, the id of its run.",
            ));
        }
        (run, steer) => run.map(|run| MessageRef { run_id: run.into(), steer }),
    };
    Ok(Json(app.runs.undo_thread(&grant.user.id, thread, since, request).await?))
}

async fn list_commands(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<SlashCommand>>> {
    Ok(Json(app.runs.commands(&workspace).await?))
}
