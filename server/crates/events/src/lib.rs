//! Each user's event log and its fan-out.
//!
//! The database is the record, and the fan-out is only a short cut: a subscriber that finds a
//! gap or falls behind reads the log instead, so it never slows a writer or misses an event.

mod retention;
mod sharing;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use choir_api::{Envelope, Event, Notice, UserId, WorkspaceId};
use choir_bus::{Bus, Following};
use choir_store::{Result, Store, Tx};
use parking_lot::Mutex;
use tokio::sync::broadcast;

pub use self::retention::Retention;

const FAN_OUT_BUFFER: usize = 256;

#[derive(Clone)]
pub struct Events {
    store: Store,
    channels: Arc<Mutex<HashMap<UserId, Channel>>>,
    bus: Option<Arc<Bus>>,
    notices: broadcast::Sender<(UserId, Notice)>,
    file_changes: broadcast::Sender<(UserId, WorkspaceId)>,
}

/// `None` says to look in the log.
type Live = Option<Arc<Envelope>>;

/// One user's subscribers in this process.
struct Channel {
    sender: broadcast::Sender<Live>,
    /// The highest cursor that they have been told of.
    newest: i64,
    following: Option<Following>,
}

/// An event in an open transaction, so that it commits with the change that it announces.
pub struct Announcement<'a> {
    pub tx: Tx,
    earlier: Vec<Envelope>,
    envelope: Envelope,
    user: &'a UserId,
    events: &'a Events,
}

impl Events {
    pub fn new(store: Store) -> Self {
        let (notices, file_changes) =
            (broadcast::Sender::new(FAN_OUT_BUFFER), broadcast::Sender::new(FAN_OUT_BUFFER));
        Self { store, channels: Arc::default(), bus: None, notices, file_changes }
    }

    /// Of every user, from the events that this process writes.
    pub fn notices(&self) -> broadcast::Receiver<(UserId, Notice)> {
        self.notices.subscribe()
    }

    /// Says that files have changed. It is only a hint to look again, so it is not logged.
    pub fn notify_files_changed(&self, user: &UserId, workspace: &WorkspaceId) {
        let _ = self.file_changes.send((user.clone(), workspace.clone()));
        if let Some(bus) = &self.bus {
            bus.publish(user, sharing::FILES, workspace.to_string().into());
        }
    }

    /// Of every user.
    pub fn file_changes(&self) -> broadcast::Receiver<(UserId, WorkspaceId)> {
        self.file_changes.subscribe()
    }

    pub async fn begin<'a>(&'a self, user: &'a UserId, event: Event) -> Result<Announcement<'a>> {
        self.begin_in(self.store.write_for(user).await?, user, event).await
    }

    pub async fn begin_in<'a>(
        &'a self,
        mut tx: Tx,
        user: &'a UserId,
        event: Event,
    ) -> Result<Announcement<'a>> {
        let envelope = tx.append_event(user, event).await?;
        Ok(Announcement { tx, earlier: Vec::new(), envelope, user, events: self })
    }

    pub async fn emit(&self, user: &UserId, event: Event) -> Result<()> {
        self.begin(user, event).await?.commit().await
    }

    /// Whether a desktop or a script is following this user's events in this process.
    pub fn is_followed(&self, user: &UserId) -> bool {
        self.channels.lock().get(user).is_some_and(|channel| channel.sender.receiver_count() > 0)
    }

    pub fn subscriber_count(&self) -> usize {
        self.channels.lock().values().map(|channel| channel.sender.receiver_count()).sum()
    }

    /// Delivers every event after `cursor`, once and in order.
    pub fn subscribe(&self, user: &UserId, cursor: i64) -> Subscription {
        let mut channels = self.channels.lock();
        let new_channel = || Channel {
            sender: broadcast::Sender::new(FAN_OUT_BUFFER),
            newest: 0,
            following: self.bus.as_ref().map(|bus| bus.follow(user)),
        };
        Subscription {
            live: channels.entry(user.clone()).or_insert_with(new_channel).sender.subscribe(),
            store: self.store.clone(),
            user: user.clone(),
            cursor,
            backlog: VecDeque::new(),
            behind: true,
        }
    }

    fn deliver(&self, user: &UserId, live: Live) {
        let mut channels = self.channels.lock();
        let Some(channel) = channels.get_mut(user) else { return };
        channel.newest = channel.newest.max(live.as_ref().map_or(0, |envelope| envelope.cursor));
        if channel.sender.send(live).is_err() {
            channels.remove(user);
        }
    }
}

