//! The user's model, for programs in a sandbox. They show a placeholder, and are metered.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use choir_models::Meter;
use futures::SinkExt;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper::{Request, StatusCode, header};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio_util::task::TaskTracker;

use crate::{Keeper, Refusal, Response, only, root_cause, whole};

pub const ROUTE: &str = "/model/v1";
const REQUEST_BYTES: usize = 32 * 1024 * 1024;
/// Of one sandbox's requests at once. Further ones wait.
pub const HELD_BYTES: usize = 4 * REQUEST_BYTES;
const ERROR_BYTES: usize = 16 * 1024;

pub async fn relay<K: Keeper>(
    keeper: &Arc<K>,
    request: Request<Incoming>,
    tasks: &TaskTracker,
) -> Response {
    attempt(keeper, request, tasks).await.unwrap_or_else(|refusal| {
        // Both dialects' clients can read this.
        let error = json!({"type": "error", "error": {"type": "permission_error", "message": refusal.message}});
        whole(refusal.status, "application/json", error.to_string())
    })
}

async fn attempt<K: Keeper>(
    keeper: &Arc<K>,
    request: Request<Incoming>,
    tasks: &TaskTracker,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let mut shown = ["x-api-key", "authorization"]
        .into_iter()
        .filter_map(|name| head.headers.get(name)?.to_str().ok());
    if !shown.any(|key| {
        key.trim_start_matches("Bearer ")
            .as_bytes()
            .ct_eq(keeper.placeholder_key().as_bytes())
            .into()
    }) {
        let message = "This is Choir's gate, which takes only this sandbox's placeholder key. Use the one in the environment.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    let (client, route) = (keeper.model().await?, &head.uri.path()[ROUTE.len()..]);
    let onward = client.relayed(&head.method, route).ok_or_else(|| {
        Refusal::forbidden(
            "The gate passes on only model calls, in the API that is chosen in Settings.",
        )
    })?;
    let too_large = |_| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "A model request can be 32 MiB. Send less.")
    };
    let most = body.size_hint().upper().unwrap_or(u64::MAX).min(REQUEST_BYTES as u64);
    let _room = keeper.room().acquire_many(most as u32).await;
    let body = Limited::new(body, REQUEST_BYTES).collect().await.map_err(too_large)?.to_bytes();
    let (request_bytes, is_free) =
        (body.len(), ["/models", "/messages/count_tokens"].contains(&route));

    let sent = onward
        .headers(only(
            &head.headers,
            &["content-type", "anthropic-version", "anthropic-beta", "openai-beta"],
        ))
        .body(body)
        .send()
        .await;
    let failed = |error| {
        Refusal::new(
            StatusCode::BAD_GATEWAY,
            format!("The model server could not be reached: {}.", root_cause(&error)),
        )
    };
    let mut reply = sent.map_err(failed)?;
    let (status, headers) = (
        reply.status(),
        only(reply.headers(), &[header::CONTENT_TYPE.as_str(), "retry-after", "x-should-retry"]),
    );
    let mut response = if status.is_success() {
        let (mut out, chunks) = futures::channel::mpsc::channel::<io::Result<Frame<Bytes>>>(1);
        let keeper = keeper.clone();
        tasks.spawn(async move {
            let mut meter = Meter::default();
            while let Some(chunk) = reply.chunk().await.transpose() {
                chunk.iter().for_each(|chunk| meter.feed(chunk));
                let is_cut = chunk.is_err();
                if out.send(chunk.map(Frame::data).map_err(io::Error::other)).await.is_err()
                    || is_cut
                {
                    break;
                }
            }
            // Before the reply ends, so that the caller's next request meets the new total.
            if !is_free {
                keeper.charge(&client, meter.finish(request_bytes)).await;
            }
        });
        Response::new(StreamBody::new(chunks).boxed_unsync())
    } else {
        let mut said = Vec::new();
        while said.len() < ERROR_BYTES
            && let Ok(Some(chunk)) = reply.chunk().await
        {
            said.extend(chunk);
        }
        whole(status, "application/json", client.model.scrub(&String::from_utf8_lossy(&said)))
    };
    response.headers_mut().extend(headers);
    Ok(response)
}
