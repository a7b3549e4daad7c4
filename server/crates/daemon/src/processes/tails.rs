//! The end of what the latest jobs printed, to show when a preview fails.

use std::collections::VecDeque;

use choir_base::Tail;
use parking_lot::Mutex;

use super::Job;

const JOBS: usize = 32;
const BYTES_A_JOB: usize = 4096;

/// The job that printed last comes first.
#[derive(Default)]
pub struct Tails(Mutex<VecDeque<(Job, Tail<BYTES_A_JOB>)>>);

impl Tails {
    pub fn note(&self, job: Job, output: &[u8]) {
        let mut all = self.0.lock();
        let place = all.iter().position(|(other, _)| *other == job);
        let (_, mut tail) =
            place.and_then(|place| all.remove(place)).unwrap_or((job, Tail::default()));
        tail.push(output);
        all.push_front((job, tail));
        all.truncate(JOBS);
    }

    /// Of the job that printed last, if `job` is not given.
    pub fn of(&self, job: Option<Job>) -> Vec<u8> {
        let all = self.0.lock();
        let found = all.iter().find(|(other, _)| job.is_none_or(|job| job == *other));
        found.map(|(_, tail)| tail.bytes()).unwrap_or_default()
    }
}
