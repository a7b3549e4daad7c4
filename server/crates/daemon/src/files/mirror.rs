//! Making the workspace and its home a copy of others, as `rsync --archive --delete` would.
//!
//! Times are kept to the nanosecond, so that a build cache is as fresh here as it was there.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicI64, AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use choir_daemon_rpc::{Fault, FaultKind, Mirrored, SOURCE_FOLDER};
use choir_types::WsPath;
use parking_lot::Mutex;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, SeekFrom, Stat, Timespec, Timestamps};
use rustix::io::Errno;

use super::change::remove_tree;
use super::root::{Root, Writable, kind, look, names_in, open_child_folder, permissions, stamp};
use super::{fetch, portable};

const SECOND_NS: i64 = 1_000_000_000;
const HELPER_THREADS: isize = 3;
/// So that the list fits in one frame.
const LISTED_BYTES: usize = 200_000;
const CHECK_ROOM_EVERY_BYTES: u64 = 16 << 20;
const LEAST_BYTES_A_FILE: u64 = 4096;

struct Mirror {
    only_tools: bool,
    free_floor_bytes: u64,
    idle_threads: AtomicIsize,
    written_bytes: AtomicU64,
    /// The last moment at which anything in the source may have changed.
    changed_until_ns: AtomicI64,
    changed: Mutex<(Vec<WsPath>, usize)>,
}

/// A folder on each side.
#[derive(Clone, Copy)]
struct Folders<'a> {
    from: &'a OwnedFd,
    to: &'a OwnedFd,
    /// If so, what is in it is not listed as changed.
    is_new: bool,
}

pub fn serve(
    root: &Root,
    with_whole_home: bool,
    free_floor_bytes: u64,
    running_for: Duration,
) -> Result<Mirrored, Fault> {
    let (source, began_ns) = (Path::new(SOURCE_FOLDER), now_ns() - running_for.as_nanos() as i64);
    let [files, home] = [false, !with_whole_home].map(|it| Mirror::new(it, free_floor_bytes));
    files.top(&source.join("files"), root.path())?;
    home.top(&source.join("home"), &root.home)?;
    let settings = Path::new(".gitconfig");
    if let Some(author) = portable::portable_part(settings, &source.join("home").join(settings))
        && !with_whole_home
    {
        std::fs::write(root.home.join(settings), author)?;
    }
    let (changed_until_ns, now_ns) = (files.changed_until_ns.into_inner(), now_ns());
    let next_second_ns = (changed_until_ns.min(now_ns) / SECOND_NS + 1) * SECOND_NS;
    let (changed, bytes) = files.changed.into_inner();
    Ok(Mirrored {
        changed: (bytes <= LISTED_BYTES).then_some(changed),
        was_quiet: changed_until_ns < began_ns,
        settles_in: Duration::from_nanos((next_second_ns + fetch::TICK_NS - now_ns).max(0) as u64),
    })
}

fn now_ns() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

impl Mirror {
    fn new(only_tools: bool, free_floor_bytes: u64) -> Self {
        Self {
            only_tools,
            free_floor_bytes,
            idle_threads: HELPER_THREADS.into(),
            written_bytes: CHECK_ROOM_EVERY_BYTES.into(),
            changed_until_ns: 0.into(),
            changed: Mutex::default(),
        }
    }

    fn top(&self, from: &Path, to: &Path) -> Result<(), Fault> {
        let open = |path| fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        self.folder(open(from)?, open(to)?, &WsPath::root(), false)
    }

    fn folder(&self, from: OwnedFd, to: OwnedFd, path: &WsPath, is_new: bool) -> Result<(), Fault> {
        let writable = Writable::new(to.try_clone()?)?;
        let mut left: HashSet<Vec<u8>> = match is_new {
            true => HashSet::new(),
            false => names_in(to.as_fd())?.into_iter().collect(),
        };
        let (folders, mut inner) = (Folders { from: &from, to: &to, is_new }, Vec::new());
        for name in names_in(from.as_fd())? {
            // One that is nested too deep is left out, as it is from history.
            let (Ok(path), Ok(Some(source))) = (path.join(&name), look(&from, &name)) else {
                continue;
            };
            let is_folder = kind(&source) == FileType::Directory;
            if self.only_tools
                && !portable::is_portable(OsStr::from_bytes(path.as_bytes()).as_ref(), is_folder)
            {
                continue;
            }
            let copy = if left.remove(&name) { look(&to, &name)? } else { None };
            if is_folder {
                inner.push((path, copy));
            } else {
                self.leaf(&folders, &path, &source, copy).map_err(|fault| fault.at(&path))?;
            }
        }
        for name in left {
            remove_tree(&to, &name, 0)?;
            self.note_change(&folders, &path.join(&name).unwrap_or_else(|_| path.clone()));
        }
        self.inner_folders(&folders, &inner)?;
        drop(writable);
        let (source, copy) = (fs::fstat(&from)?, fs::fstat(&to)?);
        self.note_stamp(&source);
        if permissions(&source) != permissions(&copy) {
            fs::fchmod(&to, Mode::from_raw_mode(permissions(&source)))?;
        }
        if stamp(&source).modified_ns != stamp(&copy).modified_ns {
            fs::futimens(&to, &times_of(&source))?;
        }
        Ok(())
    }

