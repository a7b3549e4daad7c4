//! One inotify instance, and the path of each folder that it watches.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use choir_types::WsPath;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

pub struct Watches {
    instance: OwnedFd,
    events: WatchFlags,
    folders: HashMap<i32, WsPath>,
}

impl Watches {
    pub fn new(events: WatchFlags) -> Result<Self, Errno> {
        let instance = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { instance, events: events | WatchFlags::EXCL_UNLINK, folders: HashMap::new() })
    }

    /// For a folder that has moved, this gives its watch the new path.
    pub fn add(&mut self, folder: &OwnedFd, path: &WsPath) -> Result<(), Errno> {
        let watch = inotify::add_watch(
            &self.instance,
            format!("/proc/self/fd/{}", folder.as_raw_fd()),
            self.events,
        )?;
        self.folders.insert(watch, path.clone());
        Ok(())
    }

    pub fn folders(&self) -> impl Iterator<Item = &WsPath> {
        self.folders.values()
    }

    pub fn descriptor(&self) -> io::Result<OwnedFd> {
        self.instance.try_clone()
    }

    /// Gives the folder and the name of each event that was waiting. False if some were lost.
    pub fn drain(&mut self, mut take: impl FnMut(&WsPath, &[u8], ReadFlags)) -> bool {
        // Counted first, so that a writer who never stops cannot keep this going.
        let Ok(waiting) = rustix::io::ioctl_fionread(&self.instance) else { return false };
        let mut buffer = vec![MaybeUninit::uninit(); waiting as usize + 64];
        let (mut reader, mut is_whole, mut is_done) =
            (Reader::new(&self.instance, &mut buffer), true, waiting == 0);
        while !is_done {
            let Ok(event) = reader.next() else { return false };
            is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let Some((folder, name)) =
                self.folders.get(&event.wd()).zip(event.file_name())
            {
                take(folder, name.to_bytes(), event.events());
            }
            is_done = reader.is_buffer_empty();
        }
        is_whole
    }
}
