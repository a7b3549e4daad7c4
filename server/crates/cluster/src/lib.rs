//! Servers and workers that share a PostgreSQL database, and the link between them.
//!
//! The database says which nodes there are, and which of them holds each workspace. A node is known
//! by its key, so the link needs no certificates: both ends look the other's key up.

mod calls;
mod identity;
mod joining;
mod link;
mod membership;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Host, NodeId};
use choir_bus::Bus;
use choir_store::{Node, Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::watch;

pub use crate::calls::{CALL, Call};
pub use crate::identity::Identity;
pub use crate::joining::{JOIN, Joined, Joining, issue_token, join};
pub use crate::link::{Peer, connect, serve};
pub use crate::membership::Enrolment;

pub type Result<T> = std::result::Result<T, ClusterError>;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("{}", .0.absence())]
    Unreachable(Host),
    #[error("No worker can take a workspace now. An admin can see why with `choir worker list`.")]
    NoRoom,
    /// Holds the cause and the cure.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Cluster {
    pub identity: Arc<Identity>,
    store: Store,
    life: String,
    /// A node that is silent for this long is down.
    patience: Duration,
    /// As of the last beat.
    nodes: watch::Sender<Vec<Node>>,
    /// When this node's beats last began without a break, and its last.
    beats: Mutex<(Instant, Instant)>,
    link: link::Client,
}

/// Returns once this node leads. A server on its own always does.
pub async fn leading(cluster: Option<&Cluster>) {
    while let Some(follower) = cluster.filter(|cluster| !cluster.leads()) {
        let _ = follower.watch().changed().await;
    }
}

impl Cluster {
    pub fn id(&self) -> &NodeId {
        &self.identity.id
    }

    /// `None` once it has been removed, or another process has become this node.
    pub fn me(&self) -> Option<Node> {
        self.node(self.id()).filter(|me| me.life == self.life)
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.nodes.borrow().clone()
    }

    /// Changes at each beat.
    pub fn watch(&self) -> watch::Receiver<Vec<Node>> {
        self.nodes.subscribe()
    }

    pub async fn is_member(&self, id: &NodeId) -> bool {
        self.node(id).is_some() || (self.refresh().await.is_ok() && self.node(id).is_some())
    }

    /// One server does what only one should: sending messages, and polling. Two can overlap for a
    /// moment as one takes over.
    pub fn leads(&self) -> bool {
        let first = self
            .nodes
            .borrow()
            .iter()
            .find(|node| !node.is_worker && self.answers(node))
            .map(|node| node.id.clone());
        first.as_ref() == Some(self.id()) && self.beats.lock().1.elapsed() < self.patience
    }

    /// Those that new workspaces go to: workers, or servers while there is none.
    pub fn takers(&self) -> Vec<Node> {
        let mut takers = Node::takers(self.nodes());
        takers.retain(|node| self.answers(node));
        takers
    }

    /// Finds a node for a workspace that this one will not keep, as of the last refresh.
    pub async fn find_taker(&self, bus: Option<&Arc<Bus>>) -> Result<Host> {
        let takers = self.takers();
        let offered = match bus.filter(|_| takers.iter().any(|node| node.is_worker)) {
            Some(bus) => bus.offer().await.unwrap_or_default(),
            None => None,
        };
        // With no answer through NATS, the one that holds the fewest.
        let taker = takers.iter().min_by_key(|node| {
            (Some(&node.id) != offered.as_ref(), node.id != *self.id(), node.workspaces)
        });
        taker.map(Node::host).ok_or(ClusterError::NoRoom)
    }

    /// Returns once that node has been found to be down, or has been removed.
    pub async fn lost(&self, id: &NodeId) {
        let mut nodes = self.watch();
        // What is known now may be older than what the caller knows.
        while nodes.changed().await.is_ok()
            && self.node(id).is_some_and(|node| node.up || node.silent_for < self.patience)
        {
        }
    }

    fn answers(&self, node: &Node) -> bool {
        node.up && node.silent_for < self.patience
    }

    fn node(&self, id: &NodeId) -> Option<Node> {
        self.nodes.borrow().iter().find(|node| node.id == *id).cloned()
    }

    pub async fn refresh(&self) -> Result<()> {
        self.nodes.send_replace(self.store.nodes().await?);
        Ok(())
    }
}
