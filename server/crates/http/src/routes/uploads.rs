//! Uploads that can be resumed, by the tus protocol 1.0 with its creation and termination parts.

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use choir_api::{ErrorCode, Paths, Placing, UploadState, limits};

use crate::access::Api;
use crate::extract::{IdAt, Input, OwnWorkspace, next_chunk, refuse_body};
use crate::handlers::{Gives, routes};
use crate::{API, ApiError, ApiResult, header_text};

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
            ErrorCode::InvalidRequest,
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

async fn begin_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    headers: HeaderMap,
) -> ApiResult<impl Gives<UploadState>> {
    let length = number(&headers, "Upload-Length")?;
    if length > limits::UPLOAD_BYTES {
        return Err(ApiError::too_large(
            "An upload can be 4 GiB. Link a host folder for larger files.",
        ));
    }
    let state = workspace.files.begin_upload(length).await?;
    let location = format!("{API}/workspaces/{}/uploads/{}", workspace.info.id, state.id);
    Ok((StatusCode::CREATED, [(header::LOCATION, location)], tus(&state), Json(state)))
}

async fn get_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<impl Gives<UploadState>> {
    let state = workspace.files.upload_state(id).await?;
    Ok((tus(&state), Json(state)))
}

async fn append_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
    headers: HeaderMap,
    mut body: Body,
) -> ApiResult<impl Gives<()>> {
    let receive = async {
        let mut upload = workspace.files.append_upload(id).await?;
        if number(&headers, "Upload-Offset")? != upload.state.offset {
            let message =
                format!("The upload is at byte {}. Go on from there.", upload.state.offset);
            return Err(ApiError::new(StatusCode::CONFLICT, ErrorCode::WrongOffset, message));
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

async fn drop_upload(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): Named,
) -> ApiResult<impl Gives<()>> {
    Ok((StatusCode::NO_CONTENT, tus(&workspace.files.drop_upload(id).await?)))
}

async fn place_uploads(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(placing): Input<Placing>,
) -> ApiResult<Json<Paths>> {
    Ok(Json(Paths { paths: workspace.files.place(placing).await? }))
}
