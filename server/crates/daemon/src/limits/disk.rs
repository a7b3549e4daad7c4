//! The disk limit, without file system quotas.
//!
//! A walk of the files is exact but slow, and the file system's free space is quick to read but
//! shared. So free space is read often, and says when a walk is needed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use choir_types::format::binary_bytes;
use parking_lot::Mutex;
use rustix::process::Pid;

use super::disk_use::DiskUse;
use crate::processes::{Pipeline, table};

pub const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Pauses are chosen so that nothing slower than this passes the limit unseen.
const FASTEST_BYTES_A_SECOND: f64 = 2e9;
/// Growth that is passed over at the limit, so that a shell and `rm` still work.
const SLACK_BYTES: u64 = 1024 * 1024;

pub struct Disk {
    folders: [PathBuf; 2],
    limit: u64,
    pub floor: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    walked: Option<(Instant, Duration)>,
    used: u64,
    free: u64,
    free_at_walk: u64,
    /// Every fall in free space since the last walk, whoever caused it.
    shrunk: u64,
    /// The use at which the limit was last reported.
    reported: u64,
    /// Each process's count, when there was last no need to blame anyone.
    written: HashMap<Pid, u64>,
}

pub struct Overrun {
    pub writer: Option<Pipeline>,
    pub complaint: String,
}

impl Disk {
    pub fn new(folders: [PathBuf; 2], limit: u64, floor: u64) -> Self {
        Self { folders, limit, floor, state: Mutex::default() }
    }

    /// For a probe, whose start must not grow with its files. It walks only once much is written.
    pub fn take_as_empty(&self) {
        let (state, free) = (&mut *self.state.lock(), self.free_bytes());
        (state.free, state.free_at_walk) = (free, free);
        state.walked = Some((Instant::now(), LONGEST_PAUSE));
    }

    /// At most a few seconds old, unless walking takes long.
    pub fn used(&self) -> u64 {
        let state = &mut *self.state.lock();
        if state.walked.is_none_or(|(at, took)| at.elapsed() > took * 10) {
            self.walk(state);
        }
        state.used
    }

    /// How much more may be written, and what to say to a writer who needs more.
    pub fn room(&self) -> (u64, String) {
        let state = &mut *self.state.lock();
        self.walk(state);
        (
            self.room_in(state),
            self.complaint(
                self.free_bytes().saturating_sub(self.floor)
                    < self.limit.saturating_sub(state.used),
            ),
        )
    }

    /// Also returns how long the next check can wait.
    pub fn check(&self, must_walk: bool) -> (Duration, Option<Overrun>) {
        let state = &mut *self.state.lock();
        let free = self.free_bytes();
        state.shrunk += std::mem::replace(&mut state.free, free).saturating_sub(free);
        let before = |one: &table::Entry| state.written.get(&one.pid).copied().unwrap_or(0);
        let writer = super::heaviest(|one| {
            Some((one.pipeline()?, one.written_bytes().saturating_sub(before(one))))
        });
        let writer = writer
            .filter(|(_, bytes)| *bytes >= SLACK_BYTES.min(self.limit / 16))
            .map(|(writer, _)| writer);

        // Another's deletions can hide our growth from the quick measure, though not for long.
        let is_old =
            state.walked.is_none_or(|(at, took)| writer.is_some() && at.elapsed() > took * 20);
        let may_be_over = state.shrunk > 0
            && state.used + state.shrunk >= self.limit.max(state.reported + SLACK_BYTES);
        let is_rested =
            state.walked.is_none_or(|(at, took)| writer.is_some() || at.elapsed() > took * 5);
        if must_walk || is_old || (may_be_over && is_rested) {
            self.walk(state);
        }
        let is_over = state.used >= self.limit && state.used >= state.reported + SLACK_BYTES;
        let is_at_floor = free < self.floor && writer.is_some();
        let overrun = (is_over || is_at_floor)
            .then(|| Overrun { writer, complaint: self.complaint(!is_over) });
        if is_over || state.used < state.reported {
            state.reported = if state.used >= self.limit { state.used } else { 0 };
        }
        if writer.is_some() && (state.shrunk == 0 || overrun.is_some()) {
            state.written = table::all().iter().map(|one| (one.pid, one.written_bytes())).collect();
        }
        let pause =
            self.room_in(state).saturating_sub(state.shrunk) as f64 / FASTEST_BYTES_A_SECOND;
        (Duration::from_secs_f64(pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE), overrun)
    }

    fn room_in(&self, state: &State) -> u64 {
        self.limit.saturating_sub(state.used).min(state.free.saturating_sub(self.floor))
    }

    fn complaint(&self, is_floor: bool) -> String {
        match is_floor {
            true => format!(
                "The server keeps the last {} of its disk for the database and restores. Free some space.",
                binary_bytes(self.floor)
            ),
            false => format!(
                "The sandbox is at its disk limit of {}. Delete some files, or raise `sandbox_disk`.",
                binary_bytes(self.limit)
            ),
        }
    }

    fn free_bytes(&self) -> u64 {
        self.folders
            .iter()
            .flat_map(|folder| choir_base::free_bytes(folder))
            .min()
            .unwrap_or(u64::MAX)
    }

    fn walk(&self, state: &mut State) {
        let (began, free) = (Instant::now(), self.free_bytes());
        let found = DiskUse::of(&self.folders);
        // What cannot be read is taken to hold all that the file system has lost meanwhile.
        let at_most = match state.walked {
            Some(_) if found.is_partial => (state.used + state.free_at_walk).saturating_sub(free),
            _ => 0,
        };
        (state.used, state.shrunk) = (found.bytes.max(at_most), 0);
        (state.free, state.free_at_walk) = (free, free);
        state.walked = Some((Instant::now(), began.elapsed()));
    }
}
