//! What handlers take from a request. Each refuses with the API's own kind of error.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use bytes::Bytes;
use choir_api::{ErrorCode, Run, WsPath, limits};
use choir_auth::Grant;
use choir_workspaces::Workspace;
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use super::{ApiError, ApiResult, App};
use crate::unknown_keys::Schema;

const SLOW_BODY: Duration = Duration::from_millis(100);
const DRAIN_FOR: Duration = Duration::from_secs(2);

/// Who is calling. The route's guard has already checked their scope.
pub struct Caller(pub Grant);

/// The caller's workspace named by `/workspaces/{id}`.
pub struct OwnWorkspace(pub Arc<Workspace>);

/// The same, as the database knows it. Any node can answer, even while the workspace's own is down.
pub struct KnownWorkspace(pub choir_api::Workspace);

/// The caller's run named by `/runs/{id}`.
pub struct OwnRun(pub Run);

/// The caller's thread named by `/threads/{id}`.
pub struct OwnThread(pub choir_api::Thread);
/// The same, without reading all its runs.
pub struct OwnThreadId(pub choir_api::ThreadId);
/// The caller's bisection named by `/bisections/{bisection}`.
pub struct OwnBisection(pub choir_api::Bisection);
/// The caller's model, or the server's, named by `/settings/models/{model}`.
pub struct OwnModel(pub choir_api::ModelId);
/// The caller's approval named by `/approvals/{approval}`.
pub struct OwnApproval(pub choir_api::Approval);
/// The caller's channel named by `/channels/{channel}`.
pub struct OwnChannel(pub choir_store::StoredChannel);
/// The caller's passkey named by `/passkeys/{passkey}`.
pub struct OwnPasskey(pub choir_api::PasskeyId);
/// The caller's feed named by `/feeds/{feed}`.
pub struct OwnFeed(pub choir_api::Feed);
/// What `/workspaces/{id}/work-items/{item}` names.
pub struct OwnWorkItem(pub choir_api::WorkItem);
/// What `/workspaces/{id}/frontends/{frontend}` names.
pub struct OwnFrontend(pub Arc<choir_frontends::Frontend>);
/// The `{path}` of `/workspaces/{id}/files/{path}`, as bytes.
pub struct FilePath(pub WsPath);

/// The `{path}` of `/workspaces/{id}/checkpoints/{checkpoint}/files/{path}`.
pub struct PastPath(pub WsPath);

/// The id in the URL at this place, counting from 0.
pub struct IdAt<T, const PLACE: usize>(pub T);

/// The query string. Values are bytes.
pub struct Query(String);

/// A JSON body. An empty one reads as `{}`, and an unknown key is refused.
pub struct Input<T>(pub T);

/// Read from the URL itself, because axum's `Path` fails whole if any part is not UTF-8.
fn segments_from(parts: &Parts, place: usize) -> &str {
    parts.uri.path().splitn(place + 2, '/').nth(place + 1).unwrap_or_default()
}

fn id_at<T: From<String>>(parts: &Parts, place: usize) -> T {
    segments_from(parts, place).split('/').next().unwrap_or_default().to_owned().into()
}

fn grant(parts: &Parts) -> ApiResult<&Grant> {
    parts.extensions.get().ok_or_else(|| ApiError::internal("a public route asked for its caller"))
}

macro_rules! from_parts {
    ($kind:ty, |$parts:ident, $app:pat_param| $read:expr) => {
        impl $crate::handlers::Takes<()> for $kind {}

        impl FromRequestParts<Arc<App>> for $kind {
            type Rejection = ApiError;

            async fn from_request_parts($parts: &mut Parts, $app: &Arc<App>) -> ApiResult<Self> {
                Ok(Self($read))
            }
        }
    };
}

