//! Who holds a file open for writing. If the file were replaced, what they wrote next would be lost.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use choir_types::{Writer, WsPath};

use super::Root;
use super::tracker::Tracker;
use crate::processes::table::{self, Entry};
use crate::unchecked;

const REPORTED_WRITERS: usize = 150;
const REPORTED_A_PROCESS: usize = 30;
/// A save that is just ending is no reason to refuse.
const PASSING_WRITE: Duration = Duration::from_millis(100);

pub fn of(root: &Root, tracker: &Tracker, paths: &[WsPath]) -> Vec<Writer> {
    let asked: HashSet<&WsPath> = paths.iter().collect();
    let (mut writers, mut seen) = (Vec::new(), HashSet::new());
    for process in table::all() {
        let mut held = [opened_by(root, &process), mapped_by(root, &process)].concat();
        held.retain(|path| {
            std::iter::successors(Some(path.clone()), WsPath::parent).any(|it| asked.contains(&it))
        });
        held.sort();
        held.dedup();
        writers.extend(held.iter().take(REPORTED_A_PROCESS).map(|path| Writer {
            path: path.to_string(),
            pid: Some(process.number()),
            command: process.command(),
        }));
        seen.extend(held);
    }
    if tracker.is_local() {
        let is_written = |path: &&WsPath| {
            root.file(path).is_ok_and(|(file, _)| unchecked::is_open_for_writing(&file))
        };
        let mut unseen: Vec<&WsPath> =
            paths.iter().filter(|path| !seen.contains(path)).filter(is_written).collect();
        if !unseen.is_empty() {
            std::thread::sleep(PASSING_WRITE);
            unseen.retain(is_written);
        }
        writers.extend(unseen.into_iter().map(|path| Writer {
            path: path.to_string(),
            pid: None,
            command: "a program outside the sandbox".into(),
        }));
    }
    writers.truncate(REPORTED_WRITERS);
    writers
}

fn opened_by(root: &Root, process: &Entry) -> Vec<WsPath> {
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", process.pid)).into_iter().flatten();
    // The link has the permissions that the file was opened with.
    let written = descriptors
        .flatten()
        .filter(|link| link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0));
    written
        .filter_map(|link| {
            inside(root, link.path().read_link().ok()?.as_os_str().as_encoded_bytes())
        })
        .collect()
}

/// The files that it can write through memory.
pub fn mapped_by(root: &Root, process: &Entry) -> Vec<WsPath> {
    let maps = std::fs::read(format!("/proc/{}/maps", process.pid)).unwrap_or_default();
    let shared =
        |line: &&[u8]| matches!(line.split(|byte| *byte == b' ').nth(1), Some([_, b'w', _, b's']));
    maps.split(|byte| *byte == b'\n')
        .filter(shared)
        .filter_map(|line| inside(root, &line[line.iter().position(|byte| *byte == b'/')?..]))
        .collect()
}

fn inside(root: &Root, full: &[u8]) -> Option<WsPath> {
    let rest = full.strip_prefix(root.path().as_os_str().as_encoded_bytes())?;
    WsPath::parse(rest.strip_prefix(b"/")?).ok()
}
