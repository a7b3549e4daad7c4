//! A SQLite database and the files beside it are one thing: either without the other is corrupt.

use choir_api::{SkipReason, WsPath};
use choir_daemon_rpc::{SQLITE_MAGIC, Stamp, Unheld, calls};
use git2::Oid;

use crate::content::{Content, Reader};
use crate::fetch::{Fetcher, Outcome};
use crate::objects::Objects;
use crate::paths::entry_at;
use crate::tree::{Aligned, Entry};
use crate::{Result, StatCache, wait};

/// After the database's own name. The last is an index of the log, which SQLite makes again.
pub const ENDINGS: [&[u8]; 4] = [b"", b"-wal", b"-journal", b"-shm"];
/// So many of them hold its data.
pub const DATA_FILES: usize = 3;
const READS: usize = 5;

/// The database's name, if this could be that of a file beside it.
pub fn stem(name: &[u8]) -> Option<&[u8]> {
    ENDINGS[1..]
        .iter()
        .find_map(|ending| name.strip_suffix(*ending))
        .filter(|stem| !stem.is_empty())
}

pub fn is_database(objects: &Objects, entry: Option<Entry>) -> Result<bool> {
    Ok(match entry {
        Some(Entry::File { content, .. }) => Reader::new(objects, content)?
            .bytes(0, SQLITE_MAGIC.len())
            .is_some_and(|start| start == SQLITE_MAGIC),
        // It may be one, and a log must never come back without its database.
        Some(Entry::Skipped(unheld)) => unheld.reason.may_hold_work(),
        _ => false,
    })
}

/// `path`, and the files beside it if it is a database in one of `trees`.
pub fn with_family(objects: &Objects, trees: &[Oid], path: &WsPath) -> Result<Vec<WsPath>> {
    for tree in trees {
        if is_database(objects, entry_at(objects, *tree, path)?)? {
            return Ok(members(path));
        }
    }
    Ok(vec![path.clone()])
}

/// In the order of `ENDINGS`.
pub fn members(path: &WsPath) -> Vec<WsPath> {
    ENDINGS
        .iter()
        .map_while(|ending| WsPath::parse([path.as_bytes(), ending].concat()).ok())
        .collect()
}

/// One side's entries, in the order of `ENDINGS`.
#[derive(Clone, Copy)]
pub struct Family(pub [Option<Entry>; 4]);

impl PartialEq for Family {
    /// Merely opening a database makes an index and an empty log.
    fn eq(&self, other: &Self) -> bool {
        let empty = Content::blob(crate::objects::id_of(git2::ObjectType::Blob, b""));
        let data = |Self([database, log, journal, _]): &Self| {
            let filled = |log: &Option<Entry>| log.filter(|log| log.content() != Some(empty));
            [*database, filled(log), filled(journal)].map(|entry| entry.map(Entry::seen))
        };
        data(self) == data(other)
    }
}

/// Takes out of a folder's listings each database that has files beside it.
pub fn take_families<const N: usize>(
    objects: &Objects,
    aligned: &mut Aligned<N>,
) -> Result<Vec<(Vec<u8>, [Family; N])>> {
    let (stems, mut families): (Vec<Vec<u8>>, _) =
        (aligned.keys().filter_map(|name| Some(stem(name)?.to_vec())).collect(), Vec::new());
    for stem in stems {
        let names = ENDINGS.map(|ending| [&stem, ending].concat());
        let members = names.each_ref().map(|name| aligned.get(name).copied().unwrap_or([None; N]));
        let has_folder = members.as_flattened().iter().flatten().any(|one| one.tree().is_some());
        for database in members[0].into_iter().filter(|_| !has_folder) {
            if is_database(objects, database)? {
                names.iter().for_each(|name| _ = aligned.remove(name));
                let sides = std::array::from_fn(|side| Family(members.map(|member| member[side])));
                families.push((stem, sides));
                break;
            }
        }
    }
    Ok(families)
}

/// A database, its log and its journal as they were at one moment.
pub enum Snapshot {
    NoDatabase,
    Busy(Unheld),
    Taken(Vec<Outcome>),
}

impl Fetcher<'_> {
    pub fn snapshot(&mut self, path: &WsPath, cache: &StatCache) -> Result<Snapshot> {
        let (mut family, mut latest) = (members(path), None::<Stamp>);
        family.truncate(DATA_FILES);
        for _ in 0..READS {
            let (before, mut hold) = wait(self.sandbox.open(calls::HoldDatabase(path.clone())))?;
            let Some(before) = before else {
                return Ok(Snapshot::NoDatabase);
            };
            // The database first: whatever reaches it meanwhile is in the log that is read next.
            let outcomes = match cache.get(before.stamp) {
                Some(known) => std::iter::once(Outcome::Saved(known, Some(before.stamp)))
                    .chain(self.fetch(&family[1..], &[], true)?)
                    .collect(),
                None => self.fetch(&family, &[before.stamp.size], true)?,
            };
            wait(hold.requests.send(&()))?;
            let after = wait(hold.replies.next())?;
            let has_same_log = after.as_ref().is_some_and(|after| {
                !before.log_header.is_empty() && after.log_header == before.log_header
            });
            if has_same_log || after.as_ref() == Some(&before) {
                return Ok(Snapshot::Taken(outcomes));
            }
            latest = after.map(|after| after.stamp);
        }
        let busy = latest.map(|stamp| Unheld::of_file(SkipReason::Busy, stamp));
        Ok(Snapshot::Busy(busy.unwrap_or(Unheld::new(SkipReason::Busy))))
    }
}
