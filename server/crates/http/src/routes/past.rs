//! The workspace as it was, and what history takes up.

use axum::Json;
use axum::http::header;
use choir_api::endpoints::Raw;
use choir_api::{
    CheckpointId, ErrorCode, HistoryUsage, Moment, Outline, Page, RecentChange, WsPath,
};

use super::files::content_type;
use crate::access::Api;
use crate::extract::{IdAt, OwnWorkspace, PastPath, Query};
use crate::handlers::{Gives, routes};
use crate::{ApiError, ApiResult};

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

async fn outline(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    query: Query,
) -> ApiResult<Json<Outline>> {
    let (folder, levels) =
        (WsPath::parse(query.bytes("path"))?, query.parsed("levels")?.unwrap_or(u16::MAX));
    Ok(Json(
        workspace
            .history
            .outline(&moment(id, &query)?, query.text("from").map(CheckpointId), folder, levels)
            .await?,
    ))
}

async fn file_as_it_was(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    PastPath(path): PastPath,
    query: Query,
) -> ApiResult<impl Gives<Raw>> {
    let kind = [(header::CONTENT_TYPE, content_type(&path))];
    let (size, parts) = workspace.history.stream_at(&moment(id, &query)?, path).await?;
    Ok((kind, [(header::CONTENT_LENGTH, size)], axum::body::Body::from_stream(parts)))
}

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
            ErrorCode::InvalidRequest,
            format!("Ask for at most {PREVIEWS_AT_ONCE} previews at once."),
        ));
    }
    Ok(Json(Page::whole(workspace.history.previews(&moment(id, &query)?, wanted).await?)))
}

async fn recent_changes(
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<RecentChange>>> {
    Ok(Json(Page::whole(workspace.history.recent_changes().await?)))
}

async fn history_usage(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<HistoryUsage>> {
    Ok(Json(workspace.history.usage().await?))
}

async fn thin_history(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<HistoryUsage>> {
    workspace.checkpointer.thin().await?;
    Ok(Json(workspace.history.usage().await?))
}
