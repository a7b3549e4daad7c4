//! The workspace as it was, and what history takes up.

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use choir_api::{CheckpointId, HistoryUsage, Moment, Outline, Page, RecentChange, WsPath};
use utoipa_axum::routes;

use super::files::content_type;
use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, OwnWorkspace, PastPath, Query};
use crate::http::{ApiError, ApiResult};

type Named = IdAt<CheckpointId, 3>;

const PREVIEWS_AT_ONCE: usize = 100;

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(outline))
            .observer(routes!(file_as_it_was))
            .observer(routes!(previews))
            .observer(routes!(recent_changes))
            .observer(routes!(history_usage))
    })
    .control(routes!(thin_history))
}

fn moment(checkpoint_id: CheckpointId, query: &Query) -> ApiResult<Moment> {
    Ok(Moment { checkpoint_id, before: query.parsed("before")?.unwrap_or(false) })
}

/// The names beneath `path`, down to `levels`. With `from`, only those that differ from that checkpoint's.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}/outline",
    params(Id, ("checkpoint" = String, Path), ("path" = Option<String>, Query), ("levels" = Option<u16>, Query), ("from" = Option<String>, Query), ("before" = Option<bool>, Query)),
    responses((status = OK, body = Outline))
)]
async fn outline(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    query: Query,
) -> ApiResult<Json<Outline>> {
    let (folder, levels) =
        (WsPath::parse(query.bytes("path"))?, query.parsed("levels")?.unwrap_or(u16::MAX));
    Ok(Json(
        workspace
            .outline(&moment(id, &query)?, query.text("from").map(CheckpointId), folder, levels)
            .await?,
    ))
}

/// With `before=true`, as it was before this checkpoint's change.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}/files/{*path}",
    params(Id, ("checkpoint" = String, Path), ("path" = String, Path), ("before" = Option<bool>, Query)),
    responses((status = OK, content_type = "application/octet-stream"))
)]
async fn file_as_it_was(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    PastPath(path): PastPath,
    query: Query,
) -> ApiResult<impl IntoResponse> {
    let kind = [(header::CONTENT_TYPE, content_type(&path))];
    let (size, parts) = workspace.stream_at(&moment(id, &query)?, path).await?;
    Ok((kind, [(header::CONTENT_LENGTH, size)], axum::body::Body::from_stream(parts)))
}

/// Two lines of each `path`, from the `line` in the same place among the parameters.
#[utoipa::path(get, path = "/workspaces/{id}/checkpoints/{checkpoint}/previews",
    params(Id, ("checkpoint" = String, Path), ("path" = Option<Vec<String>>, Query), ("line" = Option<Vec<usize>>, Query)),
    responses((status = OK, body = Page<String>))
)]
async fn previews(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    query: Query,
) -> ApiResult<Json<Page<String>>> {
    let lines = query
        .all("line")
        .map(|line| String::from_utf8_lossy(&line).parse().unwrap_or(1))
        .chain(std::iter::repeat(1));
    let wanted = query
        .all("path")
        .zip(lines)
        .map(|(path, line)| Ok((WsPath::parse(path)?, line)))
        .collect::<ApiResult<Vec<_>>>()?;
    if wanted.len() > PREVIEWS_AT_ONCE {
        return Err(ApiError::bad_request(
            "invalid_request",
            format!("Ask for at most {PREVIEWS_AT_ONCE} previews at once."),
        ));
    }
    Ok(Json(Page::whole(workspace.previews(&moment(id, &query)?, wanted).await?)))
}

/// What the last 20 checkpoints changed, newest first.
#[utoipa::path(get, path = "/workspaces/{id}/history/recent", params(Id), responses((status = OK, body = Page<RecentChange>)))]
async fn recent_changes(
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<RecentChange>>> {
    Ok(Json(Page::whole(workspace.recent_changes().await?)))
}

#[utoipa::path(get, path = "/workspaces/{id}/history", params(Id), responses((status = OK, body = HistoryUsage)))]
async fn history_usage(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<HistoryUsage>> {
    Ok(Json(workspace.history_usage().await?))
}

/// Do now what is otherwise done as history grows: pack it, and thin it if it is over its budget.
#[utoipa::path(post, path = "/workspaces/{id}/history/thin", params(Id), responses((status = OK, body = HistoryUsage)))]
async fn thin_history(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<HistoryUsage>> {
    workspace.thin().await?;
    Ok(Json(workspace.history_usage().await?))
}
