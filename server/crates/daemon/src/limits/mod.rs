//! Watches the limits. The kernel enforces most of them silently, so this says what happened, and
//! it stops what would otherwise leave the sandbox unusable.

pub mod disk;
mod disk_use;
pub mod memory;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_daemon_rpc::{Breach, Channel, Fault, Start, calls};
use choir_types::{Enforcement, Limit, Resource};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use self::disk::{Disk, Overrun};
use crate::files::Root;
use crate::processes::{Processes, table};
use crate::unchecked;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// In scheduler periods of 100 ms. Any build is held back for a few.
const THROTTLED_PERIODS: u64 = 20;
const KEPT_NOTICES: usize = 32;
/// The exit code of a command that the limit on one file has killed.
const FILE_TOO_LARGE: i32 = 128 + rustix::process::Signal::XFSZ.as_raw();

pub struct LimitMonitor {
    pub began: Instant,
    pub disk: Disk,
    /// Held until an overrun is announced, so that a command which ends meanwhile hears of it.
    checking_disk: tokio::sync::Mutex<()>,
    /// Lines for the errors of the commands that are running.
    pub notices: broadcast::Sender<String>,
    breaches: broadcast::Sender<Breach>,
    /// Made at the start, so that the host hears of what happens before it listens.
    unheard: Mutex<Option<broadcast::Receiver<Breach>>>,
    limits: Vec<Limit>,
    counters: Mutex<Vec<Counter>>,
}

struct Counter {
    resource: Resource,
    file: File,
    reported: u64,
}

impl Counter {
    fn has_risen(&mut self) -> bool {
        let (name, step) = match self.resource {
            Resource::Memory => ("oom_kill", 1),
            Resource::Processes => ("max", 1),
            _ => ("nr_throttled", THROTTLED_PERIODS),
        };
        let mut text = [0; 1024];
        let length = self.file.read_at(&mut text, 0).unwrap_or(0);
        let count = table::number_after(&String::from_utf8_lossy(&text[..length]), name);
        let risen = count >= self.reported + step;
        self.reported = if risen { count } else { self.reported };
        risen
    }
}