    /// Any thread that is idle helps.
    fn inner_folders(&self, outer: &Folders, all: &[(WsPath, Option<Stat>)]) -> Result<(), Fault> {
        let left = Mutex::new(all.iter());
        let next = || left.lock().next();
        let help = || {
            let mut rest = std::iter::from_fn(next);
            let outcome = rest.try_for_each(|(path, copy)| self.inner_folder(outer, path, *copy));
            self.idle_threads.fetch_add(1, Relaxed);
            outcome
        };
        std::thread::scope(|scope| {
            let mut helpers = Vec::new();
            while let Some((path, copy)) = next() {
                let take = |idle| (idle > 0).then_some(idle - 1);
                if left.lock().len() > 0
                    && self.idle_threads.fetch_update(Relaxed, Relaxed, take).is_ok()
                {
                    helpers.push(scope.spawn(help));
                }
                self.inner_folder(outer, path, *copy)?;
            }
            helpers.into_iter().try_for_each(|helper| helper.join().or(Err(Errno::IO))?)
        })
    }

    fn inner_folder(
        &self,
        outer: &Folders,
        path: &WsPath,
        copy: Option<Stat>,
    ) -> Result<(), Fault> {
        let name = path.name();
        let from = readable(open_child_folder(outer.from, name))?;
        let is_kept = from.is_some() && copy.is_some_and(|it| kind(&it) == FileType::Directory);
        if !is_kept && copy.is_some() {
            remove_tree(outer.to, name, 0)?;
            self.note_change(outer, path);
        }
        let Some(from) = from else { return Ok(()) };
        if !is_kept {
            fs::mkdirat(outer.to, name, Mode::from_raw_mode(0o755))?;
            self.note_change(outer, path);
        }
        self.folder(from, open_child_folder(outer.to, name)?, path, !is_kept)
    }

    fn leaf(
        &self,
        folders: &Folders,
        path: &WsPath,
        source: &Stat,
        copy: Option<Stat>,
    ) -> Result<(), Fault> {
        let (Folders { from, to, .. }, name) = (*folders, path.name());
        self.note_stamp(source);
        if copy.is_some_and(|copy| is_up_to_date(source, &copy)) {
            return Ok(());
        } else if copy.is_some() {
            remove_tree(to, name, 0)?;
        }
        self.note_change(folders, path);
        if kind(source) == FileType::Symlink {
            let Some(target) = readable(fs::readlinkat(from, name, Vec::new()))? else {
                return Ok(());
            };
            fs::symlinkat(target, to, name)?;
            return Ok(fs::utimensat(to, name, &times_of(source), AtFlags::SYMLINK_NOFOLLOW)?);
        } else if kind(source) != FileType::RegularFile {
            return Ok(());
        }
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let Some(content) = readable(fs::openat(from, name, flags, Mode::empty()))? else {
            return Ok(());
        };
        self.require_room(to, source.st_blocks as u64 * 512)?;
        let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
        let (content, file) =
            (File::from(content), File::from(fs::openat(to, name, flags, Mode::RUSR)?));
        copy_content(&content, &file, source)?;
        self.note_stamp(&fs::fstat(&content)?);
        fs::fchmod(&file, Mode::from_raw_mode(permissions(source)))?;
        Ok(fs::futimens(&file, &times_of(source))?)
    }

    fn require_room(&self, folder: &OwnedFd, bytes: u64) -> Result<(), Fault> {
        let unchecked = self.written_bytes.fetch_add(bytes.max(LEAST_BYTES_A_FILE), Relaxed);
        if unchecked + bytes < CHECK_ROOM_EVERY_BYTES {
            return Ok(());
        }
        self.written_bytes.store(0, Relaxed);
        let disk = fs::fstatvfs(folder)?;
        if disk.f_bavail.saturating_mul(disk.f_frsize) < self.free_floor_bytes + bytes {
            let why = "The server's disk has no room for a copy of the workspace. Free some space.";
            return Err(Fault::new(FaultKind::NoSpace, why));
        }
        Ok(())
    }

