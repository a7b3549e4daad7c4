//! A user's threads in every workspace, by what each needs from them.

use choir_api::{InboxThread, Need, RunStatus, Step, ThreadId, UserId};

use crate::output::ends_of;
use crate::{Result, Runs};

/// Each takes a reading of its run's events.
const QUOTED_THREADS: usize = 30;
const QUOTED_BYTES: usize = 1500;

impl Runs {
    pub async fn inbox(&self, user: &UserId) -> Result<Vec<InboxThread>> {
        let listed = |(thread, is_seen): (choir_api::ThreadSummary, bool)| {
            let run = &thread.last_run;
            let needs = match run.status {
                RunStatus::Waiting => Need::Answer,
                status if !status.is_over() => Need::Time,
                RunStatus::Cancelled => Need::Nothing,
                _ if is_seen || run.undone_at.is_some() || !run.driver.takes_prompts() => {
                    Need::Nothing
                }
                _ => Need::Review,
            };
            InboxThread { thread, needs, said: None, options: None }
        };
        let mut all: Vec<_> =
            self.services.store.inbox(user).await?.into_iter().map(listed).collect();
        all.sort_by_key(|one| one.needs);
        for one in all.iter_mut().filter(|one| one.needs <= Need::Review).take(QUOTED_THREADS) {
            let steps = self.transcript(&one.thread.last_run).await?.steps.into_iter();
            let last = steps.rev().find(|step| {
                matches!(step, Step::Reply(_) | Step::Question { .. } | Step::Steered { .. })
            });
            match (last, one.needs) {
                (Some(Step::Question { question, options }), Need::Answer) => {
                    (one.said, one.options) = (Some(question), Some(options))
                }
                (Some(Step::Reply(text)), _) => one.said = Some(ends_of(&text, QUOTED_BYTES)),
                _ => {}
            }
        }
        Ok(all)
    }

    pub async fn mark_seen(&self, user: &UserId, thread: &ThreadId) -> Result<()> {
        let mut tx = self.services.store.write_for(user).await?;
        tx.mark_thread_seen(thread, choir_base::now_ms()).await?;
        Ok(tx.commit().await?)
    }
}
