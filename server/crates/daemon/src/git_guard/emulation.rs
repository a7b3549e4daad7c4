//! Making a program's change for it, once the rules allow that.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use choir_git_config::exists;
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::caller::{Caller, PathArgument, Place, handle_path, real_path};
use super::layout::{Kind, Role};
use super::rules::{Made, Rules, Stop, Verdict};
use super::syscalls::Syscall;

/// The daemon's own, which the kernel applies on top of the caller's.
const OWN_UMASK: u32 = 0o022;

pub enum Done {
    Nothing,
    Opened {
        file: OwnedFd,
        flags: OFlags,
    },
    /// Opening it waits for its other end.
    Pipe {
        handle: OwnedFd,
        flags: OFlags,
    },
    /// A file that git takes orders from is written aside, and vetted once it is closed.
    Aside {
        file: OwnedFd,
        path: PathBuf,
        kind: Kind,
        flags: OFlags,
    },
}

pub struct Emulator<'a> {
    pub caller: Caller<'a>,
    pub rules: Rules<'a>,
}

impl Emulator<'_> {
    pub fn perform(&mut self, call: &Syscall) -> Verdict<Done> {
        match *call {
            Syscall::Open { at, flags, mode } => {
                return self.open(at, OFlags::from_bits_retain(flags as u32), mode);
            }
            Syscall::OpenHow { at, how } => return self.open_how(at, how),
            Syscall::Truncate { at, length } => match self.open(at, OFlags::WRONLY, 0)? {
                Done::Opened { file, .. } => fs::ftruncate(file, length)?,
                _ => return Err(Errno::INVAL.into()),
            },
            Syscall::MakeFolder { at, mode } => {
                let path = self.admit_new(self.caller.locate(at, false)?, Made::Folder)?;
                self.with_mode(&path, mode, |mode| fs::mkdir(&path, mode))?
            }
            Syscall::MakeNode { at, mode } => {
                let path = self.admit_new(self.caller.locate(at, false)?, Made::File)?;
                let kind = match FileType::from_raw_mode(mode) {
                    FileType::Unknown => FileType::RegularFile,
                    kind => kind,
                };
                self.with_mode(&path, mode, |mode| fs::mknodat(CWD, &path, kind, mode, 0))?
            }
            Syscall::Symlink { target, at } => {
                let (target, place) = (self.caller.text(target)?, self.caller.locate(at, false)?);
                self.rules.point_at(target.as_ref())?;
                // So `git init` learns whether links work. It has a passing name that git never reads.
                let name = place.path.file_name().unwrap_or_default().as_bytes();
                let is_trial = target == "testing" && name.len() == 7 && name.starts_with(b"t");
                let made = if is_trial { Made::File } else { Made::Symlink };
                fs::symlink(target, self.admit_new(place, made)?)?
            }
            Syscall::Link { from, to, flags } => self.link(from, to, flags)?,
            Syscall::Rename { from, to, flags } => {
                self.rename(from, to, RenameFlags::from_bits_retain(flags))?
            }
            Syscall::Unlink { at, flags: 0 } => {
                let Place { path, must_be_folder } = self.caller.locate(at, false)?;
                if path.symlink_metadata()?.is_dir() {
                    return Err(Errno::ISDIR.into());
                } else if must_be_folder {
                    return Err(Errno::NOTDIR.into());
                }
                self.rules.remove(&path)?;
                fs::unlink(path)?
            }
            Syscall::Unlink { .. } | Syscall::Exit => return Err(Stop::Elsewhere),
            Syscall::ChangeMode { at } => {
                self.rules.change_mode(&self.caller.locate(at, true)?.path)?;
                return Err(Stop::Elsewhere);
            }
            Syscall::Bind { socket, address, length } => self.bind(socket, address, length)?,
        }
        Ok(Done::Nothing)
    }

    fn admit_new(&mut self, Place { path, must_be_folder }: Place, made: Made) -> Verdict<PathBuf> {
        if exists(&path) {
            return Err(Errno::EXIST.into());
        } else if must_be_folder && made != Made::Folder {
            return Err(Errno::NOENT.into());
        }
        self.rules.write(&path, made).map(|()| path)
    }

    fn with_mode<T>(
        &self,
        path: &Path,
        mode: u32,
        make: impl FnOnce(Mode) -> Result<T, Errno>,
    ) -> Verdict<T> {
        let mode = mode & 0o7777 & !self.caller.status("Umask:", 8)?;
        let made = make(Mode::from_raw_mode(mode))?;
        if mode & OWN_UMASK != 0 {
            fs::chmod(path, Mode::from_raw_mode(fs::stat(path)?.st_mode | (mode & OWN_UMASK)))?;
        }
        Ok(made)
    }

    fn open(&mut self, at: PathArgument, flags: OFlags, mode: u32) -> Verdict<Done> {
        let own = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
        if flags.contains(OFlags::PATH) {
            return Err(Stop::Elsewhere);
        } else if flags.contains(OFlags::TMPFILE) {
            let folder = self.caller.spelled(at.0, &self.caller.text(at.1)?);
            let folder = real_path(&self.caller.open(&folder, OFlags::DIRECTORY)?)?;
            folder.starts_with(self.caller.root).then_some(()).ok_or(Stop::Elsewhere)?;
            let mode = Mode::from_raw_mode(mode & !self.caller.status("Umask:", 8)?);
            return Ok(Done::Opened { file: fs::open(folder, own, mode)?, flags });
        }
        let is_exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let place = self.caller.locate(at, !is_exclusive && !flags.contains(OFlags::NOFOLLOW))?;
        let (path, own) = (&place.path, own | OFlags::NOFOLLOW);
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        let vetted = match self.rules.layout.role(path) {
            Role::Vetted(kind) => Some(kind),
            _ => None,
        };
        let found = path.symlink_metadata();
        let is_new = found.is_err();
        let file = match found {
            _ if place.must_be_folder => return Err(Stop::Elsewhere),
            Ok(_) if is_exclusive => return Err(Errno::EXIST.into()),
            Ok(found) if !writes || found.is_dir() || found.is_symlink() => {
                return Err(Stop::Elsewhere);
            }
            Ok(found) => {
                // An editor may save the steps of a rebase. Settings cannot be left empty meanwhile.
                if vetted.is_none_or(|kind| kind == Kind::Settings) || !found.is_file() {
                    self.rules.write(path, Made::File)?;
                }
                if found.file_type().is_fifo() {
                    return Ok(Done::Pipe {
                        handle: self.caller.open(path, OFlags::NOFOLLOW)?,
                        flags,
                    });
                }
                fs::open(path, own - OFlags::CREATE, Mode::empty())?
            }
            Err(error) if !flags.contains(OFlags::CREATE) => return Err(error.into()),
            Err(_) => {
                if vetted.is_none() {
                    self.rules.write(path, Made::File)?;
                }
                self.with_mode(path, mode, |mode| fs::open(path, own, mode))?
            }
        };
        if let Some(kind) = vetted.filter(|kind| is_new || *kind != Kind::Settings) {
            // What the program gets no longer has that name.
            self.rules.replace(path, kind, b"", fs::fstat(&file)?.st_mode)?;
            return Ok(Done::Aside { file, path: place.path, kind, flags });
        }
        Ok(Done::Opened { file, flags })
    }

    fn open_how(&mut self, at: PathArgument, how: u64) -> Verdict<Done> {
        let how = self.caller.bytes(how, 24)?;
        let (&[flags, mode, resolve], _) = how.as_chunks::<8>() else {
            return Err(Stop::Elsewhere);
        };
        let [flags, mode, resolve] = [flags, mode, resolve].map(u64::from_ne_bytes);
        let (flags, resolve) =
            (OFlags::from_bits_retain(flags as u32), ResolveFlags::from_bits_retain(resolve));
        if !flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) {
            return Err(Stop::Elsewhere);
        }
        let text = self.caller.text(at.1)?;
        let (folder, dry) =
            (self.caller.spelled(at.0, "".as_ref()), OFlags::PATH | OFlags::CLOEXEC);
        match fs::openat2(
            self.caller.open(&folder, OFlags::empty())?,
            text,
            dry,
            Mode::empty(),
            resolve,
        ) {
            // Callers then take the older call.
            _ if resolve.contains(ResolveFlags::IN_ROOT) => Err(Errno::NOSYS.into()),
            Ok(_) | Err(Errno::NOENT) => self.open(at, flags, mode as u32),
            Err(_) => Err(Stop::Elsewhere),
        }
    }

    fn link(&mut self, from: PathArgument, to: PathArgument, flags: i32) -> Verdict {
        let (to, text) = (self.caller.locate(to, false)?, self.caller.text(from.1)?);
        let follows = flags & libc::AT_SYMLINK_FOLLOW != 0 || text.is_empty();
        let source: PathBuf = self.caller.spelled(from.0, &text).components().collect();
        let source =
            self.caller.open(&source, if follows { OFlags::empty() } else { OFlags::NOFOLLOW })?;
        let (found, name) = (fs::fstat(&source)?, std::fs::read_link(handle_path(&source))?);
        if exists(&to.path) {
            return Err(Errno::EXIST.into());
        } else if found.st_nlink > 0 && !fs::lstat(&name).is_ok_and(|it| it.st_ino == found.st_ino)
        {
            // The name that it was opened by has gone, so its others are not known.
            return Err(Errno::NOENT.into());
        }
        let is_link = FileType::from_raw_mode(found.st_mode) == FileType::Symlink;
        self.rules.link(&name, &to.path, if is_link { Made::Symlink } else { Made::File })?;
        Ok(fs::linkat(CWD, handle_path(&source), CWD, to.path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn rename(&mut self, from: PathArgument, to: PathArgument, flags: RenameFlags) -> Verdict {
        let (from, to) = (self.caller.locate(from, false)?, self.caller.locate(to, false)?);
        if (from.must_be_folder || to.must_be_folder) && !from.path.symlink_metadata()?.is_dir() {
            return Err(Errno::NOTDIR.into());
        } else if flags.contains(RenameFlags::NOREPLACE) && exists(&to.path) {
            return Err(Errno::EXIST.into());
        } else if from.path == to.path {
            return Ok(from.path.symlink_metadata().map(drop)?);
        }
        let exchanges = flags.contains(RenameFlags::EXCHANGE);
        if exchanges {
            self.rules.rename(&to.path, &from.path, false)?;
        }
        if !self.rules.rename(&from.path, &to.path, !exchanges)? {
            fs::renameat_with(CWD, from.path, CWD, to.path, flags)?;
        }
        Ok(())
    }

    /// A socket can pass for a repository's `objects`.
    fn bind(&mut self, socket: i32, address: u64, length: usize) -> Verdict {
        let address = self.caller.bytes(address, length.min(size_of::<libc::sockaddr_un>()))?;
        let family = (libc::AF_UNIX as libc::sa_family_t).to_ne_bytes();
        let name = address.strip_prefix(&family).ok_or(Stop::Elsewhere)?;
        let name = OsStr::from_bytes(name.split(|byte| *byte == 0).next().unwrap_or_default());
        let place = self.caller.locate_text(libc::AT_FDCWD, name, false)?;
        if exists(&place.path) {
            return Err(Errno::ADDRINUSE.into());
        }
        let path = self.admit_new(place, Made::File)?;
        let process = Pid::from_raw(self.caller.status("Tgid:", 10)? as i32).ok_or(Errno::SRCH)?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        let socket = pidfd_getfd(process, socket, PidfdGetfdFlags::empty())?;
        // An address is short, and the caller's may have been relative.
        let folder = File::open(path.with_file_name(""))?;
        let short = Path::new(&handle_path(&folder)).join(path.file_name().unwrap_or_default());
        let address = rustix::net::SocketAddrUnix::new(&path)
            .or_else(|_| rustix::net::SocketAddrUnix::new(short))?;
        rustix::net::bind(socket, &address)?;
        Ok(fs::chmod(path, Mode::from_raw_mode(0o777 & !self.caller.status("Umask:", 8)?))?)
    }
}