    fn note_stamp(&self, source: &Stat) {
        self.changed_until_ns.fetch_max(fetch::settles_at_ns(stamp(source)), Relaxed);
    }

    fn note_change(&self, folders: &Folders, path: &WsPath) {
        if !folders.is_new {
            let (paths, bytes) = &mut *self.changed.lock();
            *bytes += path.as_bytes().len() + 2;
            paths.extend((*bytes <= LISTED_BYTES).then(|| path.clone()));
        }
    }
}

/// `None` for what has gone or been replaced since it was listed, and for what its owner cannot read.
fn readable<T>(opened: Result<T, Errno>) -> Result<Option<T>, Errno> {
    match opened {
        Err(Errno::NOENT | Errno::ACCESS | Errno::LOOP | Errno::NOTDIR | Errno::INVAL) => Ok(None),
        opened => opened.map(Some),
    }
}

/// A program can put a file's time back, as `cp -p` and `tar` do, but not that of its last change.
fn is_up_to_date(source: &Stat, copy: &Stat) -> bool {
    let seen = |stat: &Stat| (stat.st_mode, stat.st_size, stamp(stat).modified_ns);
    seen(source) == seen(copy) && fetch::settles_at_ns(stamp(source)) < stamp(copy).changed_ns
}

fn times_of(source: &Stat) -> Timestamps {
    let modified = Timespec { tv_sec: source.st_mtime, tv_nsec: source.st_mtime_nsec as _ };
    Timestamps { last_access: modified, last_modification: modified }
}

/// The kernel shares the blocks where the file system can. Holes stay holes.
fn copy_content(mut from: &File, mut to: &File, source: &Stat) -> io::Result<()> {
    let size = source.st_size as u64;
    if source.st_blocks as u64 * 512 >= size {
        return io::copy(&mut from.take(size), &mut to).map(drop);
    }
    let mut at = 0;
    while at < size {
        let start = match fs::seek(from, SeekFrom::Data(at)) {
            Err(Errno::NXIO) => break,
            start => start?,
        };
        at = fs::seek(from, SeekFrom::Hole(start))?;
        from.seek(io::SeekFrom::Start(start))?;
        to.seek(io::SeekFrom::Start(start))?;
        io::copy(&mut from.take(at - start), &mut to)?;
    }
    to.set_len(size)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::process::Command;

    use super::*;

    const LISTING: &str =
        "find . -printf '%p %y %m %T@ %l\\n' | sort; find . -type f | sort | xargs cksum";

    fn shell(folder: &Path, line: &str) -> String {
        let output = Command::new("sh").args(["-ec", line]).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_second_pass_writes_only_what_changed_even_if_its_size_and_time_were_put_back() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mirror = |change: &str| {
            shell(from.path(), &format!("{change}; sleep 0.05"));
            let mirror = Mirror::new(false, 0);
            mirror.top(from.path(), to.path()).unwrap();
            assert_eq!(shell(to.path(), LISTING), shell(from.path(), LISTING));
            let mut changed: Vec<_> =
                mirror.changed.into_inner().0.iter().map(WsPath::to_string).collect();
            changed.sort();
            changed.dedup();
            changed
        };
        mirror(
            "mkdir -p a/b c d; echo 1 | tee a/b/same a/b/twin c/f file; ln -s file link
            truncate -s 20M sparse; echo end >> sparse; touch -d 2001-02-03 a/b/twin; chmod 555 d",
        );
        assert!(to.path().join("sparse").metadata().unwrap().blocks() < 1000);
        let changed = mirror(
            "echo 2 > a/b/twin; touch -d 2001-02-03 a/b/twin; rm -r c file; echo 3 > c
            mkdir file; echo 4 > file/in; ln -sfn c link",
        );
        assert_eq!(changed, ["a/b/twin", "c", "file", "link"]);
        assert_eq!(mirror("true"), [""; 0]);
    }

    #[test]
    fn a_home_gives_its_tools_and_not_its_logins_and_a_full_disk_stops_it() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        shell(
            from.path(),
            "mkdir -p .cargo/bin; touch .cargo/bin/x .cargo/credentials.toml .netrc",
        );
        let refusal = Mirror::new(true, u64::MAX / 2).top(from.path(), to.path()).unwrap_err();
        assert_eq!(refusal.kind, FaultKind::NoSpace);
        Mirror::new(true, 0).top(from.path(), to.path()).unwrap();
        assert_eq!(shell(to.path(), "find . -type f"), "./.cargo/bin/x\n");
    }
}
