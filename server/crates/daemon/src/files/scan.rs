//! Walking the workspace by directory handle, for a checkpoint: all of it, or what is marked.

use std::ffi::OsStr;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use choir_api::{SkipReason, WsPath, limits};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{self, FileType, Stat};
use rustix::io::Errno;

use super::root::{Root, kind, look, names_in, open_child_folder, permissions, stamp};
use super::tracker::{Marks, Tracker};
use crate::channel::{BlockingChannel, CHUNK_BYTES};
use crate::protocol::{Fault, Found, Rescan, Scanned};

pub const CACHE_FOLDERS: [&[u8]; 3] = [b"node_modules", b".venv", b"__pycache__"];
pub const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";
pub const IGNORE_FILE: &str = ".choirignore";
const IGNORE_FILE_BYTES: u64 = 256 * 1024;

struct Walk<'a> {
    ignored: Gitignore,
    channel: &'a mut BlockingChannel,
    batch: Vec<Scanned>,
    batch_bytes: usize,
    tracker: &'a Tracker,
    entries: usize,
    /// Whether it met a file with other names that the tracker did not know of.
    met_new_link: bool,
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
    channel: &mut BlockingChannel,
) -> Result<(), Fault> {
    let (began, marks, top) =
        (std::time::Instant::now(), tracker.take(root, rescan), WsPath::root());
    channel.reply(&marks.changed)?;
    let folder = root.folder(&top)?;
    tracker.watch(&folder, &top);
    let mut walk = Walk {
        ignored: ignore_rules(root),
        channel,
        batch: Vec::new(),
        batch_bytes: 0,
        tracker,
        entries: 0,
        met_new_link: false,
    };
    walk.folder(&top, 0, Contents::of(folder, &marks, false)?, &marks)?;
    if !walk.batch.is_empty() {
        walk.send()?;
    }
    walk.send()?;
    if marks.changed {
        tracker.note_whole_scan(walk.entries, began.elapsed());
    }
    // Its other names may have changed with it, and only a whole scan finds them.
    let is_sure = marks.changed || !walk.met_new_link;
    channel.reply(&is_sure)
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

impl Walk<'_> {
    fn folder(
        &mut self,
        path: &WsPath,
        depth: u16,
        Contents { folder, names, is_whole }: Contents,
        marks: &Marks,
    ) -> Result<(), Fault> {
        let unmarked = Marks::default();
        for name in names {
            let Ok(path) = path.join(&name) else {
                let is_gone = matches!(look(&folder, &name), Ok(None));
                self.push(
                    depth,
                    name,
                    if is_gone { Found::Gone } else { Found::Skipped(SkipReason::TooDeep) },
                )?;
                continue;
            };
            let marks = marks.children.get(&name).unwrap_or(&unmarked);
            match self.examine(&folder, &path, marks, is_whole) {
                Ok((found, contents)) => {
                    self.push(depth, name, found)?;
                    if let Some(contents) = contents {
                        self.folder(&path, depth + 1, contents, marks)?;
                    }
                }
                Err(Errno::NOENT) => self.push(depth, name, Found::Gone)?,
                // Unreadable never means deleted.
                Err(_) => self.push(depth, name, Found::Skipped(SkipReason::Unreadable))?,
            }
        }
        Ok(())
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
            return Ok((Found::Skipped(reason), None));
        }
        let mode = permissions(&stat);
        Ok(match kind(&stat) {
            FileType::RegularFile => {
                self.met_new_link |=
                    stat.st_nlink > 1 && self.tracker.note_linked(path, stamp(&stat).inode);
                (Found::File { mode, stamp: (!marks.changed).then(|| stamp(&stat)) }, None)
            }
            FileType::Symlink => {
                let target = fs::readlinkat(parent, name, Vec::new())?.into_bytes().into();
                (Found::Link { target }, None)
            }
            FileType::Directory => {
                let folder = open_child_folder(parent, name)?;
                // Even if it is a cache, because its tag can go.
                self.tracker.watch(&folder, path);
                if look(&folder, CACHE_TAG)?.is_some() {
                    return Ok((Found::Skipped(SkipReason::Cache), None));
                }
                let contents = Contents::of(folder, marks, is_in_whole)?;
                (Found::Folder { mode, is_whole: contents.is_whole }, Some(contents))
            }
            _ => (Found::Skipped(SkipReason::Special), None),
        })
    }

    fn reason_to_skip(&self, path: &WsPath, stat: &Stat) -> Option<SkipReason> {
        let is_folder = kind(stat) == FileType::Directory;
        // Half a repository is worse than none, so no rule reaches inside one.
        let in_repository = || path.names().rev().skip(1).any(|name| name == b".git");
        if is_folder && CACHE_FOLDERS.contains(&path.name()) && !in_repository() {
            Some(SkipReason::Cache)
        } else if self.ignored.matched(OsStr::from_bytes(path.as_bytes()), is_folder).is_ignore()
            && !in_repository()
        {
            Some(SkipReason::Ignored)
        } else if !is_folder && stat.st_size as u64 > limits::HISTORY_FILE_BYTES {
            Some(SkipReason::TooLarge)
        } else {
            None
        }
    }

    fn push(&mut self, depth: u16, name: Vec<u8>, found: Found) -> Result<(), Fault> {
        let rest =
            if let Found::Link { target } = &found { target.len() } else { size_of::<Found>() };
        self.batch_bytes += name.len() + rest;
        self.entries += 1;
        self.batch.push(Scanned { depth, name: name.into(), found });
        if self.batch_bytes > CHUNK_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<(), Fault> {
        self.batch_bytes = 0;
        self.channel.reply(&std::mem::take(&mut self.batch))
    }
}
