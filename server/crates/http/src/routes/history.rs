//! Checkpoints, and going back to them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    Blame, Checkpoint, CheckpointId, Diff, Fork, HunkUndo, Moment, NewCheckpoint, Page,
    RewindRequest, Rewound, RunId, Workspace, WsPath, limits,
};
use choir_store::CheckpointFilter;
use choir_workspaces::Rewind;

use crate::access::Api;
use crate::extract::{IdAt, Input, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

type Named = IdAt<CheckpointId, 3>;

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_checkpoints))
            .control(routes!(create_checkpoint))
            .observer(routes!(checkpoint_diff))
            .observer(routes!(blame))
            .observer(routes!(get_checkpoint))
            .control(routes!(name_checkpoint))
            .control(routes!(restore_checkpoint))
            .control(routes!(undo_checkpoint))
            .control(routes!(undo_hunk))
    })
    .control(routes!(fork_checkpoint))
}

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
            .history
            .checkpoints(
                &filter,
                &query.text("q").unwrap_or_default(),
                path,
                query.parsed("limit")?.unwrap_or(usize::MAX).clamp(1, limits::PAGE_ITEMS),
            )
            .await?,
    ))
}

async fn get_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<Json<Checkpoint>> {
    Ok(Json(workspace.history.stored_checkpoint(&id).await?.info))
}

async fn name_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<Json<Checkpoint>> {
    Ok(Json(workspace.checkpointer.name_checkpoint(&id, new.label.as_deref()).await?))
}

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
                .fork(&workspace, &id, new.name.as_ref().unwrap_or(&workspace.name().await?))
                .await?,
        ),
    ))
}

async fn create_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewCheckpoint>,
) -> ApiResult<(StatusCode, Json<Checkpoint>)> {
    Ok((StatusCode::CREATED, Json(workspace.checkpoint(new.label.as_deref()).await?)))
}

async fn checkpoint_diff(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    query: Query,
) -> ApiResult<Json<Diff>> {
    let from = query.text("from").map(CheckpointId);
    let old = Moment { before: from.is_none(), checkpoint_id: from.unwrap_or(id.clone()) };
    Ok(Json(
        workspace
            .history
            .diff(old, Moment { checkpoint_id: id, before: false }, query.diff()?)
            .await?,
    ))
}

async fn blame(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Blame>> {
    Ok(Json(app.runs.blame(&workspace, WsPath::parse(query.bytes("path"))?).await?))
}

async fn restore_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(workspace.rewind(Rewind::Restore(&id), request).await?))
}

async fn undo_checkpoint(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    Input(request): Input<RewindRequest>,
) -> ApiResult<Json<Rewound>> {
    Ok(Json(workspace.rewind(Rewind::Undo(&id), request).await?))
}

async fn undo_hunk(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<HunkUndo>,
) -> ApiResult<StatusCode> {
    workspace.files.undo_hunk(request).await?;
    Ok(StatusCode::NO_CONTENT)
}
