//! What a node answers on the link: clients' requests that were passed on, and other nodes' own.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{post, put};
use axum::{Extension, Json, Router};
use choir_api::ErrorCode;
use choir_cluster::{CALL, Call, Cluster, JOIN, Joined, Joining, Peer};
use choir_config::data::DataFolder;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::{ApiError, ApiResult, App, forwarding};

/// A call can carry an MCP client's whole request.
const CALL_BYTES: usize = 8 << 20;

#[derive(Clone)]
struct Link {
    app: Arc<App>,
    cluster: Arc<Cluster>,
    for_clients: Router,
    key: Arc<[u8]>,
    database_url: Arc<str>,
}

pub fn router(
    app: &Arc<App>,
    cluster: &Arc<Cluster>,
    data: &DataFolder,
) -> std::io::Result<Router> {
    let link = Link {
        app: app.clone(),
        cluster: cluster.clone(),
        for_clients: crate::router(app.clone()),
        key: std::fs::read(data.key_file())?.into(),
        database_url: data.database_url().unwrap_or_default().into(),
    };
    let for_nodes = Router::new()
        .route(CALL, post(answer))
        .route(JOIN, post(admit))
        .route(choir_workspaces::FOLDERS_ROUTE, put(receive))
        .layer(axum::extract::DefaultBodyLimit::max(CALL_BYTES))
        .with_state(link.clone());
    // Nested, so that a client's request is matched against none of those routes.
    Ok(Router::new().fallback_service(for_nodes).layer(middleware::from_fn_with_state(link, sort)))
}

async fn sort(
    State(link): State<Link>,
    Extension(Peer(peer)): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let is_clients = forwarding::take_in(&mut request);
    let is_joining = !is_clients && request.uri().path() == JOIN;
    if !is_joining && !link.cluster.is_member(&peer).await {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            ErrorCode::NotANode,
            "That key is no node's. Join with `choir worker --token`.",
        ));
    } else if !is_clients {
        return Ok(next.run(request).await);
    }
    let Ok(response) = link.for_clients.oneshot(request).await;
    Ok(response)
}

async fn admit(
    State(link): State<Link>,
    Extension(Peer(peer)): Extension<Peer>,
    body: bytes::Bytes,
) -> ApiResult<Json<Joined>> {
    link.cluster.admit(&peer, read::<Joining>(&body)?).await?;
    Ok(Json(Joined { database_url: link.database_url.to_string() }))
}

async fn receive(
    State(link): State<Link>,
    Extension(Peer(peer)): Extension<Peer>,
    Path((kind, id)): Path<(String, String)>,
    request: Request,
) -> ApiResult<Json<()>> {
    // On its own task, so that it tidies up after a sender that has gone.
    let given_up = tokio_util::sync::CancellationToken::new();
    let _guard = given_up.clone().drop_guard();
    let received = tokio::spawn(async move {
        link.app.workspaces.receive(&peer, &kind, id, request.into_body(), given_up).await
    });
    Ok(Json(received.await.map_err(ApiError::internal)??))
}

async fn answer(
    State(Link { app, key, .. }): State<Link>,
    body: bytes::Bytes,
) -> ApiResult<Json<Value>> {
    Ok(Json(match read(&body)? {
        Call::Key => json!(hex::encode(key)),
        Call::Isolation => json!(app.workspaces.isolation_here().await),
        Call::IsFollowed(user) => json!(app.events.is_followed(&user)),
        Call::Running(user) => json!(app.workspaces.running_here(&user)),
        Call::Recheck => json!(app.accounts.recheck_here()),
        Call::ProvisionAnew(user) => json!(app.workspaces.provision_anew(&user).await),
        Call::HasRoot(id) => json!(app.workspaces.has_root(&id)),
        // These two go on if the caller stops waiting.
        Call::StopAllOf(user) => json!(
            tokio::spawn(async move { app.runs.stop_all_of(&user).await })
                .await
                .map_err(ApiError::internal)??
        ),
        Call::CancelTask(user, task) => json!(
            tokio::spawn(async move { app.tasks.cancel(&user, &task).await })
                .await
                .map_err(ApiError::internal)??
        ),
        Call::Tool { credential, name, arguments } => {
            let grant = app
                .store
                .grant_of(&credential)
                .await?
                .ok_or_else(crate::access::unauthenticated)?;
            json!(crate::mcp::call_passed_on(app, grant, &name, arguments).await)
        }
    }))
}

fn read<T: serde::de::DeserializeOwned>(body: &[u8]) -> ApiResult<T> {
    serde_json::from_slice(body).map_err(|_| {
        ApiError::bad_request(
            ErrorCode::InvalidRequest,
            "Another node could not be understood. Run the same version of Choir on each.",
        )
    })
}
