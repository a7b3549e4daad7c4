//! The person's commands: waited for, or streamed over a socket.

use std::time::Duration;

use axum::Json;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use choir_api::{ErrorCode, ExecReply, ExecRequest, limits};
use choir_daemon_rpc::ExecEvent;
use choir_workspaces::Workspace;
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use tokio::sync::mpsc;

use super::terminals::{PING_EVERY, as_websocket};
use crate::access::Api;
use crate::extract::{Caller, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiError, ApiResult, AppState};

const REQUEST_WITHIN: Duration = Duration::from_secs(30);

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| api.control(routes!(exec))).control(routes!(exec_socket))
}

async fn exec(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ExecRequest>,
) -> ApiResult<Json<ExecReply>> {
    Ok(Json(workspace.exec(&request).await?))
}

async fn exec_socket(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    let upgrade = as_websocket(upgrade)?.max_message_size(limits::JSON_BODY_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        let (mut to_client, mut from_client) = socket.split();
        let lapsed = app.accounts.lapsed(&grant);
        let last = match run(&workspace, &mut from_client, &mut to_client, lapsed).await {
            Ok(reply) => serde_json::json!(reply),
            Err(error) => serde_json::json!({"error": error.detail()}),
        };
        // Closing with input unread would reset the connection, and the client could lose the end.
        let farewell = async {
            let _ = to_client.send(Message::text(last.to_string())).await;
            let _ = to_client.close().await;
            while let Some(Ok(_)) = from_client.next().await {}
        };
        let _ = tokio::time::timeout(Duration::from_millis(limits::EXEC_MAX_TIMEOUT_MS), farewell)
            .await;
    }))
}

async fn run(
    workspace: &Workspace,
    from_client: &mut SplitStream<WebSocket>,
    to_client: &mut SplitSink<WebSocket, Message>,
    lapsed: impl Future<Output = ()>,
) -> ApiResult<ExecReply> {
    let first = tokio::time::timeout(REQUEST_WITHIN, from_client.next()).await;
    let text = first.ok().flatten().and_then(|message| message.ok()?.into_text().ok());
    let request: ExecRequest = serde_json::from_str(&text.unwrap_or_default()).map_err(|why| {
        let message = format!("The first frame must be the command, as JSON: {why}.");
        ApiError::bad_request(ErrorCode::InvalidRequest, message)
    })?;
    let ((typed, mut input), (output, printed)) = (mpsc::channel(1), mpsc::channel(1));
    let carry = async {
        tokio::select! {
            () = carry_input(from_client, typed) => {}
            () = carry_output(printed, to_client) => {}
            () = lapsed => {}
        }
    };
    // Only an empty frame ends it. Input that was cut off must not look whole.
    let input = futures::stream::poll_fn(move |context| input.poll_recv(context))
        .chain(futures::stream::pending())
        .take_while(|bytes| std::future::ready(!bytes.is_empty()));
    Ok(tokio::join!(workspace.exec_streaming(&request, input, output), carry).0?)
}

/// Returns once the client has gone.
async fn carry_input(client: &mut SplitStream<WebSocket>, input: mpsc::Sender<bytes::Bytes>) {
    while let Some(Ok(message)) = client.next().await {
        match message {
            Message::Binary(bytes) => _ = input.send(bytes).await,
            Message::Close(_) => return,
            _ => {}
        }
    }
}

async fn carry_output(
    mut printed: mpsc::Receiver<ExecEvent>,
    client: &mut SplitSink<WebSocket, Message>,
) {
    loop {
        let message = match tokio::time::timeout(PING_EVERY, printed.recv()).await {
            Ok(Some(ExecEvent::Stdout(chunk))) => Message::binary([&[1], &chunk[..]].concat()),
            Ok(Some(ExecEvent::Stderr(chunk))) => Message::binary([&[2], &chunk[..]].concat()),
            Ok(_) => return,
            Err(_) => Message::Ping(Default::default()),
        };
        if client.send(message).await.is_err() {
            return;
        }
    }
}
