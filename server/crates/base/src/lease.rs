//! Counting who uses a thing, so that it is stopped only when nobody does.

use tokio::sync::watch;

/// Hands out leases on one thing. A clone counts the same leases, and is not one itself.
#[derive(Clone, Default)]
pub struct Leases(watch::Sender<usize>);

/// Counts until it is dropped. It is not `Clone`, so each use is asked for by name.
#[must_use]
pub struct Lease(watch::Sender<usize>);

impl Leases {
    pub fn take(&self) -> Lease {
        self.0.send_modify(|held| *held += 1);
        Lease(self.0.clone())
    }

    pub fn is_held(&self) -> bool {
        *self.0.borrow() > 0
    }

    /// Returns at a moment when none is held.
    pub async fn released(&self) {
        let _ = self.0.subscribe().wait_for(|held| *held == 0).await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.send_modify(|held| *held -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_leases_count_and_the_last_one_releases() {
        let leases = Leases::default();
        let watcher = leases.clone();
        assert!(!leases.is_held());
        let (first, second) = (leases.take(), watcher.take());
        let released = tokio::spawn(async move { watcher.released().await });
        drop(first);
        tokio::task::yield_now().await;
        assert!(leases.is_held() && !released.is_finished());
        drop(second);
        released.await.unwrap();
        assert!(!leases.is_held());
    }
}
