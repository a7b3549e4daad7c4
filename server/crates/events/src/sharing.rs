//! The events that other nodes write. NATS brings them at once, and the database in any case.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{Envelope, UserId, WorkspaceId};
use choir_bus::{Bus, Heard, Nats};
use choir_store::Store;
use tokio::sync::mpsc;

use crate::Events;

pub const EVENTS: &str = "events";
pub const FILES: &str = "files";
/// For a user whose events NATS is not bringing.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// For the rest, since the node that wrote one may have been cut off from NATS.
const MAKE_SURE_EVERY: Duration = Duration::from_secs(2);

impl Events {
    /// For a process that serves.
    pub fn shared(store: Store, nats: Option<Nats>) -> Self {
        let (bus, heard) = nats.map(|nats| Bus::start(nats, store.clone())).unzip();
        let events = Self { bus, ..Self::new(store) };
        if let Some(heard) = heard {
            tokio::spawn(events.clone().listen(heard));
        }
        if events.store.is_shared() {
            tokio::spawn(events.clone().watch_cursors());
        }
        events
    }

    pub fn bus(&self) -> Option<&Arc<Bus>> {
        self.bus.as_ref()
    }

    async fn listen(self, mut heard: mpsc::Receiver<Heard>) {
        while let Some(Heard { user, kind, payload }) = heard.recv().await {
            if kind == FILES {
                let _ = self
                    .file_changes
                    .send((user, WorkspaceId(String::from_utf8_lossy(&payload).into())));
            } else if kind == EVENTS {
                self.deliver(
                    &user,
                    serde_json::from_slice::<Envelope>(&payload).ok().map(Arc::new),
                );
            }
        }
    }

    async fn watch_cursors(self) {
        let mut made_sure = Instant::now();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let is_due = made_sure.elapsed() > MAKE_SURE_EVERY;
            made_sure = if is_due { Instant::now() } else { made_sure };
            let users: Vec<UserId> = {
                let mut channels = self.channels.lock();
                channels.retain(|_, channel| channel.sender.receiver_count() > 0);
                let unsure = channels.iter().filter(|(_, channel)| {
                    is_due || !channel.following.as_ref().is_some_and(|line| line.is_live())
                });
                unsure.map(|(user, _)| user.clone()).collect()
            };
            for (user, cursor) in self.store.event_cursors(&users).await.unwrap_or_default() {
                if let Some(channel) =
                    self.channels.lock().get_mut(&user).filter(|channel| channel.newest < cursor)
                {
                    channel.newest = cursor;
                    let _ = channel.sender.send(None);
                }
            }
        }
    }
}
