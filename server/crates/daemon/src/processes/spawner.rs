//! A thread that starts processes, which inherit what it has given up.
//!
//! Landlock lets a process debug only those of its own domain. So that an agent's commands can
//! still see each other, they share one domain, and so one parent thread.

use std::io;
use std::sync::mpsc;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr,
};

type Work = Box<dyn FnOnce() + Send>;

/// The default is the calling thread.
#[derive(Clone, Default)]
pub struct Spawner(Option<mpsc::Sender<Work>>);

impl Spawner {
    /// Another thread, with this one's restrictions and those that `restrict` adds.
    pub fn restricted<T: Send + 'static>(
        &self,
        restrict: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<(Self, T)> {
        let (sender, queue) = mpsc::channel::<Work>();
        let serve = move || queue.into_iter().for_each(|work| work());
        self.run(|| std::thread::Builder::new().spawn(serve))?;
        let spawner = Self(Some(sender));
        spawner.run(restrict).map(|outcome| (spawner, outcome))
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let Some(thread) = &self.0 else { return work() };
        let (done, outcome) = mpsc::sync_channel(1);
        let _ = thread.send(Box::new(move || drop(done.send(work()))));
        outcome.recv().expect("the thread lasts as long as its sender")
    }
}

/// Takes away no file, but what this thread starts can no longer trace other processes, nor reach
/// their memory or descriptors.
pub fn enter_own_domain() -> io::Result<()> {
    let everywhere = PathBeneath::new(PathFd::new("/").map_err(io::Error::other)?, AccessFs::Refer);
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let enter =
        || ruleset.handle_access(AccessFs::Refer)?.create()?.add_rule(everywhere)?.restrict_self();
    enter().map(drop).map_err(io::Error::other)
}
