//! Carrying out a restore.
//!
//! A step that finds something other than what the host expects is passed over. The host then
//! takes a checkpoint of the newcomer and plans again, so nothing unsaved is ever replaced.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::time::{Duration, SystemTime};

use choir_daemon_rpc::{BlobId, BlockingChannel, Fault, FaultKind, Step, calls, chunks};
use choir_types::WsPath;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::root::{Root, Writable, kind, look, stamp};
use super::staged::{Staged, passing_name, rename, settle};

/// Up to here each change is synced alone. Past it, one sync of the file system is cheaper.
const STEPS_SYNCED_SINGLY: usize = 64;
/// In 1981, since a zip file can hold no earlier time.
const LONG_AGO: Duration = Duration::from_secs(350_000_000);

struct Restore<'a> {
    root: &'a Root,
    is_probe: bool,
    content: Option<Staged>,
    steps: usize,
    undisturbed: bool,
}

pub fn serve(
    root: &Root,
    is_probe: bool,
    channel: &mut BlockingChannel<calls::Apply>,
) -> Result<(), Fault> {
    let mut restore = Restore { root, is_probe, content: None, steps: 0, undisturbed: true };
    let mut outcome = Ok(());
    // The host sends without waiting, so read to the end even after a failure.
    loop {
        match channel.recv()? {
            Step::Finish => break,
            step => outcome = outcome.and_then(|()| restore.take(step)),
        }
    }
    outcome?;
    if restore.steps > STEPS_SYNCED_SINGLY && !is_probe {
        fs::syncfs(root.folder(&WsPath::root())?)?;
    }
    channel.send(&restore.undisturbed)
}

impl Restore<'_> {
    fn take(&mut self, step: Step) -> Result<(), Fault> {
        match step {
            Step::Finish => Ok(()),
            Step::Chunk(chunk) => {
                let mut staged = self.take_content()?;
                staged.file.write_all(&chunk)?;
                self.content = Some(staged);
                Ok(())
            }
            Step::PutFile { path, mode, expect, is_backdated } => {
                let staged = self.take_content()?;
                if is_backdated {
                    staged.file.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO)?;
                }
                if self.steps < STEPS_SYNCED_SINGLY && !self.is_probe {
                    staged.file.sync_all()?;
                }
                self.change(&path, expect, |folder, name| {
                    staged.place(folder, name, mode, expect.is_some())
                })
            }
            // Its first name may have been passed over, and then be another file's.
            Step::PutHardLink { .. } if !self.undisturbed => Ok(()),
            Step::PutHardLink { path, to, expect } => {
                let root = self.root;
                self.change(&path, expect, |folder, name| {
                    let (from, passing) =
                        (root.folder(&to.parent().unwrap_or_default())?, passing_name());
                    fs::linkat(from, to.name(), folder, &passing, AtFlags::empty())?;
                    settle(folder, &passing, name, expect.is_some())
                })
            }
            Step::Move { from, to } => {
                let root = self.root;
                self.change(&to, None, |folder, name| {
                    let old = Writable::new(root.folder(&from.parent().unwrap_or_default())?)?;
                    rename((&old.fd, from.name()), (folder, name), false)?;
                    fs::fsync(&old.fd)
                })
            }
            Step::PutLink { path, target, expect } => self.change(&path, expect, |folder, name| {
                let passing = passing_name();
                fs::symlinkat(&target[..], folder, &passing)?;
                settle(folder, &passing, name, expect.is_some())
            }),
            Step::Remove { path, expect } => self.change(&path, Some(expect), |folder, name| {
                fs::unlinkat(folder, name, AtFlags::empty())
            }),
            Step::MakeFolder(path) => self.change(&path, None, |folder, name| {
                fs::mkdirat(folder, name, Mode::from_raw_mode(0o700))
            }),
            Step::RemoveFolder(path) if self.is_probe => {
                match self.root.folder(&path.parent().unwrap_or_default()) {
                    Ok(parent) if look(&parent, path.name())?.is_some() => {
                        super::change::remove_tree(&Writable::new(parent)?.fd, path.name(), 0)
                    }
                    _ => Ok(()),
                }
            }
            Step::RemoveFolder(path) => self
                .change(&path, None, |folder, name| fs::unlinkat(folder, name, AtFlags::REMOVEDIR)),
            Step::SetMode { path, mode } => {
                let root = self.root;
                self.change(&path, None, |_, _| {
                    fs::fchmod(root.open_exact(&path, OFlags::RDONLY)?, Mode::from_raw_mode(mode))
                })
            }
        }
    }

    fn take_content(&mut self) -> Result<Staged, Fault> {
        self.content.take().map_or_else(|| Staged::new(self.root), Ok)
    }

    fn change(
        &mut self,
        path: &WsPath,
        expect: Option<BlobId>,
        act: impl FnOnce(&OwnedFd, &[u8]) -> Result<(), Errno>,
    ) -> Result<(), Fault> {
        self.steps += 1;
        let parent =
            path.parent().ok_or(Fault::new(FaultKind::Invalid, "A step names no file."))?;
        let attempt = || {
            let folder = Writable::new(self.root.folder(&parent)?)?;
            if !self.is_probe && expect.is_some() && self.content_at(&folder.fd, path) != expect {
                return Err(Errno::EXIST);
            }
            act(&folder.fd, path.name())?;
            let must_sync = self.steps <= STEPS_SYNCED_SINGLY && !self.is_probe;
            if must_sync { fs::fsync(&folder.fd) } else { Ok(()) }
        };
        match attempt() {
            Err(
                Errno::EXIST
                | Errno::NOENT
                | Errno::NOTEMPTY
                | Errno::NOTDIR
                | Errno::ISDIR
                | Errno::LOOP,
            ) => self.undisturbed = false,
            outcome => outcome.map_err(|errno| Fault::from(errno).at(path))?,
        }
        Ok(())
    }

    fn content_at(&self, folder: &OwnedFd, path: &WsPath) -> Option<BlobId> {
        if kind(&look(folder, path.name()).ok()??) == FileType::Symlink {
            let target = fs::readlinkat(folder, path.name(), Vec::new()).ok()?;
            return Some(chunks::blob_id(target.as_bytes()));
        }
        let (file, before) = self.root.file(path).ok()?;
        let id = chunks::content_id(&file, before.st_size as u64).ok()?;
        (stamp(&fs::fstat(&file).ok()?) == stamp(&before)).then_some(id)
    }
}
