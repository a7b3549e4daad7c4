//! What the tests start and drive: servers, clients and stand-ins.

mod client;
mod daemon;
mod drive;
mod experiments;
mod fleet;
mod frontend;
mod inventory;
mod model;
mod outside;
mod passkey;
pub mod pi;
mod preview;
mod registry;
mod repository;
mod server;
mod services;
mod socket;
mod tiers;
mod workspace;

use std::time::{Duration, Instant};

pub use client::{Client, Reply};
pub use daemon::{Daemon, JWT_SECRET, daemon_command, frames_in, jwt};
pub use drive::{Drive, drive};
pub use fleet::{Fleet, Nats, Postgres};
pub use frontend::{Frontend, customised};
pub use inventory::{Operation, belongings, filled, operations, with_services};
pub use model::{MODEL_KEY, ModelServer, PICTURE, call, shell};
pub use outside::{GIT_TOKEN, Outside};
pub use passkey::Authenticator;
pub use preview::Preview;
pub use registry::Registry;
pub use repository::{GIT_USER, in_git, repository, settled};
pub use reqwest::Method;
pub use serde_json::{Value, json};
pub use server::{Server, binary, descendants_of, memory_of, text_of};
pub use services::{BOT_TOKEN, Person, code_in};
pub use socket::Socket;
pub use tiers::{Sprites, with_guest};
pub use workspace::{Run, Workspace};

/// Only for giving up. No test measures speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    within(PATIENCE, what, check).await
}

pub async fn within<T>(
    patience: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> Option<T>,
) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(began.elapsed() < patience, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Written past the harness, which hides what a passing test prints.
pub fn skip(what_and_why: &str) {
    let notice = format!("SKIPPED a test of {what_and_why}\n");
    std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
}

pub fn skip_unless_root(what: &str) {
    assert!(!rustix::process::geteuid().is_root(), "root could not make {what}");
    skip(&format!("{what}, which this user cannot make. Run the tests as root."));
}

/// A server with one user and one workspace.
pub async fn workspace() -> (Server, Workspace) {
    let server = Server::start(&[]);
    let workspace = server.user("first").workspace().await;
    (server, workspace)
}

/// The same, with a scripted model as the server's default.
pub async fn agent(api: &str, replies: Value) -> (Server, Workspace, ModelServer) {
    let model = ModelServer::start(replies).await;
    let server = Server::start(&model.settings(api));
    let workspace = server.user("first").workspace().await;
    (server, workspace, model)
}

/// An agent that makes these replies and then ends, and the person whom it asks.
pub async fn supervised(
    mut replies: Vec<Value>,
    settings: &[(&'static str, String)],
) -> (Server, Workspace, ModelServer, Authenticator) {
    replies.push(json!({"text": "Done."}));
    let model = ModelServer::start(json!(replies)).await;
    let server = Server::start(&[&model.settings("openai"), settings].concat());
    let (session, key) = server.admin("first").await;
    (server, session.workspace().await, model, key)
}

/// A workspace with the app of tests/apps on port 3000.
pub async fn previewed_app(settings: &[(&'static str, String)]) -> (Server, Workspace, Preview) {
    let server = Server::start(settings);
    let workspace = server.user("first").workspace().await;
    workspace.start_app("127.0.0.1", 3000).await;
    let preview = workspace.preview(3000).await;
    (server, workspace, preview)
}

/// One field of each item, as text.
pub fn column(items: &Value, field: &str) -> Vec<String> {
    let text = |item: &Value| {
        item.pointer(&format!("/{field}")).and_then(Value::as_str).unwrap_or_default().to_owned()
    };
    items.as_array().unwrap_or_else(|| panic!("not a list: {items}")).iter().map(text).collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
