//! The limit on total memory, where no cgroup holds it.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::processes::table::{self, Entry, number_after};

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Pauses are chosen so that nothing slower than this passes the limit unseen.
const FASTEST_BYTES_A_SECOND: f64 = 4e9;

struct Held {
    pid: Pid,
    private: u64,
    shared: u64,
}

/// Kills the largest process if they are over `limit` together. Returns whether it did, and how long
/// the next check can wait.
pub fn enforce(limit: u64) -> (bool, Duration) {
    let all = table::all();
    let mut held: Vec<Held> = all.iter().map(resident).collect();
    if total(&held) > limit {
        held = all.iter().map(|one| proportional(one).unwrap_or_else(|| resident(one))).collect();
    }
    let (used, largest) = (total(&held), held.iter().max_by_key(|one| one.private + one.shared));
    let has_killed =
        used > limit && largest.is_some_and(|one| kill_process(one.pid, Signal::KILL).is_ok());
    let pause = Duration::from_secs_f64(limit.saturating_sub(used) as f64 / FASTEST_BYTES_A_SECOND);
    (has_killed, pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
}

fn total(held: &[Held]) -> u64 {
    // A file of `/dev/shm` that is mapped is both.
    let shared = held.iter().map(|one| one.shared).sum::<u64>().max(in_tmpfs());
    held.iter().map(|one| one.private).sum::<u64>() + shared
}

/// Quick, but a page that a fork shares counts for each process.
fn resident(process: &Entry) -> Held {
    held_in(process.pid, &process.file("status"), ["RssAnon:", "VmSwap:", "RssShmem:"])
}

fn proportional(process: &Entry) -> Option<Held> {
    let text = Some(process.file("smaps_rollup")).filter(|text| text.contains("Pss_Anon:"))?;
    Some(held_in(process.pid, &text, ["Pss_Anon:", "SwapPss:", "Pss_Shmem:"]))
}

fn held_in(pid: Pid, text: &str, names: [&str; 3]) -> Held {
    let [anonymous, swapped, shared] = names.map(|name| number_after(text, name) * 1024);
    Held { pid, private: anonymous + swapped, shared }
}

/// In host mode it is not ours.
pub fn in_tmpfs() -> u64 {
    let own =
        ["/tmp", "/dev/shm", "/run"].into_iter().filter(|_| rustix::process::getpid().is_init());
    own.filter_map(|folder| rustix::fs::statvfs(folder).ok())
        .map(|found| (found.f_blocks - found.f_bfree) * found.f_frsize)
        .sum()
}
