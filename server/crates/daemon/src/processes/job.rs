//! A job is a command or a terminal, with all that descends from it.
//!
//! Its mark is its limit on file locks, which Linux has long ignored. Unlike a process group or a
//! variable, that is inherited through `setsid` and `env -i`. A seccomp filter, which is inherited
//! too and which nothing can remove, keeps it from being changed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::table::{self, Entry};

const AGENTS: u64 = 1 << 61;
const PART_BITS: u32 = 20;
const PART: u64 = (1 << PART_BITS) - 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Job(pub(super) u64);

impl Job {
    /// `run/2` is a part of `run`.
    pub fn named(name: &str, by_agent: bool) -> Self {
        let hash = |text: &str| {
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            hasher.finish()
        };
        let (whole, part) =
            name.split_once('/').map_or((name, 0), |(whole, part)| (whole, hash(part) % PART + 1));
        Self(((hash(whole) << PART_BITS) % AGENTS) | part | if by_agent { AGENTS } else { 0 })
    }

    pub fn mark(self) -> u64 {
        self.0
    }

    pub fn is_agents(self) -> bool {
        self.0 & AGENTS != 0
    }

    pub fn includes(self, other: Self) -> bool {
        let ignored = if self.0 & PART == 0 { AGENTS | PART } else { AGENTS };
        self.0 | ignored == other.0 | ignored
    }

    pub async fn end(self) {
        end_where(|process| process.job().is_some_and(|job| self.includes(job))).await;
    }

    /// Ends it, but a terminal's own shell is only interrupted, as by Ctrl-C.
    pub async fn halt(self) {
        let is_ours = |process: &Entry| process.job() == Some(self);
        for shell in
            table::all().iter().filter(|process| process.is_terminals_shell && is_ours(process))
        {
            let _ = kill_process(shell.pid, Signal::INT);
        }
        end_where(|process| !process.is_terminals_shell && is_ours(process)).await;
    }
}

/// Refuses every call that sets the limit on file locks.
pub fn mark_filter() -> Result<BpfProgram, BackendError> {
    /// x86-64 has a second numbering of its calls.
    const X32_BIT: i64 = 0x4000_0000;
    let is_mark = |argument| {
        let locks = libc::RLIMIT_LOCKS as u64;
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, locks)
    };
    let sets = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
    let rules = [
        (libc::SYS_setrlimit, SeccompRule::new(vec![is_mark(0)?])?),
        (libc::SYS_prlimit64, SeccompRule::new(vec![is_mark(1)?, sets])?),
    ];
    let twins = |(call, rule): (i64, SeccompRule)| {
        [(call, vec![rule.clone()]), (call | X32_BIT, vec![rule])]
    };
    SeccompFilter::new(
        rules.into_iter().flat_map(twins).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}

/// A job, or in a terminal just one of the things that its shell has started.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pipeline(pub(super) Job, pub(super) Option<i32>);

impl Pipeline {
    pub async fn halt(self) {
        let is_ours = |process: &Entry| process.pipeline() == Some(self);
        // A shell is charged with what its finished commands wrote, as in a loop. That gets a Ctrl-C.
        for shell in
            table::all().iter().filter(|process| process.is_terminals_shell && is_ours(process))
        {
            for group in shell
                .terminal_groups
                .into_iter()
                .flat_map(<[i32; 2]>::from)
                .filter_map(Pid::from_raw)
            {
                let _ = kill_process_group(group, Signal::INT);
            }
        }
        end_where(|process| !process.is_terminals_shell && is_ours(process)).await;
    }
}

pub async fn end_where(is_member: impl Fn(&Entry) -> bool) {
    // Each death makes room for a fork, so all are stopped before any is killed.
    for _ in 0..200 {
        let members: Vec<Entry> = table::all().into_iter().filter(&is_member).collect();
        if members.is_empty() {
            return;
        }
        for signal in [Signal::STOP, Signal::KILL] {
            for member in &members {
                let _ = kill_process(member.pid, signal);
            }
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Gives them a moment to close their files before they are killed.
pub async fn end_gently(pids: &[u32]) {
    const GRACE: Duration = Duration::from_secs(3);
    let is_member = |process: &Entry| pids.contains(&process.number());
    for member in table::all().into_iter().filter(is_member) {
        let _ = kill_process(member.pid, Signal::TERM);
    }
    let began = std::time::Instant::now();
    while began.elapsed() < GRACE && table::all().iter().any(is_member) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    end_where(is_member).await;
}
