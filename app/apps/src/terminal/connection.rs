//! Keeps a terminal's tab attached to its shell.

use std::time::Duration;

use choir_api::{Page, Terminal as Shell, TerminalCommand, TerminalNotice, TerminalSize};
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures::future::{Either, select};
use futures::{SinkExt, StreamExt};
use gloo_net::websocket::Message;
use gloo_net::websocket::futures::WebSocket;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use xterm_js_rs::Terminal;

use super::Seat;
use crate::apps;
use crate::browser::api::{self, Outcome, problem};
use crate::browser::glue;
use crate::browser::tasks::sleep;

const RETRY_AFTER: Duration = Duration::from_secs(2);
const REPORT_DRAWN_EVERY_BYTES: u64 = 32 * 1024;

#[derive(Clone, PartialEq)]
pub enum State {
    Connecting,
    Live,
    Waiting(String),
}

pub enum Outgoing {
    Keys(Vec<u8>),
    Resized,
    Drawn(u64),
}

pub async fn maintain(
    seat: Seat,
    terminal: &Terminal,
    outgoing: UnboundedSender<Outgoing>,
    mut to_send: UnboundedReceiver<Outgoing>,
    state: RwSignal<State>,
) {
    let window = seat.window;
    loop {
        let attempt = async {
            let id = find_shell(seat, size_of(terminal)).await?;
            seat.set_shell(&id);
            let origin = leptos::prelude::window()
                .location()
                .origin()
                .unwrap_or_default()
                .replacen("http", "ws", 1);
            let route = window.space.route(&format!("/terminals/{id}/socket"));
            let socket = WebSocket::open(&format!("{origin}{}{route}", api::BASE))
                .map_err(api::unreachable)?;
            converse(socket, terminal, &outgoing, &mut to_send, state).await
        };
        match attempt.await {
            Ok(()) => return seat.remove(),
            Err(problem) => state.set(State::Waiting(problem.message)),
        }
        sleep(RETRY_AFTER).await;
        while window.space.is_stopped.get_untracked() {
            sleep(RETRY_AFTER / 10).await;
        }
        // Keys typed blind could reach a different shell.
        while to_send.try_recv().is_ok() {}
    }
}

/// The tab's own shell. A new tab takes up one that another device left running.
async fn find_shell(seat: Seat, size: TerminalSize) -> Outcome<String> {
    let (window, route, own) = (seat.window, seat.window.space.route("/terminals"), seat.shell());
    let mut running =
        api::get::<Page<Shell>>(&route).await?.items.into_iter().map(|shell| shell.id.0);
    let found = match own {
        Some(own) => running.find(|id| *id == own),
        None => running.find(|id| !window.space.shows(&apps::TERMINAL, id)),
    };
    match found {
        Some(id) => Ok(id),
        None => Ok(api::post::<Shell>(&route, &size).await?.id.0),
    }
}

/// Succeeds when the shell exits.
async fn converse(
    mut socket: WebSocket,
    terminal: &Terminal,
    outgoing: &UnboundedSender<Outgoing>,
    to_send: &mut UnboundedReceiver<Outgoing>,
    state: RwSignal<State>,
) -> Outcome<()> {
    let lost = || problem("The connection to the server was lost. Reconnecting…");
    let _ =
        outgoing.unbounded_send(Outgoing::Drawn(0)).and(outgoing.unbounded_send(Outgoing::Resized));
    let (feed, mut received, mut reported) = (glue::feed_terminal(terminal), 0, 0);
    loop {
        match select(to_send.next(), socket.next()).await {
            Either::Left((message, _)) => {
                socket
                    .send(encode(message.ok_or_else(lost)?, terminal))
                    .await
                    .map_err(|_| lost())?;
            }
            Either::Right((Some(Ok(Message::Bytes(bytes))), _)) => {
                if received == 0 {
                    state.set(State::Live);
                }
                received += bytes.len() as u64;
                let mut when_drawn = JsValue::UNDEFINED;
                if received - reported >= REPORT_DRAWN_EVERY_BYTES {
                    reported = received;
                    let outgoing = outgoing.clone();
                    when_drawn = Closure::once_into_js(move || {
                        drop(outgoing.unbounded_send(Outgoing::Drawn(received)))
                    });
                }
                feed.write(&bytes, when_drawn);
            }
            Either::Right((Some(Ok(Message::Text(text))), _)) => {
                match serde_json::from_str(&text) {
                    Ok(TerminalNotice::Exit { .. }) => return Ok(()),
                    Ok(TerminalNotice::Error { .. }) => {
                        return Err(problem("The sandbox stopped. Starting a new shell…"));
                    }
                    Err(_) => {}
                }
            }
            Either::Right(_) => return Err(lost()),
        }
    }
}

fn encode(message: Outgoing, terminal: &Terminal) -> Message {
    let TerminalSize { cols, rows } = size_of(terminal);
    let command = match message {
        Outgoing::Keys(keys) => return Message::Bytes(keys),
        Outgoing::Resized => TerminalCommand::Resize { cols, rows },
        Outgoing::Drawn(bytes) => TerminalCommand::Drawn { bytes },
    };
    Message::Text(serde_json::to_string(&command).unwrap_or_default())
}

fn size_of(terminal: &Terminal) -> TerminalSize {
    TerminalSize { cols: terminal.get_cols() as u16, rows: terminal.get_rows() as u16 }
}
