//! Shares name lookups for a short while. An installer opens hundreds of connections to one host,
//! and resolvers drop such a burst of questions.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;

const KEPT_FOR: Duration = Duration::from_secs(30);

type Lookup = Shared<BoxFuture<'static, Result<Vec<IpAddr>, String>>>;

#[derive(Default)]
pub struct Lookups(Mutex<HashMap<String, (Instant, Lookup)>>);

impl Lookups {
    /// `look` runs unless the name was found lately, or is being looked up.
    pub async fn shared(
        &self,
        name: &str,
        look: impl Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    ) -> io::Result<Vec<IpAddr>> {
        let lookup = {
            let mut all = self.0.lock();
            all.retain(|_, (at, lookup)| {
                at.elapsed() < KEPT_FOR && lookup.peek().is_none_or(Result::is_ok)
            });
            let begin = || {
                (
                    Instant::now(),
                    look.map(|found| found.map_err(|error| error.to_string())).boxed().shared(),
                )
            };
            all.entry(name.into()).or_insert_with(begin).1.clone()
        };
        lookup.await.map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_answer_is_kept_for_its_name_and_a_failure_is_not() {
        let (lookups, [first, second]) =
            (Lookups::default(), [1, 2].map(|last| IpAddr::from([192, 0, 2, last])));
        assert!(lookups.shared("a", async { Err(io::ErrorKind::TimedOut.into()) }).await.is_err());
        for (name, given, expected) in
            [("a", first, first), ("a", second, first), ("b", second, second)]
        {
            assert_eq!(
                lookups.shared(name, async move { Ok(vec![given]) }).await.unwrap(),
                [expected]
            );
        }
    }
}
