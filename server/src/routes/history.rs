//! Checkpoints, and going back to them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Checkpoint, CheckpointId, Diff, NewCheckpoint, Page, RewindRequest, Rewound};
use choir_workspaces::Rewind;
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::ApiResult;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkspace, Query};

type Named = IdAt<CheckpointId, 3>;

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_checkpoints))
        .control(routes!(create_checkpoint))
        .observer(routes!(checkpoint_diff))
        .control(routes!(restore_checkpoint))
        .control(routes!(undo_checkpoint))
}

/// Newest first.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints", params(Id, ("cursor" = Option<String>, Query)), responses((status = OK, body = Page<Checkpoint>)))]
async fn list_checkpoints(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<Checkpoint>>> {
    Ok(Json(workspace.checkpoints(query.cursor()?).await?))
}

/// Record the workspace now. With no label and no change, this returns the newest checkpoint.
#[utoipa::path(post, path = "/workspaces/{id}/checkpoints", params(Id), request_body = NewCheckpoint, responses((status = CREATED, body = Checkpoint)))]
async fn create_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<(StatusCode, Json<Checkpoint>)> {
    Ok((StatusCode::CREATED, Json(workspace.checkpoint(new.label.as_deref()).await?)))
}

/// What this checkpoint changed.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}/diff", params(Id, ("checkpoint" = String, Path)), responses((status = OK, body = Diff)))]
async fn checkpoint_diff(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<Json<Diff>> {
    Ok(Json(workspace.checkpoint_diff(&id).await?))
}

/// Make the workspace what it was at this checkpoint.
#[utoipa::path(
    post, path = "/workspaces/{id}/checkpoints/{checkpoint}/restore", params(Id, ("checkpoint" = String, Path)),
    request_body = RewindRequest, responses((status = OK, body = Rewound))
)]
async fn restore_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(workspace.rewind(Rewind::Restore(&id), request.dry_run).await?))
}

/// Reverse this checkpoint's change and keep later edits. A conflict is a 409, and writes nothing.
#[utoipa::path(
    post, path = "/workspaces/{id}/checkpoints/{checkpoint}/undo", params(Id, ("checkpoint" = String, Path)),
    request_body = RewindRequest, responses((status = OK, body = Rewound))
)]
async fn undo_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(workspace.rewind(Rewind::Undo(&id), request.dry_run).await?))
}
