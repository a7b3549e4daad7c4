//! Finding where a file that an editor has open was moved to, by whichever writer.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant, SystemTime};

use choir_daemon_rpc::Stamp;
use choir_types::WsPath;

use super::Root;

const SEEK_FOR: Duration = Duration::from_secs(3);

pub fn find(root: &Root, from: &WsPath, known: Stamp) -> Option<WsPath> {
    let (began, changed) = (Instant::now(), Duration::from_nanos(known.changed_ns as u64));
    let is_it = |entry: &ignore::DirEntry| {
        // An inode's number is used again once its file has gone.
        let is_as_old = |found: std::fs::Metadata| match found.created() {
            Ok(born) => born <= SystemTime::UNIX_EPOCH + changed,
            Err(_) => found.mtime() * 1_000_000_000 + found.mtime_nsec() == known.modified_ns,
        };
        entry.ino() == Some(known.inode)
            && entry.metadata().is_ok_and(|found| found.is_file() && is_as_old(found))
    };
    let mut walk = ignore::WalkBuilder::new(root.path());
    walk.standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let found = walk.build().flatten().take_while(|_| began.elapsed() < SEEK_FOR).find(is_it)?;
    // Some editors save by moving the old file aside.
    root.mounted(from).symlink_metadata().err()?;
    WsPath::parse(found.path().strip_prefix(root.path()).ok()?.as_os_str().as_bytes()).ok()
}
