//! Web Push, for a waiting approval or a finished run while the desktop is closed.

mod sealing;

use std::sync::Arc;
use std::time::Duration;

use choir_api::{CredentialId, Notice, PushStatus, PushTarget, UserId};
use choir_base::Vault;
use choir_events::Events;
use choir_gate::Gate;
use choir_store::{Grant, Store};
use reqwest::Method;
use secrecy::ExposeSecret;
use tokio::sync::broadcast::error::RecvError;
use url::Url;

use self::sealing::Vapid;

pub type Result<T> = std::result::Result<T, PushError>;

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    #[error("{0}")]
    BadRequest(String),
    #[error(transparent)]
    Store(#[from] choir_store::StoreError),
}

const KEY_FACT: &str = "sealed_vapid_key";
const ENDPOINT_BYTES: usize = 2000;
const ATTEMPTS: u32 = 3;

pub struct Push {
    store: Store,
    vault: Arc<Vault>,
    gate: Arc<Gate>,
    vapid: Vapid,
}

fn purpose(session: &CredentialId) -> String {
    format!("push target of {session}")
}

impl Push {
    /// `contact` is how a push service can reach whoever runs this server.
    pub async fn start(
        store: Store,
        events: &Events,
        vault: Arc<Vault>,
        gate: Arc<Gate>,
        contact: String,
    ) -> Result<Arc<Self>> {
        // Under the lock, so that two servers that start at once agree.
        let mut tx = store.write_for_key(KEY_FACT).await?;
        let stored = store.fact(KEY_FACT).await?.and_then(|sealed| vault.unseal(&sealed, KEY_FACT));
        let (vapid, new_key) = Vapid::open(stored, contact);
        if let Some(key) = new_key {
            tx.set_fact(KEY_FACT, &vault.seal(&key, KEY_FACT)).await?;
        }
        tx.commit().await?;
        let (push, mut notices) = (Arc::new(Self { store, vault, gate, vapid }), events.notices());
        let sender = push.clone();
        tokio::spawn(async move {
            loop {
                match notices.recv().await {
                    Ok((user, notice)) => drop(tokio::spawn(sender.clone().notify(user, notice))),
                    Err(RecvError::Lagged(missed)) => {
                        tracing::warn!("{missed} pushes were dropped")
                    }
                    Err(RecvError::Closed) => return,
                }
            }
        });
        Ok(push)
    }

    pub async fn status(&self, grant: &Grant) -> Result<PushStatus> {
        let subscribed = self
            .store
            .push_targets(&grant.user.id)
            .await?
            .iter()
            .any(|(session, _)| *session == grant.credential);
        Ok(PushStatus { public_key: self.vapid.public_key(), subscribed })
    }

    pub async fn set_target(
        &self,
        session: &CredentialId,
        target: Option<PushTarget>,
    ) -> Result<()> {
        let is_fit = |target: &PushTarget| {
            target.endpoint.starts_with("https://")
                && target.endpoint.len() <= ENDPOINT_BYTES
                && sealing::encrypt(&target.keys, b"").is_some()
        };
        if !target.iter().all(is_fit) {
            return Err(PushError::BadRequest("That is not a browser's push subscription: it needs an https:// endpoint and both keys.".into()));
        }
        let sealed = target
            .and_then(|target| serde_json::to_string(&target).ok())
            .map(|json| self.vault.seal(&json.into(), &purpose(session)));
        let mut tx = self.store.write_for_key(session.as_str()).await?;
        tx.set_push_target(session, sealed.as_deref()).await?;
        Ok(tx.commit().await?)
    }

    async fn notify(self: Arc<Self>, user: UserId, notice: Notice) {
        let targets = self.store.push_targets(&user).await.unwrap_or_default();
        futures::future::join_all(targets.iter().map(async |(session, sealed)| {
            let target = self
                .vault
                .unseal(sealed, &purpose(session))
                .and_then(|json| serde_json::from_str(json.expose_secret()).ok());
            let Some(target) = target else { return };
            for attempt in 0..ATTEMPTS {
                match self.send(&target, &notice).await {
                    Some(200..=299) => return,
                    // The browser has given the subscription up.
                    Some(404 | 410) => return drop(self.set_target(session, None).await),
                    None | Some(429 | 500..) => {
                        tokio::time::sleep(Duration::from_secs(4_u64.pow(attempt))).await
                    }
                    Some(status) => {
                        return tracing::warn!(%user, "a push service answered {status}");
                    }
                }
            }
            tracing::warn!(%user, "a push service could not be reached");
        }))
        .await;
    }

    /// The status, if there was an answer.
    async fn send(&self, target: &PushTarget, notice: &Notice) -> Option<u16> {
        let endpoint = Url::parse(&target.endpoint).ok()?;
        let request = (self.gate.request(Method::POST, &endpoint).await.ok()?)
            .header("authorization", self.vapid.authorization(&endpoint)?)
            .header("content-encoding", "aes128gcm")
            .header("ttl", if notice.needs_answer { "900" } else { "86400" })
            .header("urgency", if notice.needs_answer { "high" } else { "normal" })
            .body(sealing::encrypt(&target.keys, &serde_json::to_vec(notice).ok()?)?);
        Some(request.send().await.ok()?.status().as_u16())
    }
}
