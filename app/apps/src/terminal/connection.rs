//! Keeps a terminal's tab attached to its shell.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use choir_api::{ErrorCode, TerminalCommand, TerminalNotice, TerminalSize, endpoints};
use choir_browser::api::{self, Outcome, Problem, problem};
use choir_browser::glue;
use choir_browser::tasks::sleep;
use choir_desktop::apps;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures::future::{Either, select};
use futures::{SinkExt, StreamExt};
use gloo_net::websocket::Message;
use gloo_net::websocket::futures::WebSocket;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use xterm_js_rs::Terminal;

use super::ShellTab;

const RETRY_AFTER: Duration = Duration::from_secs(2);
const DEAD_AFTER_SECONDS: u32 = 5;
const RESENT_AT_ONCE: usize = 1 << 20;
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

/// Keys that the shell is not yet known to have. After a cut they are sent again.
struct Unacknowledged {
    typist: u64,
    /// Of the first of `keys`, among all that were typed.
    offset: u64,
    keys: Vec<u8>,
}

impl Unacknowledged {
    fn acknowledge(&mut self, bytes: u64) {
        let arrived = (bytes.saturating_sub(self.offset) as usize).min(self.keys.len());
        self.offset += self.keys.drain(..arrived).len() as u64;
    }
}

struct Connection<'a> {
    terminal: &'a Terminal,
    tools: &'a glue::TerminalTools,
    outgoing: UnboundedSender<Outgoing>,
    to_send: UnboundedReceiver<Outgoing>,
    state: RwSignal<State>,
    typed: Unacknowledged,
}

pub async fn maintain(
    shell_tab: ShellTab,
    (terminal, tools): (&Terminal, &glue::TerminalTools),
    outgoing: UnboundedSender<Outgoing>,
    to_send: UnboundedReceiver<Outgoing>,
    state: RwSignal<State>,
) {
    let typist = (js_sys::Math::random() * js_sys::Number::MAX_SAFE_INTEGER) as u64;
    let typed = Unacknowledged { typist, offset: 0, keys: Vec::new() };
    let (window, mut last_shell) = (shell_tab.window, None);
    let mut connection = Connection { terminal, tools, outgoing, to_send, state, typed };
    loop {
        let attempt = async {
            let id = find_shell(shell_tab, size_of(terminal)).await?;
            shell_tab.set_shell(&id);
            connection.gather_keys();
            if last_shell.replace(id.clone()).is_some_and(|last| last != id) {
                // They were meant for the one that has ended.
                connection.typed.keys.clear();
            }
            let origin = leptos::prelude::window()
                .location()
                .origin()
                .unwrap_or_default()
                .replacen("http", "ws", 1);
            let route = endpoints::terminal_socket(window.space.id(), &id);
            let socket =
                WebSocket::open(&format!("{origin}{}", route.url())).map_err(api::unreachable)?;
            let silent_seconds = Cell::new(0);
            let talk = pin!(connection.converse(socket, &silent_seconds));
            select(talk, pin!(fall_silent(&silent_seconds))).await.factor_first().0
        };
        let Err(problem) = attempt.await else { return shell_tab.remove() };
        // Most cuts are over at once. A sandbox that has stopped is soon announced.
        let is_blip =
            state.get_untracked() == State::Live && problem.code == ErrorCode::Unreachable;
        state.set(State::Waiting(problem.message));
        sleep(if is_blip { RETRY_AFTER / 5 } else { RETRY_AFTER }).await;
        while window.space.is_stopped.get_untracked() {
            sleep(RETRY_AFTER / 10).await;
        }
    }
}

fn lost() -> Problem {
    let message = "The connection to the server was lost. What you type is sent when it is back.";
    Problem { message: message.into(), ..api::unreachable(()) }
}

/// A link that has died gives no other sign.
async fn fall_silent(seconds: &Cell<u32>) -> Outcome<()> {
    while seconds.replace(seconds.get() + 1) < DEAD_AFTER_SECONDS {
        sleep(Duration::from_secs(1)).await;
    }
    Err(lost())
}

