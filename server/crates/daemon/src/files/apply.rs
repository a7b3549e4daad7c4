//! Carrying out a restore.
//!
//! A step that finds something other than what the host expects is passed over. The host then
//! takes a checkpoint of the newcomer and plans again, so nothing unsaved is ever replaced.

use std::io::Write;
use std::os::fd::OwnedFd;

use choir_api::WsPath;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::fetch::read_whole;
use super::root::{Root, Writable, kind, look};
use super::staged::{Staged, passing_name, settle};
use crate::blob;
use crate::channel::BlockingChannel;
use crate::protocol::{BlobId, Fault, FaultKind, Step};

/// Up to here each change is synced alone. Past it, one sync of the file system is cheaper.
const STEPS_SYNCED_SINGLY: usize = 64;

struct Restore<'a> {
    root: &'a Root,
    content: Option<Staged>,
    steps: usize,
    undisturbed: bool,
}

pub fn serve(root: &Root, channel: &mut BlockingChannel) -> Result<(), Fault> {
    let mut restore = Restore { root, content: None, steps: 0, undisturbed: true };
    let mut outcome = Ok(());
    // The host sends without waiting, so read to the end even after a failure.
    loop {
        match channel.recv()? {
            Step::Finish => break,
            step => outcome = outcome.and_then(|()| restore.take(step)),
        }
    }
    outcome?;
    if restore.steps > STEPS_SYNCED_SINGLY {
        fs::syncfs(root.folder(&WsPath::root())?)?;
    }
    channel.reply(&restore.undisturbed)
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
            Step::PutFile { path, mode, expect } => {
                let staged = self.take_content()?;
                if self.steps < STEPS_SYNCED_SINGLY {
                    staged.file.sync_all()?;
                }
                self.change(&path, expect, |folder, name| {
                    staged.place(folder, name, mode, expect.is_some())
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
            if expect.is_some() && self.content_at(&folder.fd, path) != expect {
                return Err(Errno::EXIST);
            }
            act(&folder.fd, path.name())?;
            if self.steps <= STEPS_SYNCED_SINGLY { fs::fsync(&folder.fd) } else { Ok(()) }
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
        let content = match kind(&look(folder, path.name()).ok()??) {
            FileType::Symlink => fs::readlinkat(folder, path.name(), Vec::new()).ok()?.into_bytes(),
            _ => read_whole(self.root, path).ok()?.0,
        };
        Some(blob::id_of(&content))
    }
}
