//! Turning what the daemon sees into a tree. It tells only what has changed since its last scan,
//! and only files whose stamp has changed are read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::Peekable;

use choir_api::{SkipReason, WsPath};
use choir_daemon_rpc::chunks::fingerprint;
use choir_daemon_rpc::{Found, Rescan, SandboxError, ScanEvent, Scanned, Stamp, Unheld, calls};
use git2::{ObjectType, Oid};

use crate::content::Content;
use crate::database::{self, Snapshot};
use crate::fetch::{Fetcher, Outcome};
use crate::objects::Objects;
use crate::paths::{Edit, edit, entry_at};
use crate::tree::{self, Entry, Listing};
use crate::{HistoryError, Result, StatCache, Tree, git, wait};

const PATH_BYTES_A_FILE: usize = 256;
const MIN_PATH_BYTES: usize = 256 * 1024 * 1024;
/// How often to look again while git is at work, so as not to record half of a commit.
const LOOKS: usize = 4;

/// Parents first, as the daemon sent them. A folder's tree is filled in last.
struct Item {
    depth: usize,
    name: Vec<u8>,
    entry: Option<Entry>,
    /// For a folder: whether what follows is all that is in it, or only what has changed.
    is_whole: bool,
}

struct Unread {
    item: usize,
    mode: u32,
    stamp: Stamp,
}

#[derive(Default)]
struct Scan {
    is_whole: bool,
    items: Vec<Item>,
    unread: Vec<Unread>,
    unread_paths: Vec<WsPath>,
    unread_path_bytes: usize,
    /// By inode: each name, with its place among the items.
    hard_links: HashMap<u64, Vec<(WsPath, usize)>>,
    /// Those that may be databases, and whose files have changed.
    databases: BTreeSet<WsPath>,
    unchanged: Vec<u64>,
    learned: Vec<(Stamp, Content)>,
    /// What is presumed of each folder down to the one being listed. Empty if nothing is.
    presumed: Vec<Listing>,
}

pub fn capture(fetcher: &mut Fetcher, cache: &mut StatCache, rescan: Rescan) -> Result<Oid> {
    let (mut tree, mut met_git) = look(fetcher, cache, rescan)?;
    for _ in 1..LOOKS {
        if !met_git {
            break;
        }
        let last = tree;
        (tree, met_git) = look(fetcher, cache, Rescan::Never)?;
        met_git &= tree != last;
    }
    Ok(tree)
}

/// Also says whether it read a file of a repository.
fn look(fetcher: &mut Fetcher, cache: &mut StatCache, rescan: Rescan) -> Result<(Oid, bool)> {
    // Taken, because after a failure the daemon has forgotten what it told us.
    let last = cache.tree.take();
    let presumed = cache.presumed.take().map(|tree| tree::read(fetcher.objects, tree));
    let mut scan = Scan { presumed: Vec::from_iter(presumed.transpose()?), ..Scan::default() };
    let is_sure =
        scan.listen(fetcher, cache, if last.is_some() { rescan } else { Rescan::Always })?;
    let tree = if is_sure { scan.finish(fetcher, cache, last)? } else { None };
    let Some(tree) = tree else {
        last.ok_or(SandboxError::Protocol("a partial listing where a whole one was asked for"))?;
        return look(fetcher, cache, Rescan::Always);
    };
    fetcher.objects.flush()?;
    cache.learn(
        fetcher.objects.folder(),
        &scan.learned,
        scan.is_whole.then_some(scan.unchanged),
    )?;
    cache.tree = Some(tree).filter(|_| cache.len() <= 2 * fetcher.limits.files);
    Ok((tree, scan.unread_paths.iter().any(git::is_inside)))
}

