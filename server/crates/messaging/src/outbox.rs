//! The queue of messages. Each service has a sender of its own, so one outage holds up no other.

use std::sync::Arc;
use std::time::Duration;

use choir_api::ChannelKind;
use choir_base::{Vault, new_id, now_ms};
use choir_store::{Outgoing, Result, Store, Tx};
use secrecy::ExposeSecret;

use crate::telegram::Telegram;
use crate::whatsapp::{Batch, Report, Taken, Whatsapp};
use crate::{Mail, Message, ServiceError, backoff};

/// Also the pace of mail: Resend takes two requests a second.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Telegram takes 30 messages a second.
const CHAT_PACE: Duration = Duration::from_millis(40);
/// Longer than a code lasts, since its message is also a warning.
const MESSAGE_KEPT_MS: i64 = 24 * 60 * 60 * 1000;

/// Those that this server is set up for.
#[derive(Clone)]
pub struct Services {
    pub mail: Option<Mail>,
    pub telegram: Option<Telegram>,
    pub whatsapp: Option<Whatsapp>,
}

pub struct Outbox {
    pub services: Services,
    store: Store,
    vault: Arc<Vault>,
}

fn purpose(id: &str, address: &str) -> String {
    format!("message {id} to {address}")
}

impl Outbox {
    /// Every node can put messages in, and the one that leads sends them.
    pub fn start(
        store: Store,
        vault: Arc<Vault>,
        services: Services,
        cluster: Option<Arc<choir_cluster::Cluster>>,
    ) -> Arc<Self> {
        let outbox = Arc::new(Self { services, store, vault });
        for kind in outbox.offered() {
            let (outbox, cluster) = (outbox.clone(), cluster.clone());
            tokio::spawn(async move {
                loop {
                    choir_cluster::leading(cluster.as_deref()).await;
                    let rest = outbox.send_next(kind).await.unwrap_or_else(|error| {
                        tracing::error!("the outbox cannot be read: {error}");
                        backoff(4)
                    });
                    tokio::time::sleep(rest).await;
                }
            });
        }
        outbox
    }

    pub fn offered(&self) -> Vec<ChannelKind> {
        let Services { mail, telegram, whatsapp } = &self.services;
        let set_up = [mail.is_some(), telegram.is_some(), whatsapp.is_some()];
        ChannelKind::ALL
            .into_iter()
            .zip(set_up)
            .filter_map(|(kind, is_set_up)| is_set_up.then_some(kind))
            .collect()
    }

    /// It goes if `tx` commits, unless its service is no longer set up.
    pub async fn put(
        &self,
        tx: &mut Tx,
        kind: ChannelKind,
        address: &str,
        message: &Message,
    ) -> Result<()> {
        if !self.offered().contains(&kind) {
            return Ok(());
        }
        let id: String = new_id();
        let sealed_message =
            self.vault.seal(&serde_json::to_string(message)?.into(), &purpose(&id, address));
        let expires_at = now_ms() + MESSAGE_KEPT_MS;
        tx.insert_outgoing(&Outgoing {
            id,
            kind,
            address: address.into(),
            sealed_message,
            failures: 0,
            expires_at,
            receipt: None,
        })
        .await
    }

    /// Returns how long to rest.
    async fn send_next(&self, kind: ChannelKind) -> Result<Duration> {
        let Some(one) = self.store.next_outgoing(kind).await? else { return Ok(LOOK_EVERY) };
        if one.receipt.is_some() {
            // It expired with no report, which says nothing of whether messages arrive.
            let mut tx = self.store.write_for_key(kind.name()).await?;
            tx.delete_outgoing(&one.id).await?;
            return tx.commit().await.map(|()| Duration::ZERO);
        }
        let outcome = self.send(&one).await;
        let asked = if let Err(ServiceError::Passing(_, asked)) = outcome { asked } else { None };
        let mut tx = self.store.write_for_key(kind.name()).await?;
        settle(&mut tx, &one, outcome).await?;
        tx.commit().await?;
        Ok(asked.unwrap_or_default().max(if kind == ChannelKind::Email {
            LOOK_EVERY
        } else {
            CHAT_PACE
        }))
    }

    /// Takes in all of it but its messages.
    pub async fn hear(&self, batch: &mut Batch) -> Result<()> {
        let kind = ChannelKind::Whatsapp;
        let has_template =
            self.services.whatsapp.as_ref().is_some_and(|it| it.notice_template.is_some());
        let mut tx = self.store.write_for_key(kind.name()).await?;
        for (number, id) in &batch.aliases {
            tx.set_alias(kind, number, id).await?;
        }
        for Report { receipt, outcome, needs_template } in batch.reports.drain(..) {
            let Some(one) = self.store.outgoing_with(&receipt).await? else { continue };
            match self
                .open(&one)
                .filter(|it| needs_template && has_template && it.subject.is_empty())
            {
                Some(message) => {
                    tx.delete_outgoing(&one.id).await?;
                    self.put(
                        &mut tx,
                        kind,
                        &one.address,
                        &Message { subject: "Choir".into(), ..message },
                    )
                    .await?;
                }
                None => settle(&mut tx, &one, outcome.map(|()| Taken::default())).await?,
            }
        }
        tx.commit().await
    }

    fn open(&self, one: &Outgoing) -> Option<Message> {
        let json = self.vault.unseal(&one.sealed_message, &purpose(&one.id, &one.address))?;
        serde_json::from_str(json.expose_secret()).ok().filter(|_| now_ms() < one.expires_at)
    }

    async fn send(&self, one: &Outgoing) -> std::result::Result<Taken, ServiceError> {
        let expired =
            || ServiceError::Lasting("A message expired, or `secret.key` has changed.".into());
        let message = self.open(one).ok_or_else(expired)?;
        match (one.kind, &self.services) {
            (ChannelKind::Email, Services { mail: Some(mail), .. }) => {
                mail.send(&one.id, &one.address, &message).await.map(|()| Taken::default())
            }
            (ChannelKind::Telegram, Services { telegram: Some(telegram), .. }) => {
                telegram.send(&one.address, &message).await.map(|()| Taken::default())
            }
            (ChannelKind::Whatsapp, Services { whatsapp: Some(whatsapp), .. }) => {
                whatsapp.send(&one.address, &message).await
            }
            _ => Err(ServiceError::Lasting("Its service is not set up.".into())),
        }
    }
}

async fn settle(
    tx: &mut Tx,
    one: &Outgoing,
    outcome: std::result::Result<Taken, ServiceError>,
) -> Result<()> {
    match outcome {
        Ok(Taken { spelling, receipt }) => {
            if let Some(spelling) = spelling.filter(|spelling| *spelling != one.address) {
                tx.respell_address(one.kind, &one.address, &spelling).await?;
            }
            if let Some(receipt) = receipt {
                return tx.await_report(&one.id, &receipt).await;
            }
            tx.set_problem(one, None).await?;
        }
        Err(ServiceError::Passing(why, asked)) => {
            let wait = asked.unwrap_or(backoff(one.failures as u32));
            tracing::warn!("a message will be tried again in {wait:?}: {why}");
            return tx.postpone_outgoing(&one.id, now_ms() + wait.as_millis() as i64).await;
        }
        Err(ServiceError::Lasting(why)) => {
            tracing::error!("a message by {} was given up: {why}", one.kind.name());
            tx.set_problem(one, Some(&why)).await?;
        }
    }
    tx.delete_outgoing(&one.id).await
}
