//! Tells the desktop when a folder that it has lately looked at changes.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use choir_daemon_rpc::{Channel, Fault, calls};
use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

const WATCHED_FOLDERS: usize = 64;
const REPORT_EVERY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Watcher {
    /// Made at first need: a host user has few instances, and all sandboxes share them.
    state: Mutex<Option<(OwnedFd, VecDeque<i32>)>>,
    made: Notify,
}

impl Watcher {
    /// If it cannot, changes still show at the next checkpoint.
    pub fn watch(&self, folder: &Path) {
        let mut state = self.state.lock();
        if state.is_none() {
            *state = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
                .ok()
                .map(|instance| (instance, VecDeque::new()));
            self.made.notify_one();
        }
        let changes = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE_SELF;
        if let Some((instance, watches)) = &mut *state
            && let Ok(watch) = inotify::add_watch(&*instance, folder, changes)
        {
            watches.retain(|other| *other != watch);
            watches.push_front(watch);
            for oldest in watches.drain(watches.len().min(WATCHED_FOLDERS)..) {
                let _ = inotify::remove_watch(&*instance, oldest);
            }
        }
    }

    pub async fn report(&self, channel: &mut Channel<calls::WatchFolders>) -> Result<(), Fault> {
        let mut instance = loop {
            let made = self.state.lock().as_ref().map(|(instance, _)| instance.try_clone());
            match made {
                // It is no pipe, but is read like one.
                Some(instance) => break pipe::Receiver::from_owned_fd_unchecked(instance?)?,
                None => self.made.notified().await,
            }
        };
        let mut events = vec![0; 64 * 1024];
        loop {
            let _ = instance.read(&mut events).await?;
            while instance.try_read(&mut events).is_ok() {}
            channel.send(&()).await?;
            tokio::time::sleep(REPORT_EVERY).await;
        }
    }
}
