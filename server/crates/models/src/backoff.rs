//! How long to wait before a failed model call is made again, and when to give up.

use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(30);
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(300);
/// Twice a vendor's bad minute.
const KEEP_TRYING_FOR: Duration = Duration::from_secs(120);
/// After these, a server that keeps asking for no wait at all gets ours.
const FIRST_ATTEMPTS: u32 = 5;

#[derive(Default)]
pub struct Backoff {
    failures: u32,
    cuts: u32,
    waited: Duration,
}

impl Backoff {
    /// A reply that `was_cut` has been paid for, so few of those are tried. The error ends a sentence.
    pub fn next(&mut self, asked: Option<Duration>, was_cut: bool) -> Result<Duration, String> {
        self.failures += 1;
        self.cuts += u32::from(was_cut);
        let is_spent = self.failures >= FIRST_ATTEMPTS && self.waited >= KEEP_TRYING_FOR;
        if let Some(asked) = asked.filter(|asked| *asked > LONGEST_ASKED_WAIT) {
            return Err(format!(". Try again in {}.", choir_api::format::span(asked.as_secs())));
        } else if is_spent || self.cuts == FIRST_ATTEMPTS {
            return Err(format!(
                ", {} times in a row. Check the model server, then send a follow-up to go on.",
                self.failures
            ));
        }
        let jitter = 1.0 - f64::from(choir_base::random_bytes::<1>()[0]) / 1024.0;
        let own = (FIRST_WAIT * 2u32.pow(self.failures - 1)).min(LONGEST_OWN_WAIT).mul_f64(jitter);
        let wait = match asked {
            Some(asked) if self.failures < FIRST_ATTEMPTS => asked,
            asked => own.max(asked.unwrap_or_default()),
        };
        self.waited += wait;
        Ok(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(asked: Option<u64>, was_cut: bool) -> Vec<Duration> {
        let mut backoff = Backoff::default();
        std::iter::from_fn(|| backoff.next(asked.map(Duration::from_secs), was_cut).ok()).collect()
    }

    #[test]
    fn retries_outlast_a_bad_minute_whatever_wait_is_asked_for() {
        for asked in [None, Some(0), Some(1), Some(45)] {
            let waits = waits(asked, false);
            assert!(waits.iter().sum::<Duration>() >= Duration::from_secs(120), "{waits:?}");
            assert!(waits.len() < 12, "{waits:?}");
            assert!(waits.iter().all(|wait| wait.as_secs() >= asked.unwrap_or(0)), "{waits:?}");
        }
        assert_eq!((waits(None, true).len(), waits(Some(3600), false).len()), (4, 0));
    }
}
