//! Turning what the daemon sees into a tree. It tells only what has changed since its last scan,
//! and only files whose stamp has changed are read.

use std::collections::{HashMap, HashSet};
use std::iter::Peekable;

use choir_api::{SkipReason, WsPath};
use choir_daemon::protocol::{FileRequest, Found, Request, Rescan, Scanned, Stamp};
use choir_sandbox::{Sandbox, SandboxError};
use git2::{ObjectType, Oid};

use crate::fetch::{Content, fetch};
use crate::objects::Objects;
use crate::tree::{self, Entry, Listing};
use crate::{HistoryError, Result, Tree, wait};

const MAX_ENTRIES: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 256 * 1024 * 1024;

/// What the last scan found. It names only objects that are on disk.
#[derive(Default)]
pub struct StatCache {
    tree: Option<Oid>,
    /// By inode, so that renaming a folder costs no reading.
    files: HashMap<u64, (Stamp, Oid)>,
}

impl StatCache {
    /// Makes the next scan read everything.
    pub fn doubt(&mut self) {
        *self = Self::default();
    }

    pub(crate) fn keep_only(&mut self, live: &HashSet<Oid>) {
        self.tree.take_if(|tree| !live.contains(tree));
        self.files.retain(|_, (_, blob)| live.contains(blob));
    }
}

/// Parents first, as the daemon sent them. A folder's tree is filled in last.
struct Item {
    depth: usize,
    name: Vec<u8>,
    entry: Option<Entry>,
    /// For a folder: whether what follows is all that is in it, or only what has changed.
    is_whole: bool,
}

#[derive(Default)]
struct Scan {
    is_whole: bool,
    items: Vec<Item>,
    /// Each with its place among the items, and its mode.
    unread: Vec<(WsPath, usize, u32)>,
    unread_path_bytes: usize,
    stamps: Vec<(Stamp, Oid)>,
}

pub fn capture(
    objects: &mut Objects,
    sandbox: &Sandbox,
    cache: &mut StatCache,
    rescan: Rescan,
) -> Result<Oid> {
    // Taken, because after a failure the daemon has forgotten what it told us.
    let last = cache.tree.take();
    let mut scan = Scan::default();
    let is_sure =
        scan.listen(objects, sandbox, cache, if last.is_some() { rescan } else { Rescan::Always })?;
    let tree = if is_sure { scan.finish(objects, sandbox, last)? } else { None };
    let Some(tree) = tree else {
        last.ok_or(SandboxError::Protocol("a partial listing where a whole one was asked for"))?;
        return capture(objects, sandbox, cache, Rescan::Always);
    };
    objects.flush()?;
    if scan.is_whole {
        cache.files.clear();
    }
    cache.files.extend(scan.stamps.into_iter().map(|known| (known.0.inode, known)));
    cache.tree = Some(tree).filter(|_| cache.files.len() <= 2 * MAX_ENTRIES);
    Ok(tree)
}

impl Scan {
    /// False if the daemon found that it must look at everything after all.
    fn listen(
        &mut self,
        objects: &mut Objects,
        sandbox: &Sandbox,
        known: &StatCache,
        rescan: Rescan,
    ) -> Result<bool> {
        let mut replies = wait(sandbox.open(Request::Files(FileRequest::Scan(rescan))))?.replies;
        let mut folders = vec![WsPath::root()];
        self.is_whole = wait(replies.next())?;
        loop {
            let batch: Vec<Scanned> = wait(replies.next())?;
            if batch.is_empty() {
                return wait(replies.next());
            }
            if self.items.len() + batch.len() > MAX_ENTRIES {
                return Err(HistoryError::TooManyFiles(MAX_ENTRIES));
            }
            for scanned in batch {
                self.note(objects, scanned, &mut folders, known)?;
            }
        }
    }

    fn note(
        &mut self,
        objects: &mut Objects,
        Scanned { depth, name, found }: Scanned,
        folders: &mut Vec<WsPath>,
        known: &StatCache,
    ) -> Result<()> {
        let (depth, is_whole) =
            (usize::from(depth), matches!(found, Found::Folder { is_whole: true, .. }));
        let malformed = || SandboxError::Protocol("a malformed file listing");
        folders.truncate(depth + 1);
        WsPath::root().join(&name).map_err(|_| malformed())?;
        let entry = match (found, folders.get(depth).ok_or_else(malformed)?.join(&name)) {
            (Found::Gone, _) => None,
            (_, Err(_)) => Some(Entry::Skipped(SkipReason::TooDeep)),
            (Found::Skipped(reason), _) => Some(Entry::Skipped(reason)),
            (Found::Link { target }, _) => {
                Some(Entry::Link { blob: objects.add(ObjectType::Blob, target.into())? })
            }
            (Found::Folder { mode, .. }, Ok(path)) => {
                folders.push(path);
                Some(Entry::Folder { tree: Tree::empty().0, mode })
            }
            (Found::File { mode, stamp }, Ok(path)) => match stamp
                .and_then(|stamp| known.files.get(&stamp.inode).filter(|(seen, _)| *seen == stamp))
            {
                Some(&(stamp, blob)) => {
                    self.stamps.push((stamp, blob));
                    Some(Entry::File { blob, mode })
                }
                None => {
                    self.unread_path_bytes += path.as_bytes().len();
                    if self.unread_path_bytes > MAX_PATH_BYTES {
                        return Err(HistoryError::TooManyFiles(self.items.len()));
                    }
                    self.unread.push((path, self.items.len(), mode));
                    None
                }
            },
        };
        self.items.push(Item { depth, name: name.into(), entry, is_whole });
        Ok(())
    }

    /// `None` if it tells of changes in a folder that `last` lacks.
    fn finish(
        &mut self,
        objects: &mut Objects,
        sandbox: &Sandbox,
        last: Option<Oid>,
    ) -> Result<Option<Oid>> {
        let paths: Vec<WsPath> = self.unread.iter().map(|(path, ..)| path.clone()).collect();
        fetch(sandbox, &paths, |place, content| {
            let (_, item, mode) = self.unread[place];
            self.items[item].entry = match content {
                Content::Gone => None,
                Content::Skipped(reason) => Some(Entry::Skipped(reason)),
                Content::Bytes(bytes, stamp) => {
                    let blob = objects.add(ObjectType::Blob, bytes)?;
                    self.stamps.extend(stamp.map(|stamp| (stamp, blob)));
                    Some(Entry::File { blob, mode })
                }
            };
            Ok(())
        })?;
        let start = if self.is_whole { Some(Tree::empty().0) } else { last };
        build(objects, &mut std::mem::take(&mut self.items).into_iter().peekable(), 0, start)
    }
}

fn build(
    objects: &mut Objects,
    items: &mut Peekable<impl Iterator<Item = Item>>,
    depth: usize,
    start: Option<Oid>,
) -> Result<Option<Oid>> {
    let Some(start) = start.filter(|_| items.peek().is_some_and(|item| item.depth == depth)) else {
        return Ok(start);
    };
    let mut listing: Listing = tree::read(objects, start)?;
    while let Some(Item { name, mut entry, is_whole, .. }) =
        items.next_if(|item| item.depth == depth)
    {
        let old = listing.remove(&name);
        if let Some(Entry::Folder { tree, .. }) = &mut entry {
            let Some(built) = build(
                objects,
                items,
                depth + 1,
                if is_whole { Some(*tree) } else { old.and_then(Entry::tree) },
            )?
            else {
                return Ok(None);
            };
            *tree = built;
        }
        listing.extend(entry.map(|entry| (name, entry)));
    }
    tree::write(objects, &listing).map(Some)
}
