//! The caps on what a sandbox's programs spend on the model. The most that a call can cost is
//! reserved before it is sent, so calls side by side cannot pass a cap together.

use std::sync::Arc;

use choir_api::{Event, format};
use choir_base::{new_id, now_ms};
use choir_gate::Refusal;
use choir_models::{PricedCall, Usage};
use tokio::sync::{Mutex, watch};

use super::Egress;
use crate::Result;
use crate::egress::active_run::RunState;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

#[derive(Default)]
pub struct Spending {
    /// Held from reading what is left to reserving some of it.
    reserving: Mutex<()>,
    under_way: watch::Sender<usize>,
}

pub struct Reservation {
    account: Account,
    usd: f64,
    under_way: watch::Sender<usize>,
}

enum Account {
    Run(Arc<RunState>),
    /// The id of its row. After a crash, the whole reservation counts.
    Day(String),
}

impl Egress {
    pub(crate) async fn reserve(
        &self,
        call: &mut PricedCall,
    ) -> std::result::Result<Reservation, Refusal> {
        let (run, daily_usd) = (self.active_run.get(), self.context.services.daily_cost_usd);
        let _turn = self.spending.reserving.lock().await;
        let mut under_way = self.spending.under_way.subscribe();
        loop {
            let is_alone = *under_way.borrow_and_update() == 0;
            let left = match &run {
                Some(run) => run.cap_usd - *run.reserved_usd.lock() - *run.spent_usd.lock(),
                None => daily_usd - self.spent_today().await.map_err(Refusal::forbidden)?,
            };
            if call.most_usd() <= left.max(0.0) || (is_alone && call.fit_within(left)) {
                return self.hold(run, call.most_usd()).await.map_err(Refusal::forbidden);
            } else if is_alone {
                let cap = match run {
                    Some(run) => format!("{} for this run", format::dollars(run.cap_usd)),
                    None => format!("{} a day", format::dollars(daily_usd)),
                };
                let [left, most] = [left.max(0.0), call.likely_most_usd()].map(format::dollars);
                return Err(Refusal::forbidden(format!(
                    "This workspace has reached its spending cap of {cap}: {left} is left, and this call could cost {most}. An admin can raise `max_cost_usd`."
                )));
            }
            // Most calls cost far less than was reserved for them.
            let _ = under_way.changed().await;
        }
    }

    pub(crate) async fn settle_call(
        &self,
        held: Reservation,
        call: &PricedCall,
        usage: Option<Usage>,
    ) {
        let charge = usage.as_ref().map(|usage| call.charge(usage));
        let usd = charge.map_or(0.0, |charge| charge.capped_usd);
        let run_id = match &held.account {
            Account::Run(run) => {
                *run.spent_usd.lock() += usd;
                Some(run.id.clone())
            }
            Account::Day(id) => {
                if let Err(error) = self.store_spending(id, usd).await {
                    tracing::error!(workspace = %self.context.info.id, "a call counts as reserved: {error}");
                }
                None
            }
        };
        drop(held);
        let Some((usage, charge)) = usage.zip(charge) else { return };
        self.context
            .emit_or_log(Event::ModelUsed {
                workspace_id: self.context.info.id.clone(),
                run_id,
                model: choir_api::headline(&call.model),
                tokens: usage.tokens,
                cost_usd: charge.usd,
                unpriced: charge.unpriced,
            })
            .await;
    }

    async fn hold(&self, run: Option<Arc<RunState>>, usd: f64) -> Result<Reservation> {
        let account = match run {
            Some(run) => {
                *run.reserved_usd.lock() += usd;
                Account::Run(run)
            }
            None => {
                let id: String = new_id();
                self.store_spending(&id, usd).await?;
                Account::Day(id)
            }
        };
        self.spending.under_way.send_modify(|calls| *calls += 1);
        Ok(Reservation { account, usd, under_way: self.spending.under_way.clone() })
    }

    async fn spent_today(&self) -> Result<f64> {
        Ok(self
            .context
            .services
            .store
            .spent_since(&self.context.info.id, now_ms() - DAY_MS)
            .await?)
    }

    async fn store_spending(&self, id: &str, usd: f64) -> Result<()> {
        let mut tx = self.context.services.store.write_for(&self.context.owner).await?;
        tx.set_spending(&self.context.info.id, id, usd, now_ms() - DAY_MS).await?;
        Ok(tx.commit().await?)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Account::Run(run) = &self.account {
            *run.reserved_usd.lock() -= self.usd;
        }
        self.under_way.send_modify(|calls| *calls -= 1);
    }
}
