//! Walking the workspace by directory handle, for a checkpoint: all of it, or what is marked.

use std::ffi::OsStr;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

use choir_daemon_rpc::{
    BlockingChannel, CHUNK_BYTES, Fault, Found, Rescan, ScanEvent, Scanned, Unheld, calls,
};
use choir_types::{SkipReason, WsPath};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{self, FileType, Stat};
use rustix::io::Errno;

use super::root::{Root, kind, look, names_in, open_child_folder, permissions, stamp};
use super::tracker::{Marks, Tracker};
use super::unheld;

pub const CACHE_FOLDERS: [&[u8]; 3] = [b"node_modules", b".venv", b"__pycache__"];
pub const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";
pub const IGNORE_FILE: &str = ".choirignore";
const IGNORE_FILE_BYTES: u64 = 256 * 1024;

/// A walk is mostly the kernel's work, which cores can share.
const THREADS: usize = 4;
/// A smaller walk is over before a thread has started.
const SHARED_PAST_ENTRIES: usize = 500;
const BATCHES_AHEAD: usize = 64;

/// What all the threads of one scan use.
struct Scan<'a> {
    ignored: Gitignore,
    tracker: &'a Tracker,
    file_bytes: u64,
    entries: AtomicUsize,
    /// Whether it met a file with other names that the tracker did not know of.
    met_new_link: AtomicBool,
    idle_cores: AtomicIsize,
}

/// One thread's part.
struct Walk<'a> {
    scan: &'a Scan<'a>,
    sink: &'a mut dyn FnMut(Vec<Scanned>) -> Result<(), Fault>,
    batch: Vec<Scanned>,
    batch_bytes: usize,
}

/// The folder whose names are being looked at.
struct Place<'a> {
    path: &'a WsPath,
    depth: u16,
    contents: &'a Contents,
    marks: &'a Marks,
}

/// An open folder, and the names in it to look at.
struct Contents {
    folder: OwnedFd,
    names: Vec<Vec<u8>>,
    is_whole: bool,
}

pub fn serve(
    root: &Root,
    tracker: &Tracker,
    rescan: Rescan,
    channel: &mut BlockingChannel<calls::Scan>,
) -> Result<(), Fault> {
    let (began, marks, top) =
        (std::time::Instant::now(), tracker.take(root, rescan), WsPath::root());
    let folder = root.folder(&top)?;
    tracker.watch(&folder, &top);
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(THREADS));
    let scan = Scan {
        ignored: ignore_rules(root),
        tracker,
        file_bytes: tracker.file_bytes(),
        entries: 0.into(),
        met_new_link: false.into(),
        idle_cores: (cores as isize - 1).into(),
    };
    let contents = Contents::of(folder, &marks, false)?;
    let place = Place { path: &top, depth: 0, contents: &contents, marks: &marks };
    scan.walk(&place, &contents.names, &mut |batch| channel.send(&ScanEvent::Batch(batch)))?;
    if marks.changed {
        tracker.note_whole_scan(scan.entries.into_inner(), began.elapsed());
    }
    // Its other names may have changed with it, and only a whole scan finds them.
    let is_sure = marks.changed || !scan.met_new_link.into_inner();
    channel.send(&ScanEvent::Done { is_whole: marks.changed, is_sure })
}

impl Contents {
    fn of(folder: OwnedFd, marks: &Marks, is_in_whole: bool) -> Result<Self, Errno> {
        let is_whole = is_in_whole || marks.changed;
        let names = if is_whole {
            names_in(folder.as_fd())?
        } else {
            marks.children.keys().cloned().collect()
        };
        Ok(Self { folder, names, is_whole })
    }
}

