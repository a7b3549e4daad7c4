//! The workload's processes, as /proc shows them.

use std::collections::HashSet;
use std::fs;
use std::sync::LazyLock;

use rustix::process::{Pid, getpid};

use super::Job;

pub struct Entry {
    pub pid: Pid,
    parent: i32,
    pub threads: u64,
    /// With those of the children that it has reaped.
    pub cpu_ticks: u64,
    pub is_terminals_shell: bool,
    /// If it has a terminal: its process group, and the group that has the keyboard.
    pub terminal_groups: Option<(i32, i32)>,
    is_dead: bool,
}

/// Every living process that descends from the daemon.
pub fn all() -> Vec<Entry> {
    let own = getpid();
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let mut others: Vec<Entry> = pids.filter(|pid| *pid != own).filter_map(Entry::read).collect();
    if !own.is_init() {
        let mut ours = HashSet::from([own.as_raw_pid()]);
        while others
            .iter()
            .any(|one| ours.contains(&one.parent) && ours.insert(one.pid.as_raw_pid()))
        {}
        others.retain(|one| ours.contains(&one.pid.as_raw_pid()));
    }
    others.retain(|one| !one.is_dead);
    others
}

impl Entry {
    pub fn read(pid: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| {
            fields.get(number - 3).and_then(|text| text.parse::<u64>().ok()).unwrap_or(0)
        };
        let (parent, leads_session) = (field(4) as i32, field(6) as i32 == pid.as_raw_pid());
        Some(Self {
            pid,
            parent,
            threads: field(20),
            cpu_ticks: (14..=17).map(field).sum(),
            is_terminals_shell: leads_session && field(7) != 0 && parent == getpid().as_raw_pid(),
            terminal_groups: (field(7) != 0).then(|| (field(5) as i32, field(8) as i32)),
            is_dead: fields.first() == Some(&"Z") && field(20) <= 1,
        })
    }

    pub fn number(&self) -> u32 {
        self.pid.as_raw_pid() as u32
    }

    pub fn command(&self) -> String {
        const MOST_CHARS: usize = 300;
        self.file("cmdline").replace('\0', " ").trim().chars().take(MOST_CHARS).collect()
    }

    pub fn job(&self) -> Option<Job> {
        let limits = self.file("limits");
        let values = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
        values.split_whitespace().nth(1)?.parse().ok().map(Job)
    }

    pub fn pipeline(&self) -> Option<super::Pipeline> {
        Some(super::Pipeline(self.job()?, self.terminal_groups.map(|(own, _)| own)))
    }

    /// To disk, with what the children that it has reaped wrote.
    pub fn written_bytes(&self) -> u64 {
        const FUSE: u32 = 0x6573_5546;
        // The kernel counts no writes to virtiofs, so there every write counts, to pipes too.
        static IS_UNCOUNTED: LazyLock<bool> = LazyLock::new(|| {
            rustix::fs::statfs(choir_types::WsPath::MOUNT)
                .is_ok_and(|found| found.f_type as u32 == FUSE)
        });
        number_after(&self.file("io"), if *IS_UNCOUNTED { "wchar:" } else { "write_bytes:" })
    }

    /// What is its own, and not a cached file.
    pub fn memory_bytes(&self) -> u64 {
        number_after(&self.file("status"), "RssAnon:") * 1024
    }

    pub fn file(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(format!("/proc/{}/{name}", self.pid)).unwrap_or_default())
            .into()
    }
}

/// Reads the `name value` lines of /proc and of cgroups.
pub fn number_after(text: &str, name: &str) -> u64 {
    let mut lines = text.lines().map(str::split_whitespace);
    lines
        .find_map(|mut words| {
            words.next().filter(|first| *first == name).and(words.next()?.parse().ok())
        })
        .unwrap_or(0)
}
