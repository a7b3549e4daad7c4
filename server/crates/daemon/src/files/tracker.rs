//! What has changed since the last scan, so that a checkpoint's cost follows the change.
//!
//! Whenever this cannot be sure, it says so and the whole workspace is scanned.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use choir_daemon_rpc::{Channel, Fault, Rescan, calls};
use choir_types::WsPath;
use parking_lot::Mutex;
use rustix::fs::inotify::{ReadFlags, WatchFlags};
use tokio::net::unix::pipe;

use super::Root;
use super::scan::{CACHE_TAG, IGNORE_FILE};
use super::watches::Watches;
use super::writers::mapped_by;
use crate::processes::table;

/// Scanning this few takes no longer than the syncs that follow.
const ALWAYS_WHOLE_ENTRIES: usize = 1000;
const MAX_MARKS: usize = 200_000;
/// Scans that nobody waits for take at most one part in this many of the time.
const REST_FACTOR: u32 = 200;
const QUIET_AFTER: Duration = Duration::from_millis(1500);
const LONGEST_BURST: Duration = Duration::from_secs(30);
/// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs. Others can change with no event.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0x794c_7630,
    0x2fc1_2fc1,
    0xf2f5_2010,
    0xca45_1a4e,
];

/// The paths to look at, as a tree.
#[derive(Default)]
pub struct Marks {
    /// A file is read whatever its stamp says, and a folder is walked whole.
    pub changed: bool,
    pub children: BTreeMap<Vec<u8>, Marks>,
}

impl Marks {
    fn at(&mut self, path: &WsPath) -> &mut Self {
        path.names().fold(self, |marks, name| marks.children.entry(name.into()).or_default())
    }
}

pub struct Tracker(Mutex<State>);

struct State {
    watches: Option<Watches>,
    marks: Marks,
    marks_made: usize,
    /// False from when a folder could not be watched until the next whole scan.
    sees_all: bool,
    is_local: bool,
    /// A write through another name for one of these raises no event here. Each has its inode.
    linked: HashMap<WsPath, u64>,
    /// Nor does a write through memory. These were mapped at the last scan.
    mapped: Vec<WsPath>,
    /// Those that are not watched.
    ignored_folders: HashSet<WsPath>,
    /// The size past which history leaves a file out.
    file_bytes: u64,
    entries: usize,
    whole_scan_due: Instant,
}

impl Tracker {
    pub fn new(root: &Root) -> Self {
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB
            | WatchFlags::CLOSE_WRITE;
        Self(Mutex::new(State {
            watches: Watches::new(events).ok(),
            marks: Marks::default(),
            marks_made: 0,
            sees_all: false,
            is_local: rustix::fs::statfs(root.path())
                .is_ok_and(|found| LOCAL_FILE_SYSTEMS.contains(&(found.f_type as u32))),
            linked: HashMap::new(),
            mapped: Vec::new(),
            ignored_folders: HashSet::new(),
            file_bytes: 0,
            entries: 0,
            whole_scan_due: Instant::now(),
        }))
    }

    /// The root is marked as changed if everything must be scanned.
    pub fn take(&self, root: &Root, rescan: Rescan) -> Marks {
        // First: a mapping that ends after this leaves an event for the drain.
        let mapped: Vec<WsPath> =
            table::all().iter().flat_map(|process| mapped_by(root, process)).collect();
        let mut state = self.0.lock();
        state.drain();
        let (mut marks, is_due) =
            (std::mem::take(&mut state.marks), Instant::now() >= state.whole_scan_due);
        state.marks_made = 0;
        for path in std::mem::replace(&mut state.mapped, mapped.clone()).iter().chain(&mapped) {
            marks.at(path).changed = true;
        }
        marks.changed |= rescan == Rescan::Always
            || (rescan == Rescan::IfDue && is_due)
            || !state.sees_all
            || state.entries < ALWAYS_WHOLE_ENTRIES;
        if marks.changed {
            state.sees_all = state.is_local;
            state.linked.clear();
            state.ignored_folders.clear();
        }
        if rescan == Rescan::Ignored {
            state.ignored_folders.drain().for_each(|path| _ = marks.at(&path));
        }
        for path in state.linked.keys() {
            marks.at(path);
        }
        marks
    }

    /// Before the folder is listed, so that no change falls between the two.
    pub fn watch(&self, folder: &OwnedFd, path: &WsPath) {
        let mut state = self.0.lock();
        state.sees_all &=
            state.watches.as_mut().is_some_and(|watches| watches.add(folder, path).is_ok());
    }

    /// Whether it is news that this file has other names.
    pub fn note_linked(&self, path: &WsPath, inode: u64) -> bool {
        self.0.lock().linked.insert(path.clone(), inode) != Some(inode)
    }

    pub fn note_ignored_folder(&self, path: &WsPath) {
        self.0.lock().ignored_folders.insert(path.clone());
    }

    pub fn set_file_bytes(&self, most: u64) {
        self.0.lock().file_bytes = most;
    }

    pub fn file_bytes(&self) -> u64 {
        self.0.lock().file_bytes
    }

    pub fn is_local(&self) -> bool {
        self.0.lock().is_local
    }

    /// If so, it can change and keep its stamp.
    pub fn is_mapped(&self, path: &WsPath) -> bool {
        self.0.lock().mapped.contains(path)
    }

    pub fn note_whole_scan(&self, entries: usize, took: Duration) {
        let mut state = self.0.lock();
        (state.entries, state.whole_scan_due) = (entries, Instant::now() + took * REST_FACTOR);
    }

    pub fn folders(&self) -> Vec<WsPath> {
        self.0.lock().watches.iter().flat_map(Watches::folders).cloned().collect()
    }

    /// Replies each time that writing falls quiet with something still unscanned.
    pub async fn report_quiet(
        &self,
        channel: &mut Channel<calls::WatchWrites>,
    ) -> Result<(), Fault> {
        let Some(instance) = self.0.lock().watches.as_ref().map(Watches::descriptor) else {
            return Ok(());
        };
        let events = pipe::Receiver::from_owned_fd_unchecked(instance?)?;
        let drain = || {
            self.0.lock().drain();
            Err::<(), _>(io::ErrorKind::WouldBlock.into())
        };
        loop {
            events.readable().await?;
            let began = Instant::now();
            while began.elapsed() < LONGEST_BURST
                && tokio::time::timeout(QUIET_AFTER, events.readable()).await.is_ok()
            {
                let _ = events.try_io(drain);
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            if self.0.lock().marks_made > 0 {
                channel.send(&()).await?;
            }
        }
    }
}

impl State {
    fn drain(&mut self) {
        let Self { watches: Some(watches), marks, marks_made, .. } = self else { return };
        let is_whole = watches.drain(|folder, name, _: ReadFlags| {
            *marks_made += 1;
            if *marks_made > MAX_MARKS || (folder.is_root() && name == IGNORE_FILE.as_bytes()) {
                marks.changed = true;
                return;
            }
            let folder = marks.at(folder);
            folder.changed |= name == CACHE_TAG;
            folder.children.entry(name.into()).or_default().changed = true;
        });
        if !is_whole {
            (marks.changed, *marks_made) = (true, *marks_made + 1);
        }
    }
}