impl LimitMonitor {
    pub fn start(start: &Start, root: &Root, processes: Arc<Processes>) -> io::Result<Arc<Self>> {
        let counter = |&(resource, descriptor)| {
            Ok(Counter { resource, file: unchecked::inherited(descriptor)?, reported: 0 })
        };
        let folders = [root.path().into(), root.home.clone()];
        let (breaches, unheard) = broadcast::channel(KEPT_NOTICES);
        let monitor = Arc::new(Self {
            began: Instant::now(),
            disk: Disk::new(
                folders,
                most_of(&start.limits, Resource::Disk),
                start.free_floor_bytes,
            ),
            checking_disk: tokio::sync::Mutex::default(),
            notices: broadcast::Sender::new(KEPT_NOTICES),
            breaches,
            unheard: Mutex::new(Some(unheard)),
            limits: start.limits.clone(),
            counters: Mutex::new(start.counters.iter().map(counter).collect::<io::Result<_>>()?),
        });
        if start.is_probe {
            monitor.disk.take_as_empty();
        }
        if monitor.is_by_rlimit(Resource::Memory) {
            tokio::spawn(monitor.clone().guard_memory(processes.clone()));
        }
        tokio::spawn(monitor.clone().guard_disk(processes));
        let counting = monitor.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                counting.look(true).await;
            }
        });
        Ok(monitor)
    }

    pub fn most(&self, resource: Resource) -> u64 {
        most_of(&self.limits, resource)
    }

    pub async fn watch(&self, channel: &mut Channel<calls::WatchLimits>) -> Result<(), Fault> {
        let mut breaches = self.unheard.lock().take().unwrap_or_else(|| self.breaches.subscribe());
        loop {
            if let Ok(breach) = breaches.recv().await {
                channel.send(&breach).await?;
            }
        }
    }

    /// A limit may be why it ended, and its caller should hear that with its result.
    pub async fn after_command(self: &Arc<Self>, code: i32) {
        self.look(code != 0).await;
        if code != 0 {
            self.check_disk(code == FILE_TOO_LARGE).await;
        }
    }

    pub fn report(&self, resource: Resource) {
        let most = resource.amount(self.most(resource));
        let message = match resource {
            Resource::Memory => format!(
                "The sandbox reached its memory limit of {most}, so its largest process was killed. Use less, or raise `sandbox_memory`."
            ),
            Resource::Processes => format!(
                "The sandbox reached its limit of {most} processes, so the command with the most was stopped. Start fewer, or raise `sandbox_processes`."
            ),
            Resource::Output => format!(
                "A command reached the output limit of {most}, so it was stopped. Send its output to a file, or raise `sandbox_output`."
            ),
            _ => format!(
                "The sandbox is being held to its CPU limit of {most} of a core. To go faster, raise `sandbox_cpu_percent`."
            ),
        };
        self.announce(resource, message);
    }

    fn announce(&self, resource: Resource, message: String) {
        let _ = self.notices.send(message.clone());
        let _ = self.breaches.send(Breach { resource, message });
    }

    async fn look(&self, count_processes: bool) {
        let mut reached: Vec<Resource> = self
            .counters
            .lock()
            .iter_mut()
            .filter_map(|one| one.has_risen().then_some(one.resource))
            .collect();
        // An rlimit counts no refusals. It counts the daemon's few threads against the workload.
        if self.is_by_rlimit(Resource::Processes) && count_processes {
            let own = table::Entry::read(rustix::process::getpid());
            let threads: u64 = table::all().iter().chain(&own).map(|one| one.threads).sum();
            reached.extend(
                (threads >= self.most(Resource::Processes) * 9 / 10).then_some(Resource::Processes),
            );
        }
        for resource in reached {
            self.report(resource);
            // A sandbox that is full of processes could not even run `kill`.
            if resource == Resource::Processes
                && let Some(job) = heaviest(|one| Some((one.job()?, one.threads)))
                    .filter(|(_, threads)| *threads > self.most(resource) / 8)
            {
                job.0.halt().await;
            }
        }
    }

    fn is_by_rlimit(&self, resource: Resource) -> bool {
        let is_it = |it: &Limit| (it.resource, it.enforced_by) == (resource, Enforcement::Rlimit);
        self.limits.iter().any(is_it)
    }

    /// An rlimit holds each process alone.
    async fn guard_memory(self: Arc<Self>, processes: Arc<Processes>) {
        loop {
            processes.any().await;
            // Not on another thread, so that the notice is there when the command's end is seen.
            let (has_killed, pause) = memory::enforce(self.most(Resource::Memory));
            if has_killed {
                self.report(Resource::Memory);
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn guard_disk(self: Arc<Self>, processes: Arc<Processes>) {
        let mut pause = disk::SHORTEST_PAUSE;
        loop {
            processes.any().await;
            tokio::time::sleep(pause).await;
            pause = self.check_disk(false).await;
        }
    }

    /// Returns how long the next check can wait.
    async fn check_disk(self: &Arc<Self>, must_walk: bool) -> Duration {
        let (monitor, checking) = (self.clone(), self.checking_disk.lock().await);
        let (pause, overrun) = tokio::task::spawn_blocking(move || monitor.disk.check(must_walk))
            .await
            .unwrap_or_default();
        if let Some(Overrun { writer, complaint }) = overrun {
            self.announce(
                Resource::Disk,
                format!("What was writing has been stopped. {complaint}"),
            );
            drop(checking);
            if let Some(writer) = writer {
                writer.halt().await;
            }
        }
        pause
    }
}

fn most_of(limits: &[Limit], resource: Resource) -> u64 {
    limits.iter().find(|limit| limit.resource == resource).map_or(u64::MAX, |limit| limit.most)
}

/// The group whose processes weigh the most, with that weight.
fn heaviest<G: Eq + std::hash::Hash>(
    weigh: impl Fn(&table::Entry) -> Option<(G, u64)>,
) -> Option<(G, u64)> {
    let mut weights = HashMap::new();
    for (group, weight) in table::all().iter().filter_map(weigh) {
        *weights.entry(group).or_default() += weight;
    }
    weights.into_iter().max_by_key(|(_, weight)| *weight)
}

/// What has been said so far, each line once.
pub fn distinct(notices: &mut broadcast::Receiver<String>) -> Vec<String> {
    let mut lines = Vec::new();
    while !notices.is_empty() {
        lines.extend(notices.try_recv().ok().filter(|line| !lines.contains(line)));
    }
    lines
}
