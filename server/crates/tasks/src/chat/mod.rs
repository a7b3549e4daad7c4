//! One small set of commands, behind Telegram and WhatsApp.

mod commands;

use std::sync::Arc;
use std::time::Duration;

use choir_api::{ChannelKind, Event, first_word, headline};
use choir_approvals::Approvals;
use choir_auth::{AuthError, Recoveries, rates};
use choir_base::now_ms;
use choir_events::Events;
use choir_messaging::telegram::Telegram;
use choir_messaging::{Incoming, Message, Outbox, ServiceError, backoff};
use choir_store::Store;

use crate::Tasks;

/// WhatsApp delivers again for up to seven days.
const DELIVERIES_KEPT_MS: i64 = 8 * rates::DAY;
const STRANGER: &str = "This chat is not bound to a Choir account. Bind it in the Auth app.";

pub struct Chat {
    pub store: Store,
    pub events: Events,
    pub outbox: Arc<Outbox>,
    pub recoveries: Arc<Recoveries>,
    pub approvals: Arc<Approvals>,
    pub tasks: Arc<Tasks>,
    pub cluster: Option<Arc<choir_cluster::Cluster>>,
    /// So that a message and its repeat are never both under way.
    pub one_at_a_time: tokio::sync::Mutex<()>,
}

impl Chat {
    /// After an error, the service should deliver it again.
    pub async fn hear(&self, incoming: Incoming) -> Result<(), AuthError> {
        let _alone = self.one_at_a_time.lock().await;
        let Incoming { kind, delivery, from, text } = &incoming;
        let delivery = choir_base::secret_hash(&format!("{} {from} {delivery}", kind.name()));
        if self.store.write_for_key(&delivery).await?.attempts(&delivery).await?.0 > 0 {
            return Ok(());
        }
        let (sender, channel) =
            (format!("{} {from}", kind.name()), self.store.channel_at(*kind, from).await?);
        let (verb, payload) = first_word(text);
        let binds = *kind == ChannelKind::Telegram && verb == "/start" && !payload.is_empty();
        let rate = if channel.is_some() || binds { rates::CHAT } else { rates::GREET };
        match rate.take(&self.store, Some(&sender), None).await {
            Err(AuthError::TooOften(_)) => return Ok(()),
            outcome => outcome?,
        }
        let reply = match channel {
            _ if binds => Some(match self.recoveries.verify_by_link(payload, from).await {
                Ok(user) => format!(
                    "This chat is bound to {}. Grant it projects in the Auth app, then send /help.",
                    user.name
                ),
                Err(AuthError::WrongCode) => {
                    "That link was used or has expired. Make another in the Auth app.".into()
                }
                Err(error) => error.to_string(),
            }),
            Some(channel) if self.store.is_enabled(&channel.user).await? => {
                let outcome = self.obey(&channel, text, &delivery).await;
                let refusal = outcome.as_ref().err().map(ToString::to_string);
                // What is no command may be a recovery code, sent here by mistake. What follows
                // the verb is in its run, which Destroy erases.
                let command =
                    if verb.starts_with('/') { headline(verb) } else { "Not a command".into() };
                self.events
                    .emit(
                        &channel.user,
                        Event::ChatCommanded { channel: *kind, command, refusal: refusal.clone() },
                    )
                    .await?;
                outcome.unwrap_or(refusal)
            }
            _ => Some(STRANGER.into()),
        };
        let mut tx = self.store.write_for_key(&delivery).await?;
        tx.add_attempt(&delivery, now_ms() + DELIVERIES_KEPT_MS).await?;
        if let Some(reply) = reply {
            self.outbox.put(&mut tx, *kind, from, &Message::new("", reply)).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Sets Telegram's webhook to `hook`, or else polls for ever.
    pub async fn listen(self: Arc<Self>, telegram: Telegram, hook: String) {
        let (mut failures, mut offset, mut is_registered) = (0, None, false);
        while !is_registered || telegram.webhook_secret.is_none() {
            choir_cluster::leading(self.cluster.as_deref()).await;
            let outcome = match is_registered {
                true => self.poll(&telegram, &mut offset).await,
                false => telegram.register(&hook).await.map(|()| is_registered = true),
            };
            let Err(error) = outcome else {
                failures = 0;
                continue;
            };
            tracing::warn!("{error}");
            let asked: Option<Duration> =
                if let ServiceError::Passing(_, asked) = error { asked } else { None };
            tokio::time::sleep(asked.unwrap_or(backoff(failures))).await;
            failures += 1;
        }
    }

    async fn poll(
        &self,
        telegram: &Telegram,
        offset: &mut Option<i64>,
    ) -> Result<(), ServiceError> {
        let updates = telegram.updates(*offset).await?;
        // After a quiet week the ids start again anywhere, so an offset is used only once.
        *offset = None;
        for update in updates {
            if let Some(incoming) = telegram.read(&update).await {
                self.hear(incoming)
                    .await
                    .map_err(|error| ServiceError::Passing(error.to_string(), None))?;
            }
            *offset = update["update_id"].as_i64().map(|id| id + 1);
        }
        Ok(())
    }
}
