//! Answers each system call that is handed over. One that has to wait gets a thread of its own.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use choir_git_config::config;
use parking_lot::Mutex;
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::caller::{Caller, handle_path};
use super::emulation::{Done, Emulator};
use super::layout::{Kind, Layout, Role};
use super::rules::{Rules, Stop, Verdict};
use super::syscalls::Syscall;
use super::unchecked::{self, Notification};
use crate::unchecked::is_open_for_writing;

const WAITING_CALLS: usize = 64;
const LOOK_EVERY: Duration = Duration::from_millis(1);

/// A change in words, and where the person's answer goes.
pub type Question = (String, oneshot::Sender<bool>);

pub struct Supervisor {
    listener: OwnedFd,
    root: PathBuf,
    /// Held from each check to the end of its change.
    layout: Mutex<Layout>,
    questions: mpsc::Sender<Question>,
    waiting: Arc<Semaphore>,
    /// Each lives until what was written to it is in place, or refused.
    aside: Mutex<Vec<Weak<File>>>,
}

impl Supervisor {
    pub fn run(listener: OwnedFd, layout: Layout, questions: mpsc::Sender<Question>) {
        let (root, waiting) = (layout.root.clone(), Arc::new(Semaphore::new(WAITING_CALLS)));
        let this = Arc::new(Self {
            listener,
            root,
            layout: layout.into(),
            questions,
            waiting,
            aside: Mutex::default(),
        });
        loop {
            let Ok(call) = unchecked::receive(&this.listener) else { continue };
            if call.number == libc::SYS_exit_group {
                this.let_exit(call);
                continue;
            }
            match this.attempt(&call, &[]) {
                Err(Stop::NeedsApproval(_)) => this.apart(call, move |this| {
                    this.answer(call, this.with_approvals(|approved| this.attempt(&call, approved)))
                }),
                outcome => this.answer(call, outcome),
            }
        }
    }

    fn let_exit(self: &Arc<Self>, call: Notification) {
        let mut closed = self.aside.lock().clone();
        closed.retain(|file| file.upgrade().is_some_and(|file| !is_open_for_writing(&file)));
        let (this, must_wait) = (self.clone(), !closed.is_empty());
        let wait = move || {
            while closed.iter().any(|file| file.strong_count() > 0) {
                std::thread::sleep(LOOK_EVERY);
            }
            unchecked::hand_back(&this.listener, &call);
        };
        if !must_wait || std::thread::Builder::new().spawn(wait).is_err() {
            unchecked::hand_back(&self.listener, &call);
        }
    }

    fn attempt(&self, call: &Notification, approved: &[String]) -> Verdict<Done> {
        let syscall = Syscall::decode(call.number, call.arguments).ok_or(Stop::Elsewhere)?;
        let layout = &mut *self.layout.lock();
        // Its program may have been killed while the person made up their mind.
        if !approved.is_empty() && !unchecked::is_waiting(&self.listener, call) {
            return Err(Errno::INTR.into());
        }
        let caller = Caller { thread: call.thread, root: &self.root };
        Emulator { caller, rules: Rules { layout, approved } }.perform(&syscall)
    }

    /// Everything is checked again after each answer.
    fn with_approvals<T>(&self, attempt: impl Fn(&[String]) -> Verdict<T>) -> Verdict<T> {
        let mut approved = Vec::new();
        loop {
            match attempt(&approved) {
                Err(Stop::NeedsApproval(change)) if self.is_approved(&change) => {
                    approved.push(change)
                }
                outcome => return outcome,
            }
        }
    }

    fn is_approved(&self, change: &str) -> bool {
        let (reply, answer) = oneshot::channel();
        self.questions.blocking_send((change.into(), reply)).is_ok()
            && answer.blocking_recv().unwrap_or_default()
    }

    fn apart(self: &Arc<Self>, call: Notification, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let (this, place) = (self.clone(), self.waiting.clone().try_acquire_owned());
        let started = place.ok().and_then(|place| {
            std::thread::Builder::new().spawn(move || (work(&this), drop(place))).ok()
        });
        if started.is_none() {
            unchecked::finish(&self.listener, &call, libc::EAGAIN);
        }
    }

    fn answer(self: &Arc<Self>, call: Notification, outcome: Verdict<Done>) {
        match outcome {
            Ok(Done::Nothing) => unchecked::finish(&self.listener, &call, 0),
            Ok(Done::Opened { file, flags }) => {
                let sent = unchecked::send_file(&self.listener, &call, file, flags);
                sent.unwrap_or_else(|error| self.answer(call, Err(error.into())))
            }
            Ok(Done::Pipe { handle, flags }) => self.apart(call, move |this| {
                let opened = reopened(&handle, flags - OFlags::CREATE - OFlags::NOFOLLOW);
                this.answer(call, opened.map(|file| Done::Opened { file, flags }))
            }),
            Ok(Done::Aside { file, path, kind, flags }) => self.apart(call, move |this| {
                if let Err(error) = this.write_aside(call, (file, flags), &path, kind) {
                    this.answer(call, Err(error));
                }
            }),
            Err(Stop::Elsewhere) => unchecked::hand_back(&self.listener, &call),
            Err(Stop::NeedsApproval(_)) => unchecked::finish(&self.listener, &call, libc::EACCES),
            Err(Stop::Failed(error)) => {
                unchecked::finish(&self.listener, &call, error.raw_os_error().unwrap_or(libc::EIO))
            }
        }
    }

    /// As `cp`, `tar` and editors write. Meanwhile `path` is empty.
    fn write_aside(
        self: &Arc<Self>,
        call: Notification,
        (file, flags): (OwnedFd, OFlags),
        path: &Path,
        kind: Kind,
    ) -> Verdict {
        let ours = Arc::new(File::from(reopened(&file, OFlags::RDONLY)?));
        self.aside.lock().retain(|file| file.strong_count() > 0);
        self.aside.lock().push(Arc::downgrade(&ours));
        self.answer(call, Ok(Done::Opened { file, flags }));
        while is_open_for_writing(&ours) {
            std::thread::sleep(LOOK_EVERY);
        }
        let content = config::read(handle_path(&*ours).as_ref()).unwrap_or_default();
        let put = |approved: &[String]| {
            let layout = &mut *self.layout.lock();
            let found = path.symlink_metadata()?;
            let is_unchanged = found.len() == 0 && path.canonicalize()? == path;
            if !is_unchanged || !matches!(layout.role(path), Role::Vetted(now) if now == kind) {
                return Ok(());
            }
            Rules { layout, approved }.replace(path, kind, &content, ours.metadata()?.mode())
        };
        if self.with_approvals(put).is_err() {
            // Its program has been told that it is written.
            let _layout = self.layout.lock();
            if path.canonicalize()? == path {
                io::Write::write_all(
                    &mut File::create_new(path.with_extension("refused"))?,
                    &content,
                )?;
            }
        }
        Ok(())
    }
}

fn reopened(handle: &OwnedFd, flags: OFlags) -> Verdict<OwnedFd> {
    Ok(fs::open(handle_path(handle), flags | OFlags::CLOEXEC, Mode::empty())?)
}
