//! Browsing, finding, moving, trashing and zipping files.

use axum::Json;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use choir_api::{
    Folder, Hits, Page, Paths, SortBy, Tags, Transfer, Trashed, TrashedIds, WsPath, limits,
};
use choir_daemon::protocol::Browse;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::ApiResult;
use crate::http::access::Api;
use crate::http::extract::{Input, OwnWorkspace, Query};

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

/// A part of a sorted folder. For a while afterwards, changes to it raise `files` on the event stream.
#[utoipa::path(get, path = "/workspaces/{id}/browse",
    params(Id, ("path" = Option<String>, Query), ("sort" = inline(Option<SortBy>), Query), ("descending" = Option<bool>, Query), ("offset" = Option<usize>, Query), ("limit" = Option<usize>, Query)),
    responses((status = OK, body = Folder))
)]
async fn browse(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Folder>> {
    let browse = Browse {
        path: WsPath::parse(query.bytes("path"))?,
        sort: query.parsed("sort")?.unwrap_or_default(),
        descending: query.parsed("descending")?.unwrap_or(false),
        offset: query.parsed("offset")?.unwrap_or(0),
        limit: query.parsed("limit")?.unwrap_or(limits::PAGE_ITEMS),
    };
    Ok(Json(workspace.browse(browse).await?))
}

/// Find plain text, in any case, in the names or the contents beneath `path`.
#[utoipa::path(get, path = "/workspaces/{id}/search",
    params(Id, ("q" = String, Query), ("path" = Option<String>, Query), ("contents" = Option<bool>, Query)),
    responses((status = OK, body = Hits))
)]
async fn search(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Hits>> {
    let (path, in_contents) =
        (WsPath::parse(query.bytes("path"))?, query.parsed("contents")?.unwrap_or(false));
    Ok(Json(workspace.find(query.text("q").unwrap_or_default(), path, in_contents).await?))
}

/// Where the file that was at `path`, with that ETag, has been moved to. `null` if that is not known.
#[utoipa::path(get, path = "/workspaces/{id}/moved", params(Id, ("path" = String, Query), ("etag" = String, Query)), responses((status = OK, body = Option<WsPath>)))]
async fn find_moved(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Option<WsPath>>> {
    let (from, etag) =
        (WsPath::parse(query.bytes("path"))?, query.text("etag").unwrap_or_default());
    Ok(Json(workspace.find_moved(from, &etag).await?))
}

/// An audio file's tags.
#[utoipa::path(get, path = "/workspaces/{id}/tags", params(Id, ("path" = String, Query)), responses((status = OK, body = Tags)))]
async fn tags(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<Json<Tags>> {
    Ok(Json(workspace.tags(WsPath::parse(query.bytes("path"))?).await?))
}

/// Each `path`, or else the whole workspace.
#[utoipa::path(get, path = "/workspaces/{id}/zip", params(Id, ("path" = Option<Vec<String>>, Query)), responses((status = OK, content_type = "application/zip")))]
async fn zip(OwnWorkspace(workspace): OwnWorkspace, query: Query) -> ApiResult<impl IntoResponse> {
    let mut paths = query.all("path").map(WsPath::parse).collect::<Result<Vec<_>, _>>()?;
    paths.extend(paths.is_empty().then(WsPath::root));
    let name = match &paths[..] {
        [only] if !only.is_root() => only.display_name(),
        _ => workspace.info.name.clone(),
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
        Body::from_stream(workspace.zip(paths).await?),
    ))
}

/// Move or copy into a folder.
#[utoipa::path(post, path = "/workspaces/{id}/transfer", params(Id), request_body = Transfer, responses((status = NO_CONTENT)))]
async fn transfer(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(transfer): Input<Transfer>,
) -> ApiResult<StatusCode> {
    workspace.transfer(transfer).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete without the trash.
#[utoipa::path(post, path = "/workspaces/{id}/delete", params(Id), request_body = Paths, responses((status = NO_CONTENT)))]
async fn delete_many(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(doomed): Input<Paths>,
) -> ApiResult<StatusCode> {
    workspace.delete(doomed.paths).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Newest first.
#[utoipa::path(get, path = "/workspaces/{id}/trash", params(Id), responses((status = OK, body = Page<Trashed>)))]
async fn list_trash(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Page<Trashed>>> {
    Ok(Json(Page::whole(workspace.trashed().await?)))
}

#[utoipa::path(post, path = "/workspaces/{id}/trash", params(Id), request_body = Paths, responses((status = OK, body = TrashedIds)))]
async fn trash(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(doomed): Input<Paths>,
) -> ApiResult<Json<TrashedIds>> {
    Ok(Json(TrashedIds { ids: workspace.trash(doomed.paths).await? }))
}

#[utoipa::path(delete, path = "/workspaces/{id}/trash", params(Id), responses((status = NO_CONTENT)))]
async fn empty_trash(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<StatusCode> {
    workspace.purge(None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Put back where it was, under another name if that one is taken.
#[utoipa::path(post, path = "/workspaces/{id}/trash/restore", params(Id), request_body = TrashedIds, responses((status = NO_CONTENT)))]
async fn untrash(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(chosen): Input<TrashedIds>,
) -> ApiResult<StatusCode> {
    workspace.untrash(chosen.ids).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(post, path = "/workspaces/{id}/trash/delete", params(Id), request_body = TrashedIds, responses((status = NO_CONTENT)))]
async fn purge(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(chosen): Input<TrashedIds>,
) -> ApiResult<StatusCode> {
    workspace.purge(Some(chosen.ids)).await?;
    Ok(StatusCode::NO_CONTENT)
}
