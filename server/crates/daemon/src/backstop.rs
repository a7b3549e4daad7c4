//! The disk limit as a VM's host holds it, for a guest that no longer keeps to its own.

use std::path::PathBuf;

use crate::limits::disk::Disk;

/// More than the guest's own guard lets a writer overshoot.
const MARGIN_BYTES: u64 = 256 << 20;

/// Returns once the files and home are well past their limit, or have taken half of the disk's
/// last reserve.
pub fn wait_for_overrun(folders: [PathBuf; 2], limit: u64, free_floor: u64) {
    let disk = |limit| Disk::new(folders.clone(), limit, 0);
    let (used, free) = (disk(limit).used(), choir_base::free_bytes(&folders[0]));
    let room = free.map_or(u64::MAX, |free| free.saturating_sub(free_floor / 2));
    let guard = disk(
        used.max(limit)
            .saturating_add(MARGIN_BYTES)
            .min(used.saturating_add(room.max(MARGIN_BYTES / 8))),
    );
    while let (pause, None) = guard.check(false) {
        std::thread::sleep(pause);
    }
}
