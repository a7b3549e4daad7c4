//! What a drive keeps only in memory: locks, clients' own properties, and Finder's side files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use bytes::Bytes;
use choir_api::WsPath;
use dav_server::davpath::DavPath;
use dav_server::fs::DavProp;
use dav_server::ls::DavLockSystem;
use dav_server::memls::MemLs;
use parking_lot::Mutex;

pub const LOCKS: usize = 1000;
pub const EXTRA_BYTES: usize = 16 * 1024 * 1024;
/// What an entry is counted as beyond its content.
const ENTRY_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Extra {
    pub properties: Vec<DavProp>,
    /// Of a side file.
    pub content: Option<(Bytes, SystemTime)>,
}

pub struct Memory {
    pub locks: Box<MemLs>,
    locked: Mutex<HashMap<String, DavPath>>,
    extras: Mutex<BTreeMap<WsPath, Extra>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { locks: MemLs::new(), locked: Mutex::default(), extras: Mutex::default() }
    }
}

/// Finder cannot copy without writing these, and they mean nothing in a workspace.
pub fn is_side_file(path: &WsPath) -> bool {
    path.name().starts_with(b"._") || path.name() == b".DS_Store"
}

impl Memory {
    /// False if there is no room for another.
    pub fn note_lock(&self, uri_path: &str, prefix: &str) -> bool {
        let mut locked = self.locked.lock();
        let has_room = locked.len() < LOCKS || locked.contains_key(uri_path);
        locked.extend(
            crate::path_in(uri_path, prefix)
                .filter(|_| has_room)
                .map(|path| (uri_path.into(), path)),
        );
        has_room
    }

    /// The library never does, and a client that crashed would hold its files for ever.
    /// Returns how many there were.
    pub async fn expire_locks(&self) -> usize {
        let mut tokens = HashSet::new();
        let (locked, now) = (self.locked.lock().clone(), SystemTime::now());
        for (uri_path, path) in &locked {
            let locks = self.locks.discover(path).await;
            for lock in locks.iter().filter(|lock| lock.timeout_at.is_none_or(|end| end < now)) {
                let _ = self.locks.unlock(&lock.path, &lock.token).await;
            }
            tokens.extend(locks.iter().map(|lock| lock.token.clone()));
            // Only when room is short: a lock that is being taken has been noted and is not there yet.
            if locks.is_empty() && locked.len() > LOCKS / 2 {
                self.locked.lock().remove(uri_path);
            }
        }
        tokens.len()
    }

    pub fn extra(&self, path: &WsPath) -> Extra {
        self.extras.lock().get(path).cloned().unwrap_or_default()
    }

    /// When there is no room, all the others are forgotten.
    pub fn change(&self, path: &WsPath, change: impl FnOnce(&mut Extra)) {
        let weight = |extra: &Extra| {
            let properties = extra
                .properties
                .iter()
                .map(|property| property.xml.as_ref().map_or(0, Vec::len) + property.name.len());
            ENTRY_BYTES
                + extra.content.as_ref().map_or(0, |(content, _)| content.len())
                + properties.sum::<usize>()
        };
        let mut extras = self.extras.lock();
        change(extras.entry(path.clone()).or_default());
        if extras.values().map(weight).sum::<usize>() > EXTRA_BYTES {
            extras.retain(|other, extra| other == path && weight(extra) <= EXTRA_BYTES);
        }
    }

    /// With no `to`, they are forgotten.
    pub fn carry(&self, from: &WsPath, to: Option<&WsPath>) {
        let mut extras = self.extras.lock();
        let moved: Vec<_> = extras.extract_if(.., |path, _| path.is_within(from)).collect();
        let new_path = |path: &WsPath| {
            WsPath::parse([to?.as_bytes(), &path.as_bytes()[from.as_bytes().len()..]].concat()).ok()
        };
        extras
            .extend(moved.into_iter().filter_map(|(path, extra)| Some((new_path(&path)?, extra))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> WsPath {
        WsPath::parse(text).unwrap()
    }

    fn keep(memory: &Memory, at: &str, bytes: usize) {
        let content = Some((vec![0; bytes].into(), SystemTime::now()));
        memory.change(&path(at), |extra| extra.content = content);
    }

    fn kept(memory: &Memory) -> Vec<String> {
        memory.extras.lock().keys().map(WsPath::to_string).collect()
    }

    #[test]
    fn side_files_move_and_go_with_their_folder() {
        let memory = Memory::default();
        for file in ["a/._x", "ab/._x"] {
            keep(&memory, file, 1);
        }
        memory.carry(&path("a"), Some(&path("c/d")));
        assert_eq!(kept(&memory), ["ab/._x", "c/d/._x"]);
        memory.carry(&path("c"), None);
        assert_eq!(kept(&memory), ["ab/._x"]);
    }

    #[test]
    fn past_the_limit_only_the_newest_is_kept() {
        let memory = Memory::default();
        for file in ["._a", "._b"] {
            keep(&memory, file, EXTRA_BYTES / 2);
        }
        assert_eq!(kept(&memory), ["._b"]);
        keep(&memory, "._c", EXTRA_BYTES);
        assert_eq!(kept(&memory), [""; 0]);
    }
}
