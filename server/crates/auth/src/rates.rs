//! Rate limits. They are counted in the database, so a restart forgets none.

use std::net::IpAddr;

use choir_base::now_ms;
use choir_store::{Store, Tx};

use crate::{AuthError, Result, secret};

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Who is asking, as far as a request shows.
#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    /// Such as "Firefox on Linux".
    pub device: String,
}

impl Visitor {
    /// One machine can have a whole IPv6 network.
    pub(crate) fn network(&self) -> String {
        match self.address.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
        }
    }

    pub(crate) fn describe(&self) -> String {
        format!("{}, at {}", self.device, self.address.to_canonical())
    }
}

/// What it is called, the most for one subject, the most for one address, and in how long.
pub struct Rate(&'static str, i64, i64, i64);

pub const START_REGISTERING: Rate = Rate("register", 5, 30, MINUTE);
pub const FINISH_REGISTERING: Rate = Rate("registered", 10, 60, MINUTE);
pub const TOUCH: Rate = Rate("touch", 10, i64::MAX, MINUTE);
pub const BIND: Rate = Rate("bind", 3, 10, HOUR);
pub const VERIFY: Rate = Rate("verify", 10, 30, HOUR);
pub const START_RECOVERY: Rate = Rate("recover", 3, 20, HOUR);
pub const PROVE: Rate = Rate("prove", 10, 50, HOUR);
pub const COMPLETE: Rate = Rate("complete", 5, 20, HOUR);
pub const ISSUE_CODES: Rate = Rate("codes", 1, i64::MAX, DAY);
pub const CHAT: Rate = Rate("chat", 30, i64::MAX, MINUTE);
pub const GREET: Rate = Rate("greet", 3, i64::MAX, HOUR);

/// What it is called, after how many failures in a row, and for how long.
pub struct Lockout(&'static str, i64, i64);

pub const WRONG_CODES: Lockout = Lockout("wrong code", 5, 15 * MINUTE);
pub const WRONG_ASSERTIONS: Lockout = Lockout("wrong assertion", 10, 30 * MINUTE);

/// Hashed, since a stranger chooses some subjects.
fn bucket(name: &str, of: &str) -> String {
    secret::hash(&format!("{name}\n{of}"))
}

async fn check(tx: &mut Tx, bucket: &str, most: i64) -> Result<()> {
    let (count, frees_at) = tx.attempts(bucket).await?;
    let wait_seconds = (frees_at - now_ms()).unsigned_abs().div_ceil(1000);
    if count < most { Ok(()) } else { Err(AuthError::TooOften(wait_seconds)) }
}

impl Rate {
    pub async fn forget(&self, tx: &mut Tx, subject: &str) -> Result<()> {
        Ok(tx.clear_attempts(&bucket(self.0, &format!("for {subject}"))).await?)
    }
    /// Commits on its own, so that it counts whatever comes of the request.
    pub async fn take(
        &self,
        store: &Store,
        subject: Option<&str>,
        visitor: Option<&Visitor>,
    ) -> Result<()> {
        let Self(name, a_subject, an_address, window) = *self;
        let buckets = [
            subject.map(|subject| (bucket(name, &format!("for {subject}")), a_subject)),
            visitor.map(|visitor| (bucket(name, &visitor.network()), an_address)),
        ];
        let Some((first, _)) = buckets.iter().flatten().next() else { return Ok(()) };
        let mut tx = store.write_for_key(first).await?;
        for (bucket, most) in buckets.into_iter().flatten() {
            check(&mut tx, &bucket, most).await?;
            tx.add_attempt(&bucket, now_ms() + window).await?;
        }
        Ok(tx.commit().await?)
    }
}

impl Lockout {
    pub async fn check(&self, tx: &mut Tx, of: &str) -> Result<()> {
        check(tx, &bucket(self.0, &format!("locked {of}")), 1).await
    }

    pub async fn note(&self, tx: &mut Tx, of: &str, has_failed: bool) -> Result<()> {
        let Self(name, after, lasts) = *self;
        let failures = bucket(name, of);
        if has_failed && tx.attempts(&failures).await?.0 + 1 < after {
            return Ok(tx.add_attempt(&failures, now_ms() + lasts).await?);
        } else if has_failed {
            tx.add_attempt(&bucket(name, &format!("locked {of}")), now_ms() + lasts).await?;
        }
        Ok(tx.clear_attempts(&failures).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_rate_holds_for_a_subject_and_for_an_address() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_sqlite(&folder.path().join("db")).await.unwrap();
        let visitor = Visitor { address: [192, 0, 2, 1].into(), device: String::new() };
        for (rate, a_subject, an_address) in [
            (START_REGISTERING, 5, 30),
            (FINISH_REGISTERING, 10, 60),
            (BIND, 3, 10),
            (VERIFY, 10, 30),
            (START_RECOVERY, 3, 20),
            (PROVE, 10, 50),
            (COMPLETE, 5, 20),
        ] {
            let mut taken = [0, 0];
            for other in 0..70 {
                taken[0] += i32::from(rate.take(&store, Some("one"), None).await.is_ok());
                taken[1] += i32::from(
                    rate.take(&store, Some(&other.to_string()), Some(&visitor)).await.is_ok(),
                );
            }
            assert_eq!(taken, [a_subject, an_address], "{}", rate.0);
        }
    }
}
