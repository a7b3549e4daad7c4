//! Checkpoints, and going back to them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    AuthorKind, Checkpoint, CheckpointId, Diff, Fork, Moment, NewCheckpoint, Page, RewindRequest,
    Rewound, RunId, Workspace, WsPath, limits,
};
use choir_store::CheckpointFilter;
use choir_workspaces::Rewind;
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkspace, Query};
use crate::http::{ApiResult, AppState};

type Named = IdAt<CheckpointId, 3>;

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_checkpoints))
            .control(routes!(create_checkpoint))
            .observer(routes!(checkpoint_diff))
            .observer(routes!(get_checkpoint))
            .control(routes!(name_checkpoint))
            .control(routes!(restore_checkpoint))
            .control(routes!(undo_checkpoint))
    })
    .control(routes!(fork_checkpoint))
}

/// Newest first. `q` is text in the label or in a changed path, and `path` keeps those that changed a file or a folder.
/// An event's cursor, as `cursor`, gives those before that event. `author` can be given several times.
/// `all` adds those that are folded behind a later one. With a `run` whose copy was merged, it lists that copy's.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints",
    params(Id, ("cursor" = Option<String>, Query), ("limit" = Option<usize>, Query), ("author" = inline(Option<AuthorKind>), Query),
        ("named" = Option<bool>, Query), ("all" = Option<bool>, Query), ("run" = Option<String>, Query), ("q" = Option<String>, Query), ("path" = Option<String>, Query)),
    responses((status = OK, body = Page<Checkpoint>)))]
async fn list_checkpoints(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<Checkpoint>>> {
    let path = Some(WsPath::parse(query.bytes("path"))?).filter(|path| !path.is_root());
    let filter = CheckpointFilter {
        before_position: query.cursor()?,
        after_time: 0,
        authors: query.all_parsed("author")?,
        only_named: query.parsed("named")? == Some(true),
        with_folded: query.parsed("all")?.unwrap_or(path.is_some()),
        as_seen_by: query.text("run").map(RunId),
    };
    Ok(Json(
        workspace
            .checkpoints(
                &filter,
                &query.text("q").unwrap_or_default(),
                path,
                query.parsed("limit")?.unwrap_or(usize::MAX).clamp(1, limits::PAGE_ITEMS),
            )
            .await?,
    ))
}

#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}", params(Id, ("checkpoint" = String, Path)), responses((status = OK, body = Checkpoint)))]
async fn get_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<Json<Checkpoint>> {
    Ok(Json(workspace.stored_checkpoint(&id).await?.info))
}

/// A named checkpoint is never thinned. With no label, it can be again.
#[utoipa::path(put, path = "/workspaces/{id}/checkpoints/{checkpoint}", params(Id, ("checkpoint" = String, Path)), request_body = NewCheckpoint, responses((status = OK, body = Checkpoint)))]
async fn name_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<Json<Checkpoint>> {
    Ok(Json(workspace.name_checkpoint(&id, new.label.as_deref()).await?))
}

/// Make a new workspace of this checkpoint.
#[utoipa::path(post, path = "/workspaces/{id}/checkpoints/{checkpoint}/fork", params(Id, ("checkpoint" = String, Path)), request_body = Fork, responses((status = CREATED, body = Workspace)))]
async fn fork_checkpoint(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(new): Input<Fork>,
) -> ApiResult<(StatusCode, Json<Workspace>)> {
    Ok((
        StatusCode::CREATED,
        Json(
            app.workspaces
                .fork(&workspace, &id, new.name.as_ref().unwrap_or(&workspace.info.name))
                .await?,
        ),
    ))
}

/// Record the workspace now. With no label and no change, this returns the newest checkpoint.
#[utoipa::path(post, path = "/workspaces/{id}/checkpoints", params(Id), request_body = NewCheckpoint, responses((status = CREATED, body = Checkpoint)))]
async fn create_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<(StatusCode, Json<Checkpoint>)> {
    Ok((StatusCode::CREATED, Json(workspace.checkpoint(new.label.as_deref()).await?)))
}

/// What this checkpoint changed, or how it differs from the checkpoint `from`.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}/diff", params(Id, ("checkpoint" = String, Path), ("from" = Option<String>, Query), ("path" = Option<String>, Query)), responses((status = OK, body = Diff)))]
async fn checkpoint_diff(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    query: Query,
) -> ApiResult<Json<Diff>> {
    let from = query.text("from").map(CheckpointId);
    let old = Moment { before: from.is_none(), checkpoint_id: from.unwrap_or(id.clone()) };
    Ok(Json(
        workspace
            .diff(
                old,
                Moment { checkpoint_id: id, before: false },
                WsPath::parse(query.bytes("path"))?,
            )
            .await?,
    ))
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
    Ok(Json(workspace.rewind(Rewind::Restore(&id), request).await?))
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
    Ok(Json(workspace.rewind(Rewind::Undo(&id), request).await?))
}
