//! Browsing, finding, moving, trashing and zipping files.

use axum::Json;
use axum::body::Body;
use axum::http::{StatusCode, header};
use choir_api::endpoints::Raw;
use choir_api::{Folder, Hits, Page, Paths, Tags, Transfer, Trashed, TrashedIds, WsPath, limits};
use choir_daemon_rpc::Browse;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::ApiResult;
use crate::access::Api;
use crate::extract::{Input, OwnWorkspace, Query};
use crate::handlers::{Gives, routes};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(browse))
            .observer(routes!(search))
            .observer(routes!(find_moved))
            .observer(routes!(tags))
            .observer(routes!(zip))
            .control(routes!(transfer))
            .control(routes!(delete_many))
            .observer(routes!(list_trash))
            .control(routes!(trash, empty_trash))
            .control(routes!(untrash))
            .control(routes!(purge))
    })
}

async fn browse(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Folder>> {
    let browse = Browse {
        path: WsPath::parse(query.bytes("path"))?,
        sort: query.parsed("sort")?.unwrap_or_default(),
        descending: query.parsed("descending")?.unwrap_or(false),
        offset: query.parsed("offset")?.unwrap_or(0),
        limit: query.parsed("limit")?.unwrap_or(limits::PAGE_ITEMS),
    };
    Ok(Json(workspace.files.browse(browse).await?))
}

async fn search(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Hits>> {
    let (path, in_contents) =
        (WsPath::parse(query.bytes("path"))?, query.parsed("contents")?.unwrap_or(false));
    Ok(Json(workspace.files.find(query.text("q").unwrap_or_default(), path, in_contents).await?))
}

async fn find_moved(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Option<WsPath>>> {
    let (from, etag) =
        (WsPath::parse(query.bytes("path"))?, query.text("etag").unwrap_or_default());
    Ok(Json(workspace.files.find_moved(from, &etag).await?))
}

async fn tags(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Tags>> {
    Ok(Json(workspace.files.tags(WsPath::parse(query.bytes("path"))?).await?))
}

async fn zip(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<impl Gives<Raw>> {
    let mut paths = query.all("path").map(WsPath::parse).collect::<Result<Vec<_>, _>>()?;
    paths.extend(paths.is_empty().then(WsPath::root));
    let name = match &paths[..] {
        [only] if !only.is_root() => only.display_name(),
        _ => workspace.name().await?,
    };
    let disposition = format!(
        "attachment; filename*=UTF-8''{}.zip",
        utf8_percent_encode(&name, NON_ALPHANUMERIC)
    );
    Ok((
        [
            (header::CONTENT_TYPE, "application/zip".into()),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        Body::from_stream(workspace.files.zip(paths).await?),
    ))
}

async fn transfer(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(transfer): Input<Transfer>,
) -> ApiResult<StatusCode> {
    workspace.files.transfer(transfer).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn delete_many(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(doomed): Input<Paths>,
) -> ApiResult<StatusCode> {
    workspace.files.delete(doomed.paths).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_trash(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Page<Trashed>>> {
    Ok(Json(Page::whole(workspace.files.trashed().await?)))
}

async fn trash(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(doomed): Input<Paths>,
) -> ApiResult<Json<TrashedIds>> {
    Ok(Json(TrashedIds { ids: workspace.files.trash(doomed.paths).await? }))
}

async fn empty_trash(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<StatusCode> {
    workspace.files.purge(None).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn untrash(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(chosen): Input<TrashedIds>,
) -> ApiResult<StatusCode> {
    workspace.files.untrash(chosen.ids).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn purge(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(chosen): Input<TrashedIds>,
) -> ApiResult<StatusCode> {
    workspace.files.purge(Some(chosen.ids)).await?;
    Ok(StatusCode::NO_CONTENT)
}