pub fn ignore_rules(root: &Root) -> Gitignore {
    let mut text = Vec::new();
    if let Some((file, _)) = WsPath::parse(IGNORE_FILE).ok().and_then(|path| root.file(&path).ok())
    {
        let _ = file.take(IGNORE_FILE_BYTES).read_to_end(&mut text);
    }
    let mut rules = GitignoreBuilder::new("");
    for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
        // A rule that does not parse ignores nothing, which errs towards keeping files.
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_in_repository(path: &WsPath) -> bool {
    path.names().rev().skip(1).any(|name| name == b".git")
}

impl Scan<'_> {
    fn walk(
        &self,
        place: &Place,
        names: &[Vec<u8>],
        sink: &mut dyn FnMut(Vec<Scanned>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut walk = Walk { scan: self, sink, batch: Vec::new(), batch_bytes: 0 };
        walk.names(place, names)?;
        walk.send()
    }

    fn take_idle_core(&self) -> bool {
        let take = |idle| (idle > 0).then_some(idle - 1);
        self.entries.load(Relaxed) > SHARED_PAST_ENTRIES
            && self.idle_cores.fetch_update(Relaxed, Relaxed, take).is_ok()
    }
}

impl Walk<'_> {
    fn names(&mut self, place: &Place, mut names: &[Vec<u8>]) -> Result<(), Fault> {
        while let Some(name) = names.split_off_first() {
            // Where there is one folder, there are likely more.
            if self.name(place, name)? && names.len() > 1 && self.scan.take_idle_core() {
                return self.share(place, names);
            }
        }
        Ok(())
    }

    /// Another thread takes the second half, and what it finds is sent on in order.
    fn share(&mut self, place: &Place, names: &[Vec<u8>]) -> Result<(), Fault> {
        let (scan, (first, second)) = (self.scan, names.split_at(names.len() / 2));
        std::thread::scope(|scope| {
            let (sender, batches) = std::sync::mpsc::sync_channel(BATCHES_AHEAD);
            let help = move || {
                let outcome = scan.walk(place, second, &mut |batch| {
                    sender.send(batch).or(Err(Errno::PIPE.into()))
                });
                scan.idle_cores.fetch_add(1, Relaxed);
                outcome
            };
            let Ok(helper) = std::thread::Builder::new().spawn_scoped(scope, help) else {
                return self.names(place, names);
            };
            self.names(place, first)?;
            self.send()?;
            scan.idle_cores.fetch_add(1, Relaxed);
            batches.into_iter().try_for_each(&mut *self.sink)?;
            scan.idle_cores.fetch_sub(1, Relaxed);
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Whether it was a folder that was walked.
    fn name(&mut self, place: &Place, name: &[u8]) -> Result<bool, Fault> {
        let (Contents { folder, is_whole, .. }, unmarked) = (place.contents, Marks::default());
        let Ok(path) = place.path.join(name) else {
            let is_gone = matches!(look(folder, name), Ok(None));
            let found = if is_gone {
                Found::Gone
            } else {
                Found::Skipped(Unheld::new(SkipReason::TooDeep))
            };
            return self.push(place.depth, name, found).map(|()| false);
        };
        let marks = place.marks.children.get(name).unwrap_or(&unmarked);
        let (found, contents) = match self.examine(folder, &path, marks, *is_whole) {
            Ok(examined) => examined,
            Err(Errno::NOENT) => (Found::Gone, None),
            // Unreadable never means deleted.
            Err(_) => (self.skip(folder, name, SkipReason::Unreadable), None),
        };
        self.push(place.depth, name, found)?;
        let Some(contents) = &contents else { return Ok(false) };
        self.names(&Place { path: &path, depth: place.depth + 1, contents, marks }, &contents.names)
            .map(|()| true)
    }

    fn examine(
        &mut self,
        parent: &OwnedFd,
        path: &WsPath,
        marks: &Marks,
        is_in_whole: bool,
    ) -> Result<(Found, Option<Contents>), Errno> {
        let name = path.name();
        let stat = look(parent, name)?.ok_or(Errno::NOENT)?;
        if let Some(reason) = self.reason_to_skip(path, &stat) {
            if reason == SkipReason::Ignored && kind(&stat) == FileType::Directory {
                self.scan.tracker.note_ignored_folder(path);
            }
            return Ok((self.skip(parent, name, reason), None));
        }
        let mode = permissions(&stat);
        Ok(match kind(&stat) {
            FileType::RegularFile => {
                // git links its objects between repositories, and never writes to one.
                let is_linked = stat.st_nlink > 1 && !is_in_repository(path);
                if is_linked && self.scan.tracker.note_linked(path, stat.st_ino) {
                    self.scan.met_new_link.store(true, Relaxed);
                }
                (
                    Found::File { mode, stamp: stamp(&stat), is_marked: marks.changed, is_linked },
                    None,
                )
            }
            FileType::Symlink => {
                let target = fs::readlinkat(parent, name, Vec::new())?.into_bytes().into();
                (Found::Link { target }, None)
            }
            FileType::Directory => {
                let folder = open_child_folder(parent, name)?;
                // Even if it is a cache, because its tag can go.
                self.scan.tracker.watch(&folder, path);
                if look(&folder, CACHE_TAG)?.is_some() {
                    return Ok((self.skip(parent, name, SkipReason::Cache), None));
                }
                let contents = Contents::of(folder, marks, is_in_whole)?;
                (Found::Folder { mode, is_whole: contents.is_whole }, Some(contents))
            }
            _ => (self.skip(parent, name, SkipReason::Special), None),
        })
    }

    fn skip(&mut self, parent: &OwnedFd, name: &[u8], reason: SkipReason) -> Found {
        Found::Skipped(unheld::examine(parent, name, reason, &self.scan.entries))
    }

    fn reason_to_skip(&self, path: &WsPath, stat: &Stat) -> Option<SkipReason> {
        let is_folder = kind(stat) == FileType::Directory;
        // Half a repository is worse than none, so no rule reaches inside one.
        if is_folder && CACHE_FOLDERS.contains(&path.name()) && !is_in_repository(path) {
            Some(SkipReason::Cache)
        } else if self
            .scan
            .ignored
            .matched(OsStr::from_bytes(path.as_bytes()), is_folder)
            .is_ignore()
            && !is_in_repository(path)
        {
            Some(SkipReason::Ignored)
        } else if !is_folder && stat.st_size as u64 > self.scan.file_bytes {
            Some(SkipReason::TooLarge)
        } else {
            None
        }
    }

    fn push(&mut self, depth: u16, name: &[u8], found: Found) -> Result<(), Fault> {
        let rest =
            if let Found::Link { target } = &found { target.len() } else { size_of::<Found>() };
        self.batch_bytes += name.len() + rest;
        self.batch.push(Scanned { depth, name: name.to_vec().into(), found });
        if self.batch_bytes > CHUNK_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<(), Fault> {
        self.batch_bytes = 0;
        self.scan.entries.fetch_add(self.batch.len(), Relaxed);
        if self.batch.is_empty() { Ok(()) } else { (self.sink)(std::mem::take(&mut self.batch)) }
    }
}
