//! The stash list, which git keeps as the reflog of `refs/stash`.

use super::GitDir;
use super::refs::{Refs, STASH, is_id};
use crate::Result;
use crate::objects::Objects;

pub const LOG: &str = "logs/refs/stash";

#[derive(Clone, PartialEq)]
pub struct Stash {
    pub id: String,
    /// Who, when and why.
    rest: Vec<u8>,
}

/// Oldest first.
pub fn read(objects: &Objects, folder: &GitDir, refs: &Refs) -> Result<Vec<Stash>> {
    let log = folder.bytes(objects, LOG)?.filter(|_| refs.get(STASH).is_some()).unwrap_or_default();
    let stash = |line: &[u8]| {
        let mut fields = line.splitn(3, |byte| *byte == b' ').skip(1);
        let id = str::from_utf8(fields.next()?).ok().filter(|id| is_id(id))?;
        Some(Stash { id: id.into(), rest: fields.next()?.into() })
    };
    Ok(log.split(|byte| *byte == b'\n').filter_map(stash).collect())
}

/// Stashes that only we have stay on top.
pub fn merge([base, ours, theirs]: &[Vec<Stash>; 3]) -> Vec<Stash> {
    let older = theirs.iter().filter(|one| ours.contains(one) || !base.contains(one));
    let newer = ours.iter().filter(|one| !theirs.contains(one) && !base.contains(one));
    older.chain(newer).cloned().collect()
}

pub fn log_of(stashes: &[Stash]) -> Vec<u8> {
    let (mut log, mut last) = (Vec::new(), None);
    for Stash { id, rest } in stashes {
        let before = last.replace(id.clone()).unwrap_or("0".repeat(id.len()));
        log.extend([format!("{before} {id} ").as_bytes(), rest, b"\n"].concat());
    }
    log
}
