//! Which files a run's commands read and write. It has an inotify instance of its own, so a flood
//! of reads costs history nothing.

use std::collections::{BTreeMap, HashSet};

use choir_daemon_rpc::{BlockingChannel, Fault, TouchQuery, calls};
use choir_types::{Touch, TouchKind, WsPath};
use rustix::fs::inotify::{ReadFlags, WatchFlags};

use super::Root;
use super::scan::CACHE_FOLDERS;
use super::tracker::Tracker;
use super::watches::Watches;

/// More than this in one report are a sweep.
const LISTED_READS: usize = 30;
const LISTED_WRITES: usize = 100;
const MAX_FOLDERS: usize = 20_000;

pub fn serve(
    root: &Root,
    tracker: &Tracker,
    channel: &mut BlockingChannel<calls::WatchTouches>,
) -> Result<(), Fault> {
    let mut watches = Watches::new(
        WatchFlags::ACCESS
            | WatchFlags::CLOSE_NOWRITE
            | WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB,
    )?;
    loop {
        let touches = match channel.recv()? {
            TouchQuery::Begin => {
                let known: HashSet<WsPath> = watches.folders().cloned().collect();
                let new = tracker.folders().into_iter().filter(|folder| !known.contains(folder));
                watch(root, &mut watches, new.take(MAX_FOLDERS.saturating_sub(known.len())));
                report(root, &mut watches);
                Vec::new()
            }
            TouchQuery::Report => report(root, &mut watches),
        };
        channel.send(&touches)?;
    }
}

fn watch(root: &Root, watches: &mut Watches, folders: impl Iterator<Item = WsPath>) {
    for folder in folders.filter(|folder| !folder.names().any(is_folded)) {
        let _ = root.folder(&folder).and_then(|opened| watches.add(&opened, &folder));
    }
}

fn is_folded(name: &[u8]) -> bool {
    name == b".git" || CACHE_FOLDERS.contains(&name)
}

fn report(root: &Root, watches: &mut Watches) -> Vec<Touch> {
    let (mut touched, mut new_folders) = (BTreeMap::new(), Vec::new());
    let is_whole = watches.drain(|folder, name, event| {
        let Ok(path) = folder.join(name) else { return };
        let (is_folder, earlier) = (event.contains(ReadFlags::ISDIR), touched.get(&path).copied());
        let kind = if event.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
            // What came and went was a program's scratch file.
            (earlier != Some(TouchKind::Made)).then_some(TouchKind::Removed)
        } else if is_folder {
            new_folders
                .extend(event.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO).then_some(path));
            return;
        } else if event.intersects(ReadFlags::ACCESS | ReadFlags::CLOSE_NOWRITE) {
            earlier.or(Some(TouchKind::Read))
        } else if earlier == Some(TouchKind::Made)
            || (event.contains(ReadFlags::CREATE) && earlier.is_none())
        {
            Some(TouchKind::Made)
        } else {
            Some(TouchKind::Written)
        };
        match kind {
            Some(kind) => touched.insert(path, kind),
            None => touched.remove(&path),
        };
    });
    watch(root, watches, new_folders.into_iter());

    let (mut reads, writes): (Vec<Touch>, Vec<Touch>) = touched
        .into_iter()
        .map(|(path, kind)| Touch::new(path, kind))
        .partition(|touch| touch.kind == TouchKind::Read);
    if !is_whole || reads.len() > LISTED_READS {
        let holds_all = |folder: &WsPath| {
            is_whole && reads.iter().all(|read| read.encoded_path.is_within(folder))
        };
        let folders = std::iter::successors(
            reads.first().map(|read| read.encoded_path.clone()),
            WsPath::parent,
        );
        reads = vec![Touch::new(
            folders.into_iter().find(holds_all).unwrap_or_default(),
            TouchKind::Swept,
        )];
    }
    reads.into_iter().chain(writes.into_iter().take(LISTED_WRITES)).collect()
}
