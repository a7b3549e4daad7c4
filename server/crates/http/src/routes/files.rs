//! Files. The daemon gives only bytes; every header is set here.

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use choir_api::{Attached, ErrorCode, FileEntry, Move, NewFolder, Page, WsPath, limits};
use choir_daemon_rpc::Precondition;
use choir_workspaces::{Download, Upload};

use super::range::{Wanted, wanted};
use crate::access::Api;
use crate::extract::{FilePath, Input, OwnWorkspace, Query, next_chunk, refuse_body};
use crate::handlers::routes;
use crate::{ApiError, ApiResult, header_text};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_folder))
            .observer(routes!(read_file))
            .control(routes!(write_file, delete_file))
            .control(routes!(attach_file))
            .control(routes!(make_folder))
            .control(routes!(move_file))
    })
}

async fn list_folder(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<FileEntry>>> {
    // In hex, so that it is the same whether or not a client encodes it.
    let after = hex::decode(query.bytes("cursor")).map_err(|_| {
        ApiError::bad_request(
            ErrorCode::InvalidCursor,
            "Pass back a cursor that the server gave you.",
        )
    })?;
    let listing = workspace.files.list(&WsPath::parse(query.bytes("path"))?, &after).await?;
    let next = listing
        .entries
        .last()
        .filter(|_| listing.more)
        .map(|last| hex::encode(last.encoded_path.name()));
    Ok(Json(Page { items: listing.entries, next }))
}

async fn read_file(
    OwnWorkspace(workspace): OwnWorkspace,
    FilePath(path): FilePath,
    query: Query,
    headers: HeaderMap,
) -> ApiResult<Response> {
    if query.parsed("watch")? == Some(true) {
        workspace.files.watch_around(&path).await?;
    }
    let download = Download::open(&*workspace.sandbox().await?, &path).await?;
    let (size, etag) = (download.info.size, format!("\"{}\"", download.info.stamp.etag()));
    let always = [
        (header::ETAG, etag.as_str()),
        (header::ACCEPT_RANGES, "bytes"),
        (header::CACHE_CONTROL, "private, no-cache, no-transform"),
    ];
    let known = header_text(&headers, header::IF_NONE_MATCH).unwrap_or_default();
    if known
        .split(',')
        .map(|tag| tag.trim().trim_start_matches("W/"))
        .any(|tag| tag == "*" || tag == etag)
    {
        return Ok((StatusCode::NOT_MODIFIED, always).into_response());
    }
    let still_current = header_text(&headers, header::IF_RANGE).is_none_or(|tag| tag == etag);
    let range = header_text(&headers, header::RANGE).filter(|_| still_current).unwrap_or_default();
    let (status, part, range) = match wanted(range, size) {
        Wanted::Whole => (StatusCode::OK, None, 0..size),
        Wanted::Part(range) => {
            let part = format!("bytes {}-{}/{size}", range.start, range.end - 1);
            (StatusCode::PARTIAL_CONTENT, Some([(header::CONTENT_RANGE, part)]), range)
        }
        Wanted::Unsatisfiable => {
            let message = format!("The range is past the end of the file, which is {size} bytes.");
            let error =
                ApiError::new(StatusCode::RANGE_NOT_SATISFIABLE, ErrorCode::InvalidRange, message);
            return Ok(
                ([(header::CONTENT_RANGE, format!("bytes */{size}"))], error).into_response()
            );
        }
    };
    let length = (range.end - range.start).to_string();
    let about = [(header::CONTENT_TYPE, content_type(&path)), (header::CONTENT_LENGTH, length)];
    Ok((status, always, about, part, Body::from_stream(download.stream(range).await?))
        .into_response())
}

/// Scripts and styles go out as plain text, so that no page of ours could ever load one.
pub fn content_type(path: &WsPath) -> String {
    let kind = mime_guess::from_path(path.display_name()).first_or_octet_stream();
    match (kind.type_().as_str(), kind.subtype().as_str()) {
        ("text", "html") => "text/html; charset=utf-8".into(),
        ("text", _) => "text/plain; charset=utf-8".into(),
        ("image" | "audio" | "video", _) | (_, "json" | "pdf") => kind.to_string(),
        _ => "application/octet-stream".into(),
    }
}

async fn write_file(
    OwnWorkspace(workspace): OwnWorkspace,
    FilePath(path): FilePath,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<Response> {
    let upload = receive(&workspace, &path, &headers, body).await?;
    let written = workspace.files.save(upload, precondition(&headers)).await?;
    let status = if written.created { StatusCode::CREATED } else { StatusCode::NO_CONTENT };
    Ok((status, [(header::ETAG, format!("\"{}\"", written.stamp.etag()))]).into_response())
}

async fn attach_file(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<(StatusCode, Json<Attached>)> {
    let encoded_path = workspace.files.attachment_path(&query.bytes("name")).await?;
    let upload = receive(&workspace, &encoded_path, &headers, body).await?;
    workspace.files.save(upload, Precondition::Absent).await?;
    Ok((StatusCode::CREATED, Json(Attached { encoded_path })))
}

async fn receive(
    workspace: &std::sync::Arc<choir_workspaces::Workspace>,
    path: &WsPath,
    headers: &HeaderMap,
    mut body: Body,
) -> ApiResult<Upload> {
    let whole = async {
        let too_large =
            || ApiError::too_large("An upload can be 4 GiB. Link a host folder for larger files.");
        let mut room = limits::UPLOAD_BYTES;
        // The header, because the timeout that wraps each body hides its size hint.
        let length =
            header_text(headers, header::CONTENT_LENGTH).and_then(|text| text.parse().ok());
        if length > Some(room) {
            return Err(too_large());
        }
        let mut upload = Upload::open(&*workspace.sandbox().await?, path).await?;
        while let Some(chunk) = next_chunk(&mut body).await? {
            room = room.checked_sub(chunk.len() as u64).ok_or_else(too_large)?;
            upload.push(chunk).await?;
        }
        Ok(upload)
    };
    match whole.await {
        Ok(upload) => Ok(upload),
        Err(error) => Err(refuse_body(body, error).await),
    }
}

fn precondition(headers: &HeaderMap) -> Precondition {
    let tags = headers.get(header::IF_MATCH).map(|tags| String::from_utf8_lossy(tags.as_bytes()));
    match (tags.as_deref(), header_text(headers, header::IF_NONE_MATCH)) {
        (Some("*"), _) => Precondition::Present,
        (Some(tags), _) => Precondition::EtagIn(
            tags.split(',').map(|tag| tag.trim().trim_matches('"').into()).collect(),
        ),
        (None, Some("*")) => Precondition::Absent,
        (None, _) => Precondition::None,
    }
}

async fn delete_file(
    OwnWorkspace(workspace): OwnWorkspace,
    FilePath(path): FilePath,
) -> ApiResult<StatusCode> {
    workspace.files.remove(&path).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn make_folder(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewFolder>,
) -> ApiResult<StatusCode> {
    workspace.files.make_folder(&new.encoded_path).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn move_file(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(change): Input<Move>,
) -> ApiResult<StatusCode> {
    workspace.files.rename(&change.from, &change.to).await?;
    Ok(StatusCode::NO_CONTENT)
}