impl Announcement<'_> {
    pub fn cursor(&self) -> i64 {
        self.envelope.cursor
    }

    /// In the same transaction. The cursor is then this event's.
    pub async fn followed_by(mut self, event: Event) -> Result<Self> {
        let next = self.tx.append_event(self.user, event).await?;
        self.earlier.push(std::mem::replace(&mut self.envelope, next));
        Ok(self)
    }

    pub async fn commit(self) -> Result<()> {
        self.tx.commit().await?;
        for envelope in self.earlier.into_iter().chain([self.envelope]) {
            if let Some(notice) = Notice::of(&envelope.event) {
                let _ = self.events.notices.send((self.user.clone(), notice));
            }
            if let Some(bus) = &self.events.bus {
                bus.publish(self.user, sharing::EVENTS, serde_json::to_vec(&envelope)?.into());
            }
            self.events.deliver(self.user, Some(Arc::new(envelope)));
        }
        Ok(())
    }
}

pub struct Subscription {
    store: Store,
    user: UserId,
    live: broadcast::Receiver<Live>,
    /// Of the last event handed out.
    cursor: i64,
    backlog: VecDeque<Envelope>,
    /// Whether the log may hold events that the fan-out will not bring.
    behind: bool,
}

impl Subscription {
    pub fn cursor(&self) -> i64 {
        self.cursor
    }

    /// Looks in the log again, for events that another process wrote.
    pub fn recheck(&mut self) {
        self.behind = true;
    }

    /// The next event that is already in the log. Safe to cancel.
    pub async fn next_stored(&mut self) -> Result<Option<Arc<Envelope>>> {
        if self.backlog.is_empty() && self.behind {
            let page = self.store.events(&self.user, self.cursor).await?;
            self.behind = page.next.is_some();
            self.backlog = page.items.into();
        }
        let envelope = self.backlog.pop_front();
        Ok(envelope.inspect(|envelope| self.cursor = envelope.cursor).map(Arc::new))
    }

    /// Waits for the next event. Safe to cancel.
    pub async fn next(&mut self) -> Result<Arc<Envelope>> {
        loop {
            if let Some(envelope) = self.next_stored().await? {
                return Ok(envelope);
            }
            match self.live.recv().await {
                Ok(Some(envelope)) if envelope.cursor <= self.cursor => {}
                Ok(Some(envelope)) if envelope.cursor == self.cursor + 1 => {
                    self.cursor = envelope.cursor;
                    return Ok(envelope);
                }
                Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => self.behind = true,
                Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use choir_api::{RunId, User};

    use super::*;

    async fn log_with_a_user(folder: &tempfile::TempDir) -> (Events, UserId) {
        let store = Store::open_sqlite(&folder.path().join("a b?%.db")).await.unwrap();
        let user = User { id: UserId("u".into()), name: "u".into(), admin: false };
        let mut tx = store.write_for_cluster().await.unwrap();
        tx.insert_user(&user).await.unwrap();
        tx.commit().await.unwrap();
        (Events::new(store), user.id)
    }

    fn event() -> Event {
        Event::ModelText { run_id: RunId("r".into()), text: "x".into() }
    }

    #[tokio::test]
    async fn a_subscriber_that_falls_behind_parallel_writers_gets_each_event_once_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let (events, user) = log_with_a_user(&folder).await;
        let mut slow = events.subscribe(&user, 0);
        assert!(slow.next_stored().await.unwrap().is_none());
        let write = || async {
            for _ in 0..FAN_OUT_BUFFER {
                events.emit(&user, event()).await.unwrap();
            }
        };
        let total = 2 * FAN_OUT_BUFFER as i64;
        let read_from = async |mut subscription: Subscription| {
            for cursor in subscription.cursor() + 1..=total {
                assert_eq!(subscription.next().await.unwrap().cursor, cursor);
            }
        };
        tokio::join!(write(), write(), read_from(events.subscribe(&user, 7)));
        read_from(slow).await;
    }

    #[tokio::test]
    async fn an_event_that_is_rolled_back_leaves_no_gap() {
        let folder = tempfile::tempdir().unwrap();
        let (events, user) = log_with_a_user(&folder).await;
        drop(events.begin(&user, event()).await.unwrap());
        assert_eq!(events.begin(&user, event()).await.unwrap().cursor(), 1);
    }
}