from_parts!(Caller, |parts, _| grant(parts)?.clone());
from_parts!(OwnWorkspace, |parts, app| app
    .workspaces
    .get(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(KnownWorkspace, |parts, app| app
    .workspaces
    .info(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(OwnRun, |parts, app| app.runs.get(&grant(parts)?.user.id, &id_at(parts, 1)).await?);
from_parts!(OwnThread, |parts, app| app
    .runs
    .thread(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(OwnThreadId, |parts, app| app
    .runs
    .require_thread(&grant(parts)?.user.id, id_at(parts, 1))
    .await?);
from_parts!(OwnBisection, |parts, app| app
    .experiments
    .bisection(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(OwnModel, |parts, app| {
    let mut own =
        app.models.settings(&grant(parts)?.user.id).await?.models.into_iter().map(|one| one.id);
    own.find(|id| *id == id_at(parts, 2)).ok_or(choir_models::ModelError::NotFound)?
});
from_parts!(OwnApproval, |parts, app| app
    .approvals
    .get(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(OwnFeed, |parts, app| app.feeds.get(&grant(parts)?.user.id, &id_at(parts, 1)).await?);
from_parts!(OwnChannel, |parts, app| app
    .recoveries
    .channel(&grant(parts)?.user.id, &id_at(parts, 1))
    .await?);
from_parts!(OwnPasskey, |parts, app| {
    let own = app.passkeys.list(&grant(parts)?.user).await?.into_iter().map(|one| one.id);
    own.into_iter().find(|id| *id == id_at(parts, 1)).ok_or(choir_auth::AuthError::NotFound)?
});
from_parts!(OwnWorkItem, |parts, app| {
    let OwnWorkspace(workspace) = OwnWorkspace::from_request_parts(parts, app).await?;
    app.runs.work_item(&workspace, &id_at(parts, 3)).await?
});
from_parts!(OwnFrontend, |parts, app| {
    let OwnWorkspace(workspace) = OwnWorkspace::from_request_parts(parts, app).await?;
    app.frontends.get(workspace, &id_at::<String>(parts, 3)).await?
});
from_parts!(PastPath, |parts, _| WsPath::decode(segments_from(parts, 5))?);
from_parts!(FilePath, |parts, _| WsPath::decode(segments_from(parts, 3))?);
from_parts!(Query, |parts, _| parts.uri.query().unwrap_or_default().replace('+', " "));

impl<T: From<String>, const PLACE: usize> FromRequestParts<Arc<App>> for IdAt<T, PLACE> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<App>) -> ApiResult<Self> {
        Ok(Self(id_at(parts, PLACE)))
    }
}

impl Query {
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        self.all(name).next().unwrap_or_default()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = Vec<u8>> {
        let pairs = self.0.split('&').filter_map(|pair| pair.split_once('='));
        pairs
            .filter(move |pair| pair.0 == name)
            .map(|(_, value)| percent_decode_str(value).collect())
    }

    /// A number, `true`, `false` or a variant's name.
    pub fn parsed<T: DeserializeOwned>(&self, name: &str) -> ApiResult<Option<T>> {
        Ok(self.all_parsed(name)?.into_iter().next())
    }

    /// Likewise, for each time that it is given.
    pub fn all_parsed<T: DeserializeOwned>(&self, name: &str) -> ApiResult<Vec<T>> {
        let parse = |bytes: Vec<u8>| {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            serde_json::from_str(&text).or_else(|_| serde_json::from_value(text.into())).map_err(
                |error| {
                    ApiError::bad_request(
                        ErrorCode::InvalidRequest,
                        format!("`{name}` does not fit: {error}."),
                    )
                },
            )
        };
        self.all(name).filter(|bytes| !bytes.is_empty()).map(parse).collect()
    }

    /// `None` if it is missing or empty.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(name)).into_owned())
            .filter(|text| !text.is_empty())
    }

    pub fn diff(&self) -> ApiResult<choir_api::DiffQuery> {
        Ok(choir_api::DiffQuery {
            within: WsPath::parse(self.bytes("path"))?,
            files: self.all("file").map(WsPath::parse).collect::<Result<_, _>>()?,
            is_brief: self.parsed("brief")? == Some(true),
        })
    }

    pub fn cursor(&self) -> ApiResult<Option<i64>> {
        parse_cursor(&self.bytes("cursor"))
    }
}

pub fn parse_cursor(text: &[u8]) -> ApiResult<Option<i64>> {
    if text.is_empty() {
        return Ok(None);
    }
    let cursor =
        str::from_utf8(text).ok().and_then(|text| text.parse().ok()).filter(|cursor| *cursor >= 0);
    let message = "A cursor is a whole number. Pass back one that the server gave you.";
    cursor.map(Some).ok_or_else(|| ApiError::bad_request(ErrorCode::InvalidCursor, message))
}

impl<T: DeserializeOwned + utoipa::ToSchema + 'static> FromRequest<Arc<App>> for Input<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        let json = checked_body(request, app, Schema::of::<T>()).await?;
        let mut reader = serde_json::Deserializer::from_slice(&json);
        serde_path_to_error::deserialize(&mut reader).map(Self).map_err(unfit)
    }
}

async fn checked_body(request: Request, app: &App, schema: Arc<Schema>) -> ApiResult<Vec<u8>> {
    let (caller, began) = (request.extensions().get::<Grant>().cloned(), Instant::now());
    let json = json_body(request.into_body()).await?;
    // Or a thief could hold a request open until after their session is revoked.
    if let Some(caller) = caller.filter(|_| began.elapsed() > SLOW_BODY)
        && app.store.grant_of(&caller.credential).await?.is_none()
    {
        return Err(super::access::unauthenticated());
    }
    let json = if json.trim_ascii().is_empty() { b"{}".to_vec() } else { json };
    match schema.complaint(&serde_json::from_slice(&json).map_err(malformed)?) {
        Some(complaint) => Err(ApiError::bad_request(ErrorCode::InvalidRequest, complaint)),
        None => Ok(json),
    }
}

fn malformed(why: serde_json::Error) -> ApiError {
    ApiError::bad_request(ErrorCode::InvalidJson, format!("The body is not valid JSON: {why}."))
}

fn unfit(error: serde_path_to_error::Error<serde_json::Error>) -> ApiError {
    if !error.inner().is_data() {
        return malformed(error.into_inner());
    }
    let message = format!("The body does not fit this route: {error}. See /api/v1/openapi.json.");
    ApiError::bad_request(ErrorCode::InvalidRequest, message)
}

/// Less any byte order mark.
pub async fn json_body(mut body: Body) -> ApiResult<Vec<u8>> {
    let mut json = Vec::new();
    while let Some(chunk) = next_chunk(&mut body).await? {
        if json.len() + chunk.len() > limits::JSON_BODY_BYTES {
            let message = "A JSON body can be 1 MiB. Upload large content as a file.";
            return Err(refuse_body(body, ApiError::too_large(message)).await);
        }
        json.extend(chunk);
    }
    Ok(json.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(json))
}

pub async fn next_chunk(body: &mut Body) -> ApiResult<Option<Bytes>> {
    let frame = body.frame().await.transpose().map_err(|_| incomplete_body())?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

pub fn incomplete_body() -> ApiError {
    ApiError::bad_request(
        ErrorCode::IncompleteBody,
        "The request's body stopped arriving, so nothing was changed. Send it again.",
    )
}

/// Reads on for a moment, because a client that is cut off mid-send never sees the error.
pub async fn refuse_body(mut body: Body, error: ApiError) -> ApiError {
    let _ =
        tokio::time::timeout(DRAIN_FOR, async { while let Some(Ok(_)) = body.frame().await {} })
            .await;
    error
}
