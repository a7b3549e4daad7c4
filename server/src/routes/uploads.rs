//! Uploads that can be resumed, by the tus protocol 1.0 with its creation and termination parts.

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use choir_api::{Paths, Placing, UploadState, limits};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{IdAt, Input, OwnWorkspace, next_chunk, refuse_body};
use crate::http::{API, ApiError, ApiResult, header_text};

type Named = IdAt<String, 3>;

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.control(routes!(begin_upload))
            .observer(routes!(get_upload))
            .control(routes!(append_upload, drop_upload))
            .control(routes!(place_uploads))
    })
}

fn number(headers: &HeaderMap, name: &str) -> ApiResult<u64> {
    let given = header_text(headers, name).and_then(|text| text.parse().ok());
    given.ok_or_else(|| {
        ApiError::bad_request(
            "invalid_request",
            format!("Give a number of bytes in the {name} header."),
        )
    })
}

fn tus(state: &UploadState) -> [(&'static str, String); 3] {
    [
        ("tus-resumable", "1.0.0".into()),
        ("upload-offset", state.offset.to_string()),
        ("upload-length", state.length.to_string()),
    ]
}

/// Takes `Upload-Length`. An upload that is not placed is dropped after a day.
#[utoipa::path(post, path = "/workspaces/{id}/uploads", params(Id), responses((status = CREATED, body = UploadState)))]
async fn begin_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    let length = number(&headers, "Upload-Length")?;
    if length > limits::UPLOAD_BYTES {
        return Err(ApiError::too_large(
            "An upload can be 4 GiB. Link a host folder for larger files.",
        ));
    }
    let state = workspace.begin_upload(length).await?;
    let location = format!("{API}/workspaces/{}/uploads/{}", workspace.info.id, state.id);
    Ok((StatusCode::CREATED, [(header::LOCATION, location)], tus(&state), Json(state)))
}

/// HEAD works too.
#[utoipa::path(get, path = "/workspaces/{id}/uploads/{upload}", params(Id, ("upload" = String, Path)), responses((status = OK, body = UploadState)))]
async fn get_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<impl IntoResponse> {
    let state = workspace.upload_state(id).await?;
    Ok((tus(&state), Json(state)))
}

/// Takes `Upload-Offset`. If it is cut, what had arrived is kept.
#[utoipa::path(patch, path = "/workspaces/{id}/uploads/{upload}", params(Id, ("upload" = String, Path)),
    request_body(content_type = "application/offset+octet-stream"), responses((status = NO_CONTENT))
)]
async fn append_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    headers: HeaderMap,
    mut body: Body,
) -> ApiResult<impl IntoResponse> {
    let receive = async {
        let mut upload = workspace.append_upload(id).await?;
        if number(&headers, "Upload-Offset")? != upload.state.offset {
            let message =
                format!("The upload is at byte {}. Go on from there.", upload.state.offset);
            return Err(ApiError::new(StatusCode::CONFLICT, "wrong_offset", message));
        }
        loop {
            match next_chunk(&mut body).await {
                Ok(Some(chunk)) => upload.push(chunk).await?,
                ended => return ended.and(Ok(upload.finish().await?)),
            }
        }
    };
    match receive.await {
        Ok(state) => Ok((StatusCode::NO_CONTENT, tus(&state))),
        Err(error) => Err(refuse_body(body, error).await),
    }
}

#[utoipa::path(delete, path = "/workspaces/{id}/uploads/{upload}", params(Id, ("upload" = String, Path)), responses((status = NO_CONTENT)))]
async fn drop_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<impl IntoResponse> {
    Ok((StatusCode::NO_CONTENT, tus(&workspace.drop_upload(id).await?)))
}

/// Put finished uploads in the workspace. Without `replace`, it returns the paths that were taken.
#[utoipa::path(post, path = "/workspaces/{id}/place", params(Id), request_body = Placing, responses((status = OK, body = Paths)))]
async fn place_uploads(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(placing): Input<Placing>,
) -> ApiResult<Json<Paths>> {
    Ok(Json(Paths { paths: workspace.place(placing).await? }))
}