/// The tab's own shell. A new tab takes up one that another device left running.
async fn find_shell(shell_tab: ShellTab, size: TerminalSize) -> Outcome<String> {
    let (window, workspace, own) =
        (shell_tab.window, shell_tab.window.space.id(), shell_tab.shell());
    let mut running = api::call(endpoints::list_terminals(&workspace))
        .await?
        .items
        .into_iter()
        .map(|shell| shell.id.0);
    let found = match own {
        Some(own) => running.find(|id| *id == own),
        None => running.find(|id| !window.space.shows(&apps::TERMINAL, id)),
    };
    match found {
        Some(id) => Ok(id),
        None => Ok(api::submit(endpoints::open_terminal(&workspace), &size).await?.id.0),
    }
}

impl Connection<'_> {
    /// The rest of what waits was about the connection that has gone.
    fn gather_keys(&mut self) {
        while let Ok(message) = self.to_send.try_recv() {
            if let Outgoing::Keys(keys) = message {
                self.typed.keys.extend(keys);
            }
        }
    }

    /// Succeeds when the shell exits.
    async fn converse(&mut self, mut socket: WebSocket, silent_seconds: &Cell<u32>) -> Outcome<()> {
        let Self { terminal, tools, outgoing, to_send, state, typed } = self;
        let resume = TerminalCommand::Resume { typist: typed.typist, offset: typed.offset };
        let opening = [&TerminalCommand::Drawn { bytes: 0 }, &resize(terminal), &resume].map(text);
        for message in opening
            .into_iter()
            .chain(typed.keys.chunks(RESENT_AT_ONCE).map(|keys| Message::Bytes(keys.into())))
        {
            socket.send(message).await.map_err(|_| lost())?;
        }
        let (feed, mut received, mut reported) = (glue::feed_terminal(terminal), 0, 0);
        loop {
            let next = select(to_send.next(), socket.next()).await;
            matches!(next, Either::Right(_)).then(|| silent_seconds.set(0));
            let message = match next {
                Either::Left((message, _)) => match message.ok_or_else(lost)? {
                    Outgoing::Keys(keys) => {
                        typed.keys.extend(&keys);
                        Message::Bytes(keys)
                    }
                    Outgoing::Resized => text(&resize(terminal)),
                    Outgoing::Drawn(bytes) => text(&TerminalCommand::Drawn { bytes }),
                },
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
                    continue;
                }
                Either::Right((Some(Ok(Message::Text(notice))), _)) => {
                    match serde_json::from_str(&notice) {
                        Ok(TerminalNotice::Exit { .. }) => return Ok(()),
                        Ok(TerminalNotice::Error { .. }) => {
                            return Err(problem("The sandbox stopped. Starting a new shell…"));
                        }
                        Ok(TerminalNotice::Alive) if !typed.keys.is_empty() => {
                            text(&TerminalCommand::Ping)
                        }
                        Ok(TerminalNotice::Typed { bytes }) => {
                            typed.acknowledge(bytes);
                            continue;
                        }
                        Ok(TerminalNotice::Prompt) => {
                            tools.note_prompt();
                            continue;
                        }
                        Ok(TerminalNotice::Alive) | Err(_) => continue,
                    }
                }
                Either::Right(_) => return Err(lost()),
            };
            socket.send(message).await.map_err(|_| lost())?;
        }
    }
}

fn text(command: &TerminalCommand) -> Message {
    Message::Text(serde_json::to_string(command).unwrap_or_default())
}

fn resize(terminal: &Terminal) -> TerminalCommand {
    let TerminalSize { cols, rows } = size_of(terminal);
    TerminalCommand::Resize { cols, rows }
}

fn size_of(terminal: &Terminal) -> TerminalSize {
    TerminalSize { cols: terminal.get_cols() as u16, rows: terminal.get_rows() as u16 }
}