impl Scan {
    /// False if the daemon found that it must look at everything after all.
    fn listen(
        &mut self,
        fetcher: &mut Fetcher,
        known: &mut StatCache,
        rescan: Rescan,
    ) -> Result<bool> {
        let (limits, mut folders) = (fetcher.limits, vec![WsPath::root()]);
        let request = calls::Scan { rescan, file_bytes: limits.file_bytes };
        let mut replies = wait(fetcher.sandbox.stream(request))?.replies;
        // While the daemon walks.
        known.load(fetcher.objects.folder());
        loop {
            let batch = match wait(replies.next())? {
                ScanEvent::Batch(batch) if batch.is_empty() => {
                    return Err(SandboxError::Protocol("an empty batch").into());
                }
                ScanEvent::Batch(batch) => batch,
                ScanEvent::Done { is_whole, is_sure } => {
                    self.is_whole = is_whole;
                    return Ok(is_sure);
                }
            };
            if self.items.len() + batch.len() > limits.files {
                return Err(HistoryError::TooManyFiles(limits.files));
            } else if self.unread_path_bytes > MIN_PATH_BYTES.max(limits.files * PATH_BYTES_A_FILE)
            {
                return Err(HistoryError::TooManyFiles(self.items.len()));
            }
            for scanned in batch {
                self.note(fetcher.objects, scanned, &mut folders, known)?;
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
        let (depth, item, is_whole) = (
            usize::from(depth),
            self.items.len(),
            matches!(found, Found::Folder { is_whole: true, .. }),
        );
        let malformed = || SandboxError::Protocol("a malformed file listing");
        folders.truncate(depth + 1);
        let folder = folders.get(depth).ok_or_else(malformed)?;
        let path = folder.join(&name);
        if path.is_err() {
            WsPath::root().join(&name).map_err(|_| malformed())?;
        }
        // Even an unchanged log is looked at, since its database may have moved on since the scan.
        self.databases.extend(database::stem(&name).and_then(|stem| folder.join(stem).ok()));
        self.presumed.truncate(depth + 1);
        let presumed = self.presumed.get(depth).and_then(|listing| listing.get(&name[..])).copied();
        let entry = match (found, path) {
            (Found::Gone, _) => None,
            (_, Err(_)) => Some(Entry::Skipped(Unheld::new(SkipReason::TooDeep))),
            (Found::Skipped(unheld), _) => Some(Entry::Skipped(unheld)),
            (Found::Link { target }, _) => {
                Some(Entry::Link { blob: objects.add(ObjectType::Blob, target.into())? })
            }
            (Found::Folder { mode, .. }, Ok(path)) => {
                folders.push(path);
                if let Some(tree) = presumed.and_then(Entry::tree) {
                    self.presumed.push(tree::read(objects, tree)?);
                }
                Some(Entry::Folder { tree: Tree::empty().0, mode })
            }
            (Found::File { mode, stamp, is_marked, is_linked }, Ok(path)) => {
                if is_linked {
                    self.unread_path_bytes += path.as_bytes().len();
                    self.hard_links.entry(stamp.inode).or_default().push((path.clone(), item));
                }
                let mut content = known.get(stamp).filter(|_| !is_marked);
                if let Some(Entry::File { content: presumed, .. }) = presumed {
                    self.learned.push((stamp, *content.insert(presumed)));
                } else if content.is_some() {
                    self.unchanged.push(stamp.inode);
                } else {
                    self.unread_path_bytes += path.as_bytes().len();
                    self.unread.push(Unread { item, mode, stamp });
                    self.unread_paths.push(path);
                }
                content.map(|content| Entry::file(content, mode))
            }
        };
        self.items.push(Item { depth, name: name.into(), entry, is_whole });
        Ok(())
    }

    /// `None` if it tells of changes in a folder that `last` lacks.
    fn finish(
        &mut self,
        fetcher: &mut Fetcher,
        cache: &StatCache,
        last: Option<Oid>,
    ) -> Result<Option<Oid>> {
        let sizes: Vec<u64> = self.unread.iter().map(|file| file.stamp.size).collect();
        let outcomes = fetcher.fetch(&self.unread_paths, &sizes, false)?;
        let mut unfilled = BTreeSet::new();
        for (place, outcome) in outcomes.into_iter().enumerate() {
            let Unread { item, mode, stamp } = self.unread[place];
            if matches!(outcome, Outcome::Database) {
                unfilled.insert(self.unread_paths[place].clone());
            }
            self.items[item].entry = self.entry_for(outcome, mode, Some(stamp));
        }
        self.join_hard_links();
        let start = if self.is_whole { Some(Tree::empty().0) } else { last };
        let mut items = std::mem::take(&mut self.items).into_iter().peekable();
        let Some(tree) = build(fetcher.objects, &mut items, 0, start)? else { return Ok(None) };
        let (mut by_folder, mut edits) = (BTreeMap::<WsPath, Vec<WsPath>>::new(), Vec::new());
        for path in std::mem::take(&mut self.databases).union(&unfilled) {
            by_folder.entry(path.parent().unwrap_or_default()).or_default().push(path.clone());
        }
        for (folder, paths) in by_folder {
            let Some(folder) = entry_at(fetcher.objects, tree, &folder)?.and_then(Entry::tree)
            else {
                continue;
            };
            let listing = tree::read(fetcher.objects, folder)?;
            for path in paths {
                edits.extend(self.read_database(
                    fetcher,
                    cache,
                    &listing,
                    &path,
                    unfilled.contains(&path),
                )?);
            }
        }
        edit(fetcher.objects, tree, &edits).map(Some)
    }

    fn entry_for(&mut self, outcome: Outcome, mode: u32, seen: Option<Stamp>) -> Option<Entry> {
        let skipped = |reason| {
            Entry::Skipped(seen.map_or(Unheld::new(reason), |seen| Unheld::of_file(reason, seen)))
        };
        match outcome {
            Outcome::Gone => None,
            Outcome::Skipped(reason) => Some(skipped(reason)),
            // It holds the place until the database is read.
            Outcome::Database => Some(Entry::file(Content::blob(Tree::empty().0), mode)),
            Outcome::Saved(content, stamp) => {
                self.learned.extend(stamp.map(|stamp| (stamp, content)));
                Some(Entry::file(content, mode))
            }
        }
    }

    /// A group is named for all of its names, so that each of them changes when one comes or goes.
    fn join_hard_links(&mut self) {
        for names in self.hard_links.values_mut().filter(|names| names.len() > 1) {
            names.sort();
            let paths: Vec<&[u8]> = names.iter().map(|(path, _)| path.as_bytes()).collect();
            let group = fingerprint(&paths.join(&0));
            for (_, item) in &*names {
                if let Some(Entry::File { hard_link, .. }) = &mut self.items[*item].entry {
                    *hard_link = group;
                }
            }
        }
    }

    /// `listing` is its folder's.
    fn read_database(
        &mut self,
        fetcher: &mut Fetcher,
        cache: &StatCache,
        listing: &Listing,
        path: &WsPath,
        is_unfilled: bool,
    ) -> Result<Vec<Edit>> {
        let Some(&Entry::File { mode, .. }) = listing.get(path.name()) else {
            return Ok(Vec::new());
        };
        let outcomes = match fetcher.snapshot(path, cache)? {
            Snapshot::Taken(outcomes) => outcomes,
            Snapshot::NoDatabase if is_unfilled => {
                fetcher.fetch(std::slice::from_ref(path), &[], true)?
            }
            Snapshot::NoDatabase => Vec::new(),
            Snapshot::Busy(unheld) => {
                return Ok(vec![(path.clone(), Some(Entry::Skipped(unheld)))]);
            }
        };
        let mut edits = Vec::new();
        for (member, outcome) in database::members(path).into_iter().zip(outcomes) {
            let old = listing.get(member.name()).copied();
            let mut new = self.entry_for(outcome, old.and_then(Entry::mode).unwrap_or(mode), None);
            match (old, &mut new) {
                (
                    Some(Entry::File { hard_link, .. }),
                    Some(Entry::File { hard_link: kept, .. }),
                ) => {
                    *kept = hard_link;
                }
                (None | Some(Entry::File { .. }), _) => {}
                _ => continue,
            }
            edits.push((member, new));
        }
        Ok(edits)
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
