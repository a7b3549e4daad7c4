//! The user's model, for programs in a sandbox. They show a placeholder, and are metered.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use choir_models::{CallBody, Meter, ModelClient, Usage};
use futures::SinkExt;
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper::{Request, StatusCode, header};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use crate::{EgressPolicy, Refusal, Response, only, root_cause, whole};

pub const ROUTE: &str = "/model/v1";
const REQUEST_BYTES: usize = 32 * 1024 * 1024;
/// Of one sandbox's requests at once. Further ones wait.
pub const HELD_BYTES: usize = 4 * REQUEST_BYTES;
/// A suspended program would hold its reservation for ever.
const UNREAD_FOR: std::time::Duration = std::time::Duration::from_secs(120);
const ERROR_BYTES: usize = 16 * 1024;
const FREE_ROUTES: [&str; 2] = ["/models", "/messages/count_tokens"];
const REPLY_HEADERS: [&str; 3] = ["content-type", "retry-after", "x-should-retry"];

pub async fn relay<K: EgressPolicy>(
    policy: &Arc<K>,
    request: Request<Incoming>,
    tasks: &TaskTracker,
) -> Response {
    attempt(policy, request, tasks).await.unwrap_or_else(|refusal| {
        // Both dialects' clients can read this.
        let error = json!({"type": "error", "error": {"type": "permission_error", "message": refusal.message}});
        whole(refusal.status, "application/json", error.to_string())
    })
}

async fn attempt<K: EgressPolicy>(
    policy: &Arc<K>,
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
            .ct_eq(policy.placeholder_key().as_bytes())
            .into()
    }) {
        let message = "This is Choir's gate, which takes only this sandbox's placeholder key. Use the one in the environment.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    let too_large = |_| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "A model request can be 32 MiB. Send less.")
    };
    let most = body.size_hint().upper().unwrap_or(u64::MAX).min(REQUEST_BYTES as u64);
    let _room = policy.room().acquire_many(most as u32).await;
    let body = Limited::new(body, REQUEST_BYTES).collect().await.map_err(too_large)?.to_bytes();
    let (route, request_bytes) = (&head.uri.path()[ROUTE.len()..], body.len());
    let parsed = CallBody::parse(&body);
    let client = policy.model(parsed.as_ref().ok().and_then(CallBody::model).as_deref()).await?;
    let onward = client.relayed(&head.method, route).ok_or_else(|| {
        Refusal::forbidden(
            "The gate passes on only model calls, in the API that is chosen in Settings.",
        )
    })?;
    let (body, priced) = if FREE_ROUTES.contains(&route) {
        (body, None)
    } else {
        let parsed = parsed.map_err(|why| Refusal::new(StatusCode::BAD_REQUEST, why))?;
        let mut call = client.price(route, parsed);
        let held = policy.reserve(&mut call).await?;
        (std::mem::take(&mut call.body).to_bytes().into(), Some((held, call)))
    };
    let passed = ["content-type", "anthropic-version", "anthropic-beta", "openai-beta"];
    let onward = onward.headers(only(&head.headers, &passed)).body(body);

    // On its own task, so that a caller who hangs up is still charged.
    let ((answer, answered), policy) = (oneshot::channel(), policy.clone());
    tasks.spawn(async move {
        let (out, chunks) = futures::channel::mpsc::channel(1);
        let (usage, refusal) = match onward.send().await {
            Ok(reply) if reply.status().is_success() => {
                let mut response = Response::new(StreamBody::new(chunks).boxed_unsync());
                *response.headers_mut() = only(reply.headers(), &REPLY_HEADERS);
                let _ = answer.send(Ok(response));
                (Some(pass_on(reply, out.clone(), request_bytes).await), None)
            }
            Ok(reply) => (None, Some((answer, Ok(failure(&client, reply).await)))),
            Err(error) => {
                let why = format!("The model server could not be reached: {}.", root_cause(&error));
                (None, Some((answer, Err(Refusal::new(StatusCode::BAD_GATEWAY, why)))))
            }
        };
        // Before the reply ends, so that the caller's next request meets the new total.
        if let Some((held, call)) = priced {
            policy.settle(held, &call, usage).await;
        }
        if let Some((answer, refusal)) = refusal {
            let _ = answer.send(refusal);
        }
    });
    answered.await.map_err(Refusal::forbidden)?
}

async fn pass_on(
    mut reply: reqwest::Response,
    mut out: futures::channel::mpsc::Sender<io::Result<Frame<Bytes>>>,
    request_bytes: usize,
) -> Usage {
    let kind = reply.headers().get(header::CONTENT_TYPE);
    let is_stream = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut meter = Meter::default();
    while let Some(chunk) = reply.chunk().await.transpose() {
        chunk.iter().for_each(|chunk| meter.feed(chunk));
        let is_cut = chunk.is_err();
        let sent = out.send(chunk.map(Frame::data).map_err(io::Error::other));
        let has_left = !matches!(tokio::time::timeout(UNREAD_FOR, sent).await, Ok(Ok(())));
        if has_left {
            out.close_channel();
        }
        // Hanging up stops a stream. A whole reply is paid for already, and its count comes last.
        if is_cut || (has_left && is_stream) {
            break;
        }
    }
    meter.finish(request_bytes)
}

async fn failure(client: &ModelClient, mut reply: reqwest::Response) -> Response {
    let mut said = Vec::new();
    while said.len() < ERROR_BYTES
        && let Ok(Some(chunk)) = reply.chunk().await
    {
        said.extend(chunk);
    }
    let said = client.model.scrub(&String::from_utf8_lossy(&said));
    let mut response = whole(reply.status(), "application/json", said);
    response.headers_mut().extend(only(reply.headers(), &REPLY_HEADERS));
    response
}
