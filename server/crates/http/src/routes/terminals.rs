//! Terminals, and the sockets that carry their bytes.

use std::time::Duration;

use axum::Json;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::Response;
use choir_api::{
    ErrorCode, Page, Scope, Terminal, TerminalCommand, TerminalId, TerminalNotice, TerminalSize,
    limits,
};
use choir_daemon_rpc::{
    CHUNK_BYTES, Exchange, Replies, Requests, TerminalInput, TerminalOutput, calls,
};
use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use tokio::sync::watch;

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiError, ApiResult, AppState};

const MESSAGE_BYTES: usize = 16 * limits::MIB;
/// The library clears this much for every read, and most reads are one key.
const READ_BUFFER_BYTES: usize = 4096;
const UNDRAWN_BYTES: u64 = 256 * 1024;
/// Proxies close a socket that stays silent.
pub const PING_EVERY: Duration = Duration::from_secs(25);
const ALIVE_EVERY: Duration = Duration::from_secs(1);

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_terminals))
            .control(routes!(open_terminal))
            .control(routes!(close_terminal))
            .observer(routes!(terminal_programs))
            .observer(routes!(terminal_socket))
    })
}

async fn list_terminals(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Page<Terminal>>> {
    Ok(Json(Page::whole(workspace.terminals.list().await?)))
}

async fn open_terminal(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(size): Input<TerminalSize>,
) -> ApiResult<(StatusCode, Json<Terminal>)> {
    Ok((StatusCode::CREATED, Json(workspace.terminals.open(size).await?)))
}

async fn close_terminal(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<TerminalId, 3>,
) -> ApiResult<StatusCode> {
    workspace.terminals.close(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn terminal_programs(
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<TerminalId, 3>,
) -> ApiResult<Json<Page<String>>> {
    Ok(Json(Page::whole(workspace.terminals.programs(id).await?)))
}

pub fn as_websocket(
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<WebSocketUpgrade> {
    upgrade.map_err(|why| {
        let message = format!("{why}. Connect with a WebSocket client.");
        ApiError::bad_request(ErrorCode::NotAWebsocket, message)
    })
}

async fn terminal_socket(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(id): IdAt<TerminalId, 3>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    let Exchange { requests, replies } = workspace.terminals.attach(id).await?;
    let upgrade =
        as_websocket(upgrade)?.max_message_size(MESSAGE_BYTES).read_buffer_size(READ_BUFFER_BYTES);
    Ok(upgrade.on_upgrade(async move |socket: WebSocket| {
        let (mut to_viewer, from_viewer) = socket.split();
        let (report_drawn, drawn) = watch::channel(u64::MAX);
        let (may_type, resumes) = (grant.scope >= Scope::Control, watch::Sender::new(false));
        let last_word = tokio::select! {
            notice = carry_output(replies, &mut to_viewer, drawn, resumes.subscribe()) => notice,
            notice = carry_input(from_viewer, requests, report_drawn, may_type, &resumes) => notice,
            () = app.accounts.lapsed(&grant) => Some(TerminalNotice::Error { message: "You were signed out.".into() }),
        };
        let farewell = async {
            if let Some(text) = last_word.and_then(|notice| serde_json::to_string(&notice).ok()) {
                let _ = to_viewer.send(Message::text(text)).await;
            }
            to_viewer.close().await
        };
        let _ = tokio::time::timeout(PING_EVERY, farewell).await;
    }))
}

async fn carry_output(
    mut replies: Replies<calls::AttachTerminal>,
    viewer: &mut SplitSink<WebSocket, Message>,
    mut drawn: watch::Receiver<u64>,
    mut resumes: watch::Receiver<bool>,
) -> Option<TerminalNotice> {
    let (mut sent, mut is_at_prompt) = (0u64, false);
    let mut ping = tokio::time::interval_at(tokio::time::Instant::now() + PING_EVERY, PING_EVERY);
    let mut alive = tokio::time::interval(ALIVE_EVERY);
    alive.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let next = async {
            let _ = drawn.wait_for(|drawn| sent.saturating_sub(*drawn) < UNDRAWN_BYTES).await;
            replies.wait().await
        };
        let resumed = async { resumes.wait_for(|resumes| *resumes).await.is_ok() };
        let message = tokio::select! {
            // A viewer's `resume` can come after the prompt.
            true = resumed, if is_at_prompt => {
                is_at_prompt = false;
                Message::text(serde_json::to_string(&TerminalNotice::Prompt).ok()?)
            }
            output = next => match output {
                Ok(TerminalOutput::Bytes(bytes)) => {
                    // It may be a program's by now, and ask for a password.
                    (sent, is_at_prompt) = (sent + bytes.len() as u64, false);
                    Message::Binary(bytes)
                }
                Ok(TerminalOutput::Typed(bytes)) => {
                    Message::text(serde_json::to_string(&TerminalNotice::Typed { bytes }).ok()?)
                }
                Ok(TerminalOutput::Prompt) if *resumes.borrow() => {
                    Message::text(serde_json::to_string(&TerminalNotice::Prompt).ok()?)
                }
                Ok(TerminalOutput::Prompt) => {
                    is_at_prompt = true;
                    continue;
                }
                Ok(TerminalOutput::Exit(exit_code)) => return Some(TerminalNotice::Exit { exit_code }),
                Err(error) => return Some(TerminalNotice::Error { message: error.to_string() }),
            },
            _ = alive.tick() => match *resumes.borrow() {
                true => Message::text(serde_json::to_string(&TerminalNotice::Alive).ok()?),
                false => continue,
            },
            _ = ping.tick() => Message::Ping(Default::default()),
        };
        viewer.send(message).await.ok()?;
    }
}

async fn carry_input(
    mut viewer: SplitStream<WebSocket>,
    mut requests: Requests<calls::AttachTerminal>,
    drawn: watch::Sender<u64>,
    may_type: bool,
    resumes: &watch::Sender<bool>,
) -> Option<TerminalNotice> {
    loop {
        // A send fails only when the terminal has gone, and the output side reports that.
        match viewer.next().await?.ok()? {
            Message::Binary(mut keys) if may_type => {
                while !keys.is_empty() {
                    let _ = requests
                        .send(&TerminalInput::Keys(keys.split_to(keys.len().min(CHUNK_BYTES))))
                        .await;
                }
            }
            Message::Text(text) => match serde_json::from_str(&text) {
                Ok(TerminalCommand::Resize { cols, rows }) if may_type => {
                    let _ =
                        requests.send(&TerminalInput::Resize(TerminalSize { cols, rows })).await;
                }
                Ok(TerminalCommand::Resume { typist, offset }) if may_type => {
                    resumes.send_replace(true);
                    let _ = requests.send(&TerminalInput::Resume { typist, offset }).await;
                }
                Ok(TerminalCommand::Ping) => _ = requests.send(&TerminalInput::Ping).await,
                Ok(TerminalCommand::Drawn { bytes }) => drop(drawn.send_replace(bytes)),
                // Passed over, so that newer clients work with this server.
                _ => {}
            },
            Message::Close(_) => return None,
            _ => {}
        }
    }
}
