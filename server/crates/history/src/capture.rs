//! Turning what the daemon sees into a tree. Only files whose stamp has changed are read.

use std::collections::HashMap;

use choir_api::{SkipReason, WsPath, limits};
use choir_daemon::protocol::{Fetched, FileRequest, Found, Request, Scanned, Stamp};
use choir_sandbox::{Replies, Sandbox, SandboxError};
use git2::{ObjectType, Oid};

use crate::objects::Objects;
use crate::tree::{self, Entry, Listing};
use crate::{HistoryError, Result, wait};

const MAX_ENTRIES: usize = 1_000_000;
/// Keeps a request of the longest paths inside one frame.
const FETCH_PATHS: usize = 64;

/// What each file held when it last had this stamp.
#[derive(Default)]
pub struct StatCache(HashMap<WsPath, (Stamp, Oid)>);

/// Parents first, as the daemon sent them. A folder's tree is filled in last.
struct Item {
    depth: usize,
    name: Vec<u8>,
    entry: Option<Entry>,
}

struct Unread {
    item: usize,
    path: WsPath,
    mode: u32,
}

struct Capture<'a> {
    objects: &'a mut Objects,
    items: Vec<Item>,
    unread: Vec<Unread>,
    cache: StatCache,
}

pub fn capture(objects: &mut Objects, sandbox: &Sandbox, cache: &mut StatCache) -> Result<Oid> {
    let mut capture =
        Capture { objects, items: Vec::new(), unread: Vec::new(), cache: StatCache::default() };
    capture.scan(sandbox, cache)?;
    for batch in std::mem::take(&mut capture.unread).chunks(FETCH_PATHS) {
        capture.fetch(sandbox, batch)?;
    }
    let Capture { objects, items, cache: fresh, .. } = capture;
    let tree = build(objects, &mut items.into_iter().peekable(), 0)?;
    objects.flush()?;
    // Only now: the cache must never name an object that is not on disk.
    *cache = fresh;
    Ok(tree)
}

impl Capture<'_> {
    fn scan(&mut self, sandbox: &Sandbox, known: &StatCache) -> Result<()> {
        let mut replies = wait(sandbox.open(Request::Files(FileRequest::Scan)))?.replies;
        let mut folders = vec![WsPath::root()];
        loop {
            let batch: Vec<Scanned> = wait(replies.next())?;
            if batch.is_empty() {
                return Ok(());
            }
            if self.items.len() + batch.len() > MAX_ENTRIES {
                return Err(HistoryError::TooManyFiles(MAX_ENTRIES));
            }
            for scanned in batch {
                self.note(scanned, &mut folders, known)?;
            }
        }
    }

    fn note(
        &mut self,
        scanned: Scanned,
        folders: &mut Vec<WsPath>,
        known: &StatCache,
    ) -> Result<()> {
        let Scanned { depth, name, found } = scanned;
        let depth = usize::from(depth);
        let malformed = || SandboxError::Protocol("a malformed file listing");
        folders.truncate(depth + 1);
        WsPath::root().join(&name).map_err(|_| malformed())?;
        let entry = match (found, folders.get(depth).ok_or_else(malformed)?.join(&name)) {
            (_, Err(_)) => Some(Entry::Skipped(SkipReason::TooDeep)),
            (Found::Skipped(reason), _) => Some(Entry::Skipped(reason)),
            (Found::Link { target }, _) => {
                Some(Entry::Link { blob: self.objects.add(ObjectType::Blob, target.into())? })
            }
            (Found::Folder { mode }, Ok(path)) => {
                folders.push(path);
                Some(Entry::Folder { tree: crate::Tree::empty().0, mode })
            }
            (Found::File { mode, stamp }, Ok(path)) => match known.0.get(&path) {
                Some(&(seen, blob)) if seen == stamp => {
                    self.cache.0.insert(path, (stamp, blob));
                    Some(Entry::File { blob, mode })
                }
                _ => {
                    self.unread.push(Unread { item: self.items.len(), path, mode });
                    None
                }
            },
        };
        self.items.push(Item { depth, name: name.into(), entry });
        Ok(())
    }

    fn fetch(&mut self, sandbox: &Sandbox, batch: &[Unread]) -> Result<()> {
        let paths = batch.iter().map(|unread| unread.path.clone()).collect();
        let mut replies = wait(sandbox.open(Request::Files(FileRequest::Fetch(paths))))?.replies;
        for unread in batch {
            self.items[unread.item].entry = self.receive(&mut replies, unread)?;
        }
        Ok(())
    }

    fn receive(&mut self, replies: &mut Replies, unread: &Unread) -> Result<Option<Entry>> {
        let mut content = Vec::new();
        while content.len() as u64 <= limits::HISTORY_FILE_BYTES {
            match wait(replies.next())? {
                Fetched::Chunk(chunk) => content.extend_from_slice(&chunk),
                Fetched::Gone => return Ok(None),
                Fetched::Skipped(reason) => return Ok(Some(Entry::Skipped(reason))),
                Fetched::Done { stamp } => {
                    let blob = self.objects.add(ObjectType::Blob, content)?;
                    self.cache.0.extend(stamp.map(|stamp| (unread.path.clone(), (stamp, blob))));
                    return Ok(Some(Entry::File { blob, mode: unread.mode }));
                }
            }
        }
        Err(SandboxError::Protocol("a file over the size limit").into())
    }
}

fn build(
    objects: &mut Objects,
    items: &mut std::iter::Peekable<impl Iterator<Item = Item>>,
    depth: usize,
) -> Result<Oid> {
    let mut listing = Listing::new();
    while let Some(Item { name, mut entry, .. }) = items.next_if(|item| item.depth == depth) {
        if let Some(Entry::Folder { tree, .. }) = &mut entry {
            *tree = build(objects, items, depth + 1)?;
        }
        listing.extend(entry.map(|entry| (name, entry)));
    }
    tree::write(objects, &listing)
}
