//! What the sandbox uses now.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_types::{ProcessInfo, Usage};

use crate::limits::{LimitMonitor, memory};
use crate::processes::Job;
use crate::processes::table::{self, Entry};
use crate::services::Services;

const SAMPLE_FOR: Duration = Duration::from_millis(300);
const LISTED_PROCESSES: usize = 100;

pub async fn measure(monitor: &Arc<LimitMonitor>, services: &Services) -> Usage {
    let ticks = |all: &[Entry]| {
        all.iter()
            .chain(&Entry::read(rustix::process::getpid()))
            .map(|one| one.cpu_ticks)
            .sum::<u64>()
    };
    let (before, began) = (ticks(&table::all()), Instant::now());
    tokio::time::sleep(SAMPLE_FOR).await;
    let all = table::all();
    let cpu_seconds =
        ticks(&all).saturating_sub(before) as f64 / rustix::param::clock_ticks_per_second() as f64;
    let cpu_percent = (100.0 * cpu_seconds / began.elapsed().as_secs_f64()) as u64;

    let mut by_memory: Vec<(u64, &Entry)> =
        all.iter().map(|one| (one.memory_bytes(), one)).collect();
    by_memory.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    let describe = |(memory_bytes, one): &(u64, &Entry)| ProcessInfo {
        pid: one.pid.as_raw_pid(),
        command: one.command(),
        memory_bytes: *memory_bytes,
        by_agent: one.job().is_some_and(Job::is_agents) && !services.owns(one.job()),
    };
    let disk = monitor.clone();
    Usage {
        cpu_percent,
        memory_bytes: by_memory.iter().map(|(bytes, _)| bytes).sum::<u64>() + memory::in_tmpfs(),
        threads: all.iter().map(|one| one.threads).sum(),
        uptime_seconds: monitor.began.elapsed().as_secs(),
        processes: by_memory.iter().take(LISTED_PROCESSES).map(describe).collect(),
        ports: crate::ports::listeners(&all).into_keys().collect(),
        disk_bytes: tokio::task::spawn_blocking(move || disk.disk.used()).await.unwrap_or_default(),
    }
}
