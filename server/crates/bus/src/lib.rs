//! NATS. It carries only short cuts, so nothing waits for it and nothing is lost with it.

mod connecting;
mod line;
mod operator;
mod work;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use choir_api::UserId;
use choir_store::Store;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::connecting::Connector;
use crate::line::Line;
pub use crate::line::{Following, Heard};
pub use crate::operator::{Account, Credential, Operator};

#[derive(Debug, thiserror::Error)]
#[error("NATS failed: {0}")]
pub struct BusError(String);

pub type Result<T> = std::result::Result<T, BusError>;

fn failed(cause: impl ToString) -> BusError {
    BusError(cause.to_string())
}

#[derive(Clone)]
pub struct Nats {
    /// The servers of one NATS cluster. The first may hold a login.
    pub urls: Vec<url::Url>,
    pub operator: Option<Operator>,
    pub credential_lifetime: Duration,
}

pub struct Bus {
    connector: Connector,
    store: Store,
    lines: Mutex<HashMap<UserId, Line>>,
    heard: mpsc::Sender<Heard>,
}

/// What all of a user's subjects begin with.
pub fn subject_of(user: &UserId) -> String {
    format!("choir.user.{user}")
}

impl Bus {
    /// It connects in the background, for as long as that takes.
    pub fn start(nats: Nats, store: Store) -> (Arc<Self>, mpsc::Receiver<Heard>) {
        let (heard, hearing) = mpsc::channel(line::QUEUED);
        (
            Arc::new(Self {
                connector: Connector::new(nats),
                store,
                lines: Mutex::default(),
                heard,
            }),
            hearing,
        )
    }

    /// Drops it rather than wait.
    pub fn publish(self: &Arc<Self>, user: &UserId, kind: &'static str, payload: Bytes) {
        self.with_line(user, |line| drop(line.outgoing.try_send((kind, payload))));
    }

    /// What other nodes publish for this user is heard for as long as this is held.
    pub fn follow(self: &Arc<Self>, user: &UserId) -> Following {
        self.with_line(user, Line::follow)
    }

    /// In operator mode, ends the user's connections and refuses each credential made so far.
    pub async fn revoke(&self, user: &UserId) -> Result<()> {
        self.connector.save_account(&Account::User(user.clone()), true).await
    }
}

/// Connects once, and says to what.
pub async fn check(nats: Nats) -> Result<String> {
    let client = Connector::new(nats).service().await?;
    let queue = work::stream(&client)
        .await
        .map_err(|BusError(why)| failed(format!("JetStream is off or refused: {why}")));
    queue.map(|_| client.server_info().version)
}
