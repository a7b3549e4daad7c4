//! The thread whose system call waits for us, and the paths that it means.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use super::rules::{Stop, Verdict};
use super::unchecked;

const MOST_LINKS: usize = 40;
const PAGE_BYTES: u64 = 4096;

pub struct Caller<'a> {
    pub thread: u32,
    /// The linked folder.
    pub root: &'a Path,
}

/// A folder's descriptor in the caller, and the address of a path there.
#[derive(Clone, Copy)]
pub struct PathArgument(pub i32, pub u64);

/// A name in the linked folder. Only the supervisor can change what it leads to.
pub struct Place {
    /// With no link before its last name.
    pub path: PathBuf,
    /// Whether the caller wrote a slash after it.
    pub must_be_folder: bool,
}

pub fn handle_path(handle: impl AsFd) -> String {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd())
}

impl Caller<'_> {
    pub fn bytes(&self, address: u64, length: usize) -> Verdict<Vec<u8>> {
        unchecked::read_memory(self.thread, address, length).or(Err(Stop::Elsewhere))
    }

    /// Page by page, since the next one may not be mapped.
    pub fn text(&self, mut address: u64) -> Verdict<OsString> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let page = self.bytes(address, (PAGE_BYTES - address % PAGE_BYTES) as usize)?;
            let end = memchr::memchr(0, &page);
            text.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(text));
            }
            address = address.wrapping_add(page.len() as u64);
        }
        Err(Stop::Elsewhere)
    }

    /// One line of its status in /proc.
    pub fn status(&self, name: &str, radix: u32) -> Verdict<u32> {
        let text = std::fs::read(format!("/proc/{}/status", self.thread))?;
        let text = String::from_utf8_lossy(&text);
        let value = text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        u32::from_str_radix(value.trim(), radix).or(Err(Stop::Elsewhere))
    }

    /// The same file, as the supervisor has to spell it.
    pub fn spelled(&self, folder: i32, path: &OsStr) -> PathBuf {
        let (own, path) = (PathBuf::from(format!("/proc/{}", self.thread)), Path::new(path));
        let aliases = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
        let aliased = aliases
            .iter()
            .find_map(|(alias, part)| Some(own.join(part).join(path.strip_prefix(alias).ok()?)));
        let base = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
        aliased.unwrap_or_else(|| own.join(base).join(path))
    }

    pub fn locate(
        &self,
        PathArgument(folder, address): PathArgument,
        follows: bool,
    ) -> Verdict<Place> {
        self.locate_text(folder, &self.text(address)?, follows)
    }

    /// What is missing in the linked folder is said to be so here. Another thread may make it before
    /// the kernel looks, and Landlock would then refuse the call.
    pub fn open(&self, path: &Path, flags: OFlags) -> Verdict<OwnedFd> {
        let open = |path: &Path, flags| {
            fs::open(path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
        };
        open(path, flags).map_err(|errno| {
            let nearest =
                path.ancestors().skip(1).find_map(|above| open(above, OFlags::empty()).ok());
            let is_inside =
                nearest.is_some_and(|it| real_path(&it).is_ok_and(|it| it.starts_with(self.root)));
            if is_inside && matches!(errno, Errno::NOENT | Errno::NOTDIR) {
                errno.into()
            } else {
                Stop::Elsewhere
            }
        })
    }

    /// Whatever else cannot be resolved is left to the kernel, which gives the proper error.
    pub fn locate_text(&self, folder: i32, text: &OsStr, follows: bool) -> Verdict<Place> {
        let must_be_folder = text.as_bytes().ends_with(b"/");
        let last = text.as_bytes().rsplit(|byte| *byte == b'/').find(|name| !name.is_empty());
        if matches!(last, None | Some(b"." | b"..")) {
            return Err(Stop::Elsewhere);
        }
        let mut path = self.spelled(folder, text);
        for _ in 0..MOST_LINKS {
            let (parent, name) = path.parent().zip(path.file_name()).ok_or(Stop::Elsewhere)?;
            let parent = real_path(&self.open(parent, OFlags::DIRECTORY)?)?;
            let real = parent.join(name);
            match follows.then(|| std::fs::read_link(&real)) {
                Some(Ok(target)) if target.is_absolute() => {
                    path = self.spelled(folder, target.as_os_str())
                }
                Some(Ok(target)) => path = parent.join(target),
                _ if parent.starts_with(self.root) => {
                    return Ok(Place { path: real, must_be_folder });
                }
                _ => break,
            }
        }
        Err(Stop::Elsewhere)
    }
}

/// Of a folder that has been removed, the kernel gives a name that another could have.
pub fn real_path(handle: &OwnedFd) -> Verdict<PathBuf> {
    let path = std::fs::read_link(handle_path(handle)).or(Err(Stop::Elsewhere))?;
    if path.as_os_str().as_bytes().ends_with(b" (deleted)") && fs::fstat(handle)?.st_nlink == 0 {
        return Err(io::Error::from(Errno::NOENT).into());
    }
    Ok(path)
}
