//! Watching by size and time what history does not hold, so that a change to it can be told.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering};

use choir_daemon_rpc::Unheld;
use choir_daemon_rpc::chunks::fingerprint;
use choir_types::SkipReason;
use rustix::fs::{self, AtFlags, FileType, StatxFlags};
use rustix::io::Errno;

use super::root::{kind, look, names_in, open_child_folder, stamp};
use super::scan::{CACHE_FOLDERS, CACHE_TAG};

/// In one ignored folder. It may have been ignored because it is too large to walk.
const WATCHED_ENTRIES: usize = 100_000;
const WATCHED_DEPTH: usize = 100;

/// Adds to `entries` those that it looked at.
pub fn examine(
    parent: &OwnedFd,
    name: &[u8],
    mut reason: SkipReason,
    entries: &AtomicUsize,
) -> Unheld {
    let version = match (reason, look(parent, name)) {
        (SkipReason::Cache | SkipReason::Special, _) | (_, Ok(None) | Err(_)) => 0,
        (_, Ok(Some(stat))) if kind(&stat) == FileType::Directory => {
            let (mut facts, mut left) = (Vec::new(), WATCHED_ENTRIES);
            let _ = list(parent, name, 0, &mut facts, &mut left);
            entries.fetch_add(WATCHED_ENTRIES - left, Ordering::Relaxed);
            if left == 0 && reason == SkipReason::Ignored {
                // Unlike any before it, since a change can no longer be ruled out.
                (reason, facts) = (SkipReason::Unwatched, super::staged::passing_name().into());
            }
            fingerprint(&facts)
        }
        (_, Ok(Some(stat))) => Unheld::of_file(reason, stamp(&stat)).version,
    };
    Unheld { reason, identity: identity(parent, name).unwrap_or(0), version }
}

/// An inode's number is soon used again, so it says nothing without the time of its birth.
fn identity(parent: &OwnedFd, name: &[u8]) -> Option<u64> {
    let wanted = StatxFlags::INO | StatxFlags::BTIME;
    let found = fs::statx(parent, name, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    let facts = [found.stx_ino, found.stx_btime.tv_sec as u64, found.stx_btime.tv_nsec.into()];
    (found.stx_mask & wanted.bits() == wanted.bits())
        .then(|| fingerprint(facts.map(u64::to_be_bytes).as_flattened()))
}

fn list(
    parent: &OwnedFd,
    name: &[u8],
    depth: usize,
    facts: &mut Vec<u8>,
    left: &mut usize,
) -> Result<(), Errno> {
    let folder = open_child_folder(parent, name)?;
    let names = names_in(folder.as_fd())?;
    if names.iter().any(|name| name == CACHE_TAG) {
        return Ok(());
    }
    for name in names.iter().filter(|name| !CACHE_FOLDERS.contains(&name.as_slice())) {
        let Some(rest) = left.checked_sub(1) else { break };
        *left = rest;
        let Some(stat) = look(&folder, name)? else { continue };
        facts.extend([&[0, depth as u8], name.as_slice()].concat());
        if kind(&stat) != FileType::Directory {
            facts.extend(stat.st_size.to_be_bytes());
            facts.extend(stamp(&stat).modified_ns.to_be_bytes());
        } else if depth < WATCHED_DEPTH {
            let _ = list(&folder, name, depth + 1, facts, left);
        }
    }
    Ok(())
}
