//! A cgroup for each sandbox's workload, in v2 or v1.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use choir_api::{Enforcement, Resource};
use serde::{Deserialize, Serialize};

use super::Caps;
use super::hierarchy::{self, Hierarchy};

const PREFIX: &str = "choir-";
const PERIOD_MICROSECONDS: u64 = 100_000;

#[derive(Default)]
pub struct Cgroups {
    /// This server's folder in each hierarchy. The lock on it tells other servers that it is in use.
    parents: Vec<(Hierarchy, File)>,
    made: AtomicU64,
}

/// Removed once it is dropped and its processes have ended.
pub struct Group {
    folders: Vec<PathBuf>,
    pub files: GroupFiles,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GroupFiles {
    pub joins: Vec<PathBuf>,
    pub counters: Vec<(Resource, PathBuf)>,
}

impl Cgroups {
    /// Keeps the hierarchies in which a trial group really takes its limits.
    pub fn discover(caps: &Caps) -> Self {
        let usable = |hierarchy: Hierarchy| {
            sweep(&hierarchy.folder);
            let (parent, lock) = (0..3).find_map(|_| claim(&hierarchy).ok())?;
            let works =
                configure(&parent, &parent.folder.join("trial"), caps, &mut GroupFiles::default())
                    .is_ok();
            let _ = if works {
                fs::remove_dir(parent.folder.join("trial"))
            } else {
                remove_with_children(&parent.folder)
            };
            works.then_some((parent, lock))
        };
        let mut parents: Vec<_> = hierarchy::own().into_iter().filter_map(usable).collect();
        // In a login session the group is shared.
        if parents.is_empty() && super::systemd::enter_own_scope() {
            parents = hierarchy::own().into_iter().filter_map(usable).collect();
        }
        Self { parents, made: 0.into() }
    }

    pub fn enforcement(&self, resource: Resource) -> Option<Enforcement> {
        let (parent, _) =
            self.parents.iter().find(|(parent, _)| parent.resources.contains(&resource))?;
        Some(if parent.is_v2 { Enforcement::CgroupV2 } else { Enforcement::CgroupV1 })
    }

    pub fn create(&self, caps: &Caps) -> io::Result<Group> {
        let name = self.made.fetch_add(1, Ordering::Relaxed).to_string();
        let mut group = Group { folders: Vec::new(), files: GroupFiles::default() };
        for (parent, _) in &self.parents {
            let folder = parent.folder.join(&name);
            group.folders.push(folder.clone());
            configure(parent, &folder, caps, &mut group.files).map_err(|error| {
                io::Error::other(format!(
                    "The cgroup {} could not be made: {error}. Restart the server.",
                    folder.display()
                ))
            })?;
        }
        Ok(group)
    }

    pub async fn remove(&self) {
        remove_when_empty(self.parents.iter().map(|(parent, _)| parent.folder.clone()).collect())
            .await;
    }
}

impl Group {
    /// A tenth of the usual share, when others want the CPU too. `nice` counts only within a group.
    pub fn give_way(&self) {
        for folder in &self.folders {
            for (file, weight) in [("cpu.weight", "10"), ("cpu.shares", "102")] {
                let _ = fs::write(folder.join(file), weight);
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(remove_when_empty(std::mem::take(&mut self.folders)));
        }
    }
}

/// Fails if another server's sweep takes the folder before it is locked.
fn claim(own: &Hierarchy) -> io::Result<(Hierarchy, File)> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let folder = own.folder.join(format!("{PREFIX}{}-{now:x}", std::process::id()));
    fs::create_dir(&folder)?;
    let lock = File::open(&folder)?;
    lock.lock()?;
    folder.metadata()?;
    let resources = if own.is_v2 { hierarchy::hand_down(&folder) } else { own.resources.clone() };
    Ok((Hierarchy { folder, is_v2: own.is_v2, resources }, lock))
}

/// Removes what servers that were killed left behind.
fn sweep(own: &Path) {
    for entry in fs::read_dir(own).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = remove_with_children(&entry.path());
        }
    }
}

fn configure(
    parent: &Hierarchy,
    folder: &Path,
    caps: &Caps,
    files: &mut GroupFiles,
) -> io::Result<()> {
    fs::create_dir(folder)?;
    let set = |file: &str, value: &dyn ToString| fs::write(folder.join(file), value.to_string());
    let quota = caps.cpu_percent * PERIOD_MICROSECONDS / 100;
    for &resource in &parent.resources {
        // The swap files are missing on a kernel that does not count swap.
        let counter = match (resource, parent.is_v2) {
            (Resource::Cpu, true) => {
                set("cpu.max", &format!("{quota} {PERIOD_MICROSECONDS}")).map(|()| "cpu.stat")
            }
            // v1 refuses a quota above that of a group further up, which then holds it lower.
            (Resource::Cpu, false) => match set("cpu.cfs_quota_us", &quota) {
                Err(error) if error.kind() != ErrorKind::InvalidInput => Err(error),
                _ => Ok("cpu.stat"),
            },
            (Resource::Memory, true) => set("memory.max", &caps.memory_bytes)
                .inspect(|()| drop(set("memory.swap.max", &0)))
                .map(|()| "memory.events"),
            (Resource::Memory, false) => set("memory.limit_in_bytes", &caps.memory_bytes)
                .inspect(|()| drop(set("memory.memsw.limit_in_bytes", &caps.memory_bytes)))
                .map(|()| "memory.oom_control"),
            _ => set("pids.max", &caps.processes).map(|()| "pids.events"),
        };
        files.counters.push((resource, folder.join(counter?)));
    }
    // A new child has one thread, and moving just a thread spares a system-wide lock.
    files.joins.push(folder.join(if parent.is_v2 { "cgroup.procs" } else { "tasks" }));
    Ok(())
}

fn remove_with_children(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten().filter(|entry| entry.path().is_dir()) {
        let _ = fs::remove_dir(entry.path());
    }
    fs::remove_dir(folder)
}

async fn remove_when_empty(mut folders: Vec<PathBuf>) {
    for _ in 0..200 {
        folders.retain(|folder| {
            remove_with_children(folder).is_err_and(|error| error.kind() != ErrorKind::NotFound)
        });
        if folders.is_empty() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
