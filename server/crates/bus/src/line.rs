//! One user's subjects on this node, for as long as anyone here uses them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::{Client, Message, Subscriber};
use bytes::Bytes;
use choir_api::UserId;
use choir_base::{Lease, Leases};
use futures::StreamExt;
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep, timeout};

use crate::connecting::is_connected;
use crate::{Bus, subject_of};

pub const QUEUED: usize = 1024;
const LOOK_EVERY: Duration = Duration::from_millis(500);
const IDLE_AFTER: Duration = Duration::from_secs(60);
/// How long an old connection listens on beside its successor.
const OVERLAP: Duration = Duration::from_secs(1);

pub struct Heard {
    pub user: UserId,
    /// The last part of its subject.
    pub kind: String,
    pub payload: Bytes,
}

/// Keeps a user's line open.
pub struct Following {
    is_live: Arc<AtomicBool>,
    _lease: Lease,
}

type Outgoing = (&'static str, Bytes);

pub struct Line {
    pub outgoing: mpsc::Sender<Outgoing>,
    followers: Leases,
    is_live: Arc<AtomicBool>,
    used: Instant,
}

impl Following {
    /// Whether what is published now will be heard.
    pub fn is_live(&self) -> bool {
        self.is_live.load(Ordering::Relaxed)
    }
}

impl Line {
    pub fn follow(&self) -> Following {
        Following { is_live: self.is_live.clone(), _lease: self.followers.take() }
    }
}

impl Bus {
    pub(crate) fn with_line<T>(self: &Arc<Self>, user: &UserId, act: impl FnOnce(&Line) -> T) -> T {
        let mut lines = self.lines.lock();
        let line = lines.entry(user.clone()).or_insert_with(|| {
            let ((outgoing, queue), is_live) =
                (mpsc::channel(QUEUED), Arc::<AtomicBool>::default());
            tokio::spawn(self.clone().keep(user.clone(), queue, is_live.clone()));
            Line { outgoing, followers: Leases::default(), is_live, used: Instant::now() }
        });
        line.used = Instant::now();
        act(line)
    }

    fn close_if_idle(&self, user: &UserId) -> bool {
        let mut lines = self.lines.lock();
        let is_idle = |line: &Line| line.used.elapsed() > IDLE_AFTER && !line.followers.is_held();
        lines.get(user).is_some_and(is_idle) && lines.remove(user).is_some()
    }

    async fn keep(
        self: Arc<Self>,
        user: UserId,
        mut queue: mpsc::Receiver<Outgoing>,
        is_live: Arc<AtomicBool>,
    ) {
        let mut next = None;
        while !self.close_if_idle(&user) {
            let renewal = self.connector.renewal();
            let opened = if next.is_some() { next.take() } else { self.open(&user).await };
            is_live.store(opened.is_some(), Ordering::Relaxed);
            let Some((client, mut messages)) = opened else {
                while queue.try_recv().is_ok() {}
                sleep(LOOK_EVERY).await;
                continue;
            };
            let renewed = async {
                match renewal {
                    Some(at) => tokio::time::sleep_until(at).await,
                    None => std::future::pending().await,
                }
                self.open(&user).await
            };
            let (mut renewed, mut looks) = (std::pin::pin!(renewed), interval(LOOK_EVERY));
            loop {
                tokio::select! {
                    Some(message) = messages.next() => self.pass_on(&user, message),
                    outgoing = queue.recv() => {
                        let Some((kind, payload)) = outgoing else { return };
                        // One that is too large goes empty, which still says to look in the log.
                        let payload = if payload.len() > client.max_payload() { Bytes::new() } else { payload };
                        let _ = timeout(LOOK_EVERY, client.publish(format!("{}.{kind}", subject_of(&user)), payload)).await;
                    }
                    opened = &mut renewed => break next = opened,
                    _ = looks.tick() => if self.close_if_idle(&user) { return } else if !is_connected(&client) { break },
                }
            }
            let (bus, user) = (self.clone(), user.clone());
            tokio::spawn(timeout(OVERLAP, async move {
                let _open = client;
                while let Some(message) = messages.next().await {
                    bus.pass_on(&user, message);
                }
            }));
        }
    }

    async fn open(&self, user: &UserId) -> Option<(Client, Subscriber)> {
        // While NATS is down this fails at once, and spares the database a query for each user.
        self.connector.service().await.ok()?;
        // Connecting would save the account anew, and so undo its revocation.
        if self.connector.renewal().is_some() && !self.store.is_enabled(user).await.ok()? {
            let _ = self.revoke(user).await;
            sleep(4 * LOOK_EVERY).await;
            return None;
        }
        let client = self
            .connector
            .of_user(user)
            .await
            .inspect_err(|error| tracing::debug!("{error}"))
            .ok()?;
        let messages = client.subscribe(format!("{}.>", subject_of(user))).await.ok()?;
        Some((client, messages))
    }

    fn pass_on(&self, user: &UserId, Message { subject, payload, .. }: Message) {
        let kind = subject.rsplit('.').next().unwrap_or_default().into();
        let _ = self.heard.try_send(Heard { user: user.clone(), kind, payload });
    }
}
