//! Workspaces, and the person's own commands in them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    ExecReply, ExecRequest, NewWorkspace, Page, RewindRequest, Rewound, UnmergedCopy, Workspace,
};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input, KnownWorkspace, OwnWorkspace, Query};
use crate::http::{ApiResult, AppState};

/// Describes the `{id}` of every route under `/workspaces/{id}` and `/runs/{id}`.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Id {
    #[expect(dead_code, reason = "only its description is used")]
    id: String,
}

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_workspaces))
            .observer(routes!(get_workspace))
            .control(routes!(exec))
    })
    .control(routes!(create_workspace))
    .control(routes!(destroy_workspace))
    .observer(routes!(unmerged_work))
    .control(routes!(merge_copy))
}

#[utoipa::path(get, path = "/workspaces", responses((status = OK, body = Page<Workspace>)))]
async fn list_workspaces(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Workspace>>> {
    Ok(Json(Page::whole(app.workspaces_of(&grant).await?)))
}

/// Empty, cloned from a repository, or from a snapshot. It answers once the files are there.
#[utoipa::path(post, path = "/workspaces", request_body = NewWorkspace, responses((status = CREATED, body = Workspace)))]
async fn create_workspace(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewWorkspace>,
) -> ApiResult<(StatusCode, Json<Workspace>)> {
    Ok((StatusCode::CREATED, Json(app.workspaces.create(&grant.user, new).await?)))
}

/// The work that would be lost with this copy, or with this workspace's copies.
#[utoipa::path(get, path = "/workspaces/{id}/unmerged", params(Id), responses((status = OK, body = Page<UnmergedCopy>)))]
async fn unmerged_work(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<UnmergedCopy>>> {
    Ok(Json(Page::whole(app.workspaces.unmerged(&workspace).await?)))
}

/// Apply to the original all that changed in this throwaway copy, and destroy the copy. A conflict is a 409, and writes nothing.
#[utoipa::path(post, path = "/workspaces/{id}/merge", params(Id), request_body = RewindRequest, responses((status = OK, body = Rewound)))]
async fn merge_copy(
    app: AppState,
    OwnWorkspace(copy): OwnWorkspace,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(app.runs.merge(&copy, request).await?))
}

/// Cancel its runs, and delete its files, home, history and copies for good. A linked folder stays.
/// Copies that hold unmerged work are a 409, unless `discard_copies` is true.
#[utoipa::path(delete, path = "/workspaces/{id}", params(Id, ("discard_copies" = Option<bool>, Query)), responses((status = NO_CONTENT)))]
async fn destroy_workspace(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<StatusCode> {
    app.runs.destroy_workspace(&workspace, query.parsed("discard_copies")? == Some(true)).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/workspaces/{id}", params(Id), responses((status = OK, body = Workspace)))]
async fn get_workspace(KnownWorkspace(workspace): KnownWorkspace) -> Json<Workspace> {
    Json(workspace)
}

/// Run a command in the sandbox, and wait for it.
#[utoipa::path(post, path = "/workspaces/{id}/exec", params(Id), request_body = ExecRequest, responses((status = OK, body = ExecReply)))]
async fn exec(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ExecRequest>,
) -> ApiResult<Json<ExecReply>> {
    Ok(Json(workspace.exec(&request).await?))
}
