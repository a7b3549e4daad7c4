//! Threads.

use axum::Json;
use choir_api::{
    Diff, MessageRef, Page, RewindRequest, Rewound, SlashCommand, Thread, ThreadSummary,
    ThreadTitle,
};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, Input, KnownWorkspace, OwnThread, OwnWorkspace, Query};
use crate::http::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_threads))
            .observer(routes!(get_thread))
            .control(routes!(rename_thread))
            .observer(routes!(thread_diff))
            .control(routes!(undo_thread))
            .observer(routes!(list_commands))
    })
}

/// The most recently active first, with those in its throwaway copies.
#[utoipa::path(get, path = "/workspaces/{id}/threads", params(Id, ("cursor" = Option<String>, Query)), responses((status = OK, body = Page<ThreadSummary>)))]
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

#[utoipa::path(get, path = "/threads/{id}", params(Id), responses((status = OK, body = Thread)))]
async fn get_thread(OwnThread(thread): OwnThread) -> Json<Thread> {
    Json(thread)
}

#[utoipa::path(put, path = "/threads/{id}/title", params(Id), request_body = ThreadTitle, responses((status = OK, body = Thread)))]
async fn rename_thread(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    Input(new): Input<ThreadTitle>,
) -> ApiResult<Json<Thread>> {
    Ok(Json(app.runs.rename_thread(&grant.user.id, thread, &new.title).await?))
}

/// All that its runs changed, as one diff, without what others wrote in between.
#[utoipa::path(get, path = "/threads/{id}/diff", params(Id), responses((status = OK, body = Diff)))]
async fn thread_diff(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
) -> ApiResult<Json<Diff>> {
    Ok(Json(app.runs.thread_diff(&grant.user.id, &thread).await?))
}

/// Reverse its runs' changes and keep others' edits. With `since`, a run's id, only from that run on, or from its `steer` on.
#[utoipa::path(post, path = "/threads/{id}/undo", params(Id, ("since" = Option<String>, Query), ("steer" = Option<u32>, Query)), request_body = RewindRequest, responses((status = OK, body = Rewound)))]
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
                "invalid_request",
                "`steer` goes with `since`, the id of its run.",
            ));
        }
        (run, steer) => run.map(|run| MessageRef { run_id: run.into(), steer }),
    };
    Ok(Json(app.runs.undo_thread(&grant.user.id, thread, since, request).await?))
}

/// What a prompt for the built-in agent can start with, after a slash: its commands, and the workspace's skills.
#[utoipa::path(get, path = "/workspaces/{id}/commands", params(Id), responses((status = OK, body = Page<SlashCommand>)))]
async fn list_commands(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<SlashCommand>>> {
    Ok(Json(app.runs.commands(&workspace).await?))
}
