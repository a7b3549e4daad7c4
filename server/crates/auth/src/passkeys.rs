//! WebAuthn ceremonies. Passkeys are discoverable, so signing in needs no user name.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{
    AccountAction, Challenge, ChallengeAnswer, Event, PasskeyId, Scope, User, UserId, checked_name,
};
use choir_base::{Vault, new_id, now_ms};
use choir_events::Events;
use choir_store::{Grant, Store, Tx};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use webauthn_rs::prelude::{
    DiscoverableAuthentication, Passkey, PasskeyRegistration, PublicKeyCredential,
};
use webauthn_rs::{Webauthn, WebauthnBuilder};

use crate::credentials::{SESSION_LIFETIME, issue};
use crate::rates::{self, Visitor};
use crate::registering::Permit;
use crate::{Accounts, AuthError, Recoveries, Result, secret};

const CEREMONY_LIFETIME: Duration = Duration::from_secs(5 * 60);
const SIGN_IN: &str = "sign-in";

pub struct Passkeys {
    pub(crate) webauthn: Webauthn,
    pub(crate) accounts: Accounts,
    pub(crate) store: Store,
    pub(crate) recoveries: Arc<Recoveries>,
    vault: Arc<Vault>,
    events: Events,
}

pub struct SignedIn {
    pub user: User,
    /// For the cookie.
    pub session: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Ceremony {
    Register {
        user: User,
        state: PasskeyRegistration,
        permit: Permit,
    },

    /// A fresh touch, good for one purpose.
    Confirm {
        purpose: String,
        state: DiscoverableAuthentication,
    },
}

pub fn relying_party(rp_id: &str, origin: &Url) -> Result<Webauthn> {
    WebauthnBuilder::new(rp_id, origin)
        .and_then(|builder| builder.rp_name("Choir").timeout(CEREMONY_LIFETIME).build())
        .map_err(|_| AuthError::BadOrigin { origin: origin.to_string(), rp_id: rp_id.into() })
}

impl Passkeys {
    /// Accepts assertions from exactly `origin`.
    pub fn new(
        recoveries: Arc<Recoveries>,
        vault: Arc<Vault>,
        rp_id: &str,
        origin: &Url,
    ) -> Result<Self> {
        let (webauthn, accounts) = (relying_party(rp_id, origin)?, recoveries.accounts.clone());
        let (store, events) = (accounts.store.clone(), accounts.events.clone());
        Ok(Self { webauthn, accounts, store, recoveries, vault, events })
    }

    /// The browser carries the state, sealed. So asking stores nothing and needs no rate limit, which
    /// a stranger at the same address could use up.
    pub fn start_sign_in(&self) -> Result<Challenge> {
        let (options, state) =
            self.webauthn.start_discoverable_authentication().map_err(refused)?;
        let carried =
            serde_json::to_string(&(state, now_ms() + CEREMONY_LIFETIME.as_millis() as i64))?;
        Ok(Challenge {
            ceremony: self.vault.seal(&carried.into(), SIGN_IN),
            options: serde_json::to_value(options.public_key)?,
        })
    }

    pub async fn finish_sign_in(
        &self,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<SignedIn> {
        let carried =
            self.vault.unseal(&answer.ceremony, SIGN_IN).ok_or(AuthError::DeadCeremony)?;
        let (state, expires_at): (_, i64) = serde_json::from_str(carried.expose_secret())?;
        let (mut tx, user, passkey) = self.verify(answer.credential, state, visitor).await?;
        let used = secret::hash(carried.expose_secret());
        if tx.attempts(&used).await?.0 > 0 || expires_at <= now_ms() {
            return Err(AuthError::DeadCeremony);
        }
        tx.add_attempt(&used, expires_at).await?;
        if !self.store.is_enabled(&user).await? {
            return Err(AuthError::Disabled);
        }
        self.open_session(tx, self.store.user(&user).await?, &passkey, &visitor.device, None).await
    }

    /// For a while afterwards, the session may change how its account is entered.
    pub async fn touch(
        &self,
        grant: &Grant,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<()> {
        self.finish_confirming(&grant.user, grant.credential.as_str(), answer, visitor).await?;
        let mut tx = self.store.write_for(&grant.user.id).await?;
        tx.touch(&grant.credential).await?;
        Ok(tx.commit().await?)
    }

    pub async fn start_confirming(&self, purpose: &str) -> Result<Challenge> {
        rates::TOUCH.take(&self.store, Some(purpose), None).await?;
        let (options, state) =
            self.webauthn.start_discoverable_authentication().map_err(refused)?;
        self.open(
            Ceremony::Confirm { purpose: purpose.into(), state },
            serde_json::to_value(options.public_key)?,
        )
        .await
    }

    /// Succeeds only for a passkey of this user's, and a challenge made for this purpose.
    pub async fn finish_confirming(
        &self,
        user: &User,
        wanted: &str,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<()> {
        match self.take(&answer.ceremony).await? {
            Ceremony::Confirm { purpose, state } if purpose == wanted => {
                match self.verify(answer.credential, state, visitor).await? {
                    (tx, owner, _) if owner == user.id => Ok(tx.commit().await?),
                    _ => Err(refused("it belongs to another account")),
                }
            }
            _ => Err(AuthError::DeadCeremony),
        }
    }

    /// Whose passkey signed. Committing the transaction records its use.
    ///
    /// A good signature passes even from an address that is locked out, which a stranger may share.
    /// None can be guessed, so the lock-out is there to spare the audit log.
    async fn verify(
        &self,
        credential: Value,
        state: DiscoverableAuthentication,
        visitor: &Visitor,
    ) -> Result<(Tx, UserId, PasskeyId)> {
        let assertion: PublicKeyCredential = parse(credential)?;
        let (handle, id) =
            self.webauthn.identify_discoverable_authentication(&assertion).map_err(refused)?;
        let claimed = UserId(hex::encode(handle.as_bytes()));
        let (mut tx, network) = (self.store.write_for(&claimed).await?, visitor.network());
        let stored = tx.passkey(&hex::encode(id)).await?;
        let mut refusal = None;
        if let Some(stored) = stored.filter(|stored| stored.user == claimed) {
            let mut passkey = as_it_is_now(&stored.state, &assertion)?;
            match self.webauthn.finish_discoverable_authentication_v2(&assertion, state, &passkey) {
                Ok(verified) => {
                    passkey.update_credential(&verified);
                    tx.record_passkey_use(&stored.info.id, &serde_json::to_string(&passkey)?)
                        .await?;
                    return Ok((tx, stored.user, stored.info.id));
                }
                Err(error) => refusal = Some((stored, error)),
            }
        }
        rates::WRONG_ASSERTIONS.check(&mut tx, &network).await?;
        rates::WRONG_ASSERTIONS.note(&mut tx, &network, true).await?;
        let Some((stored, error)) = refusal else {
            tx.commit().await?;
            return Err(AuthError::UnknownPasskey);
        };
        tracing::warn!(user = %stored.user, passkey = %stored.info.id, "sign-in refused: {error}");
        let event =
            Event::SignInRefused { device: visitor.device.clone(), reason: error.to_string() };
        self.events.begin_in(tx, &stored.user, event).await?.commit().await?;
        Err(refused(error))
    }

    /// `change` is what else this transaction did to the account.
    pub(crate) async fn open_session(
        &self,
        mut tx: Tx,
        user: User,
        passkey: &PasskeyId,
        device: &str,
        change: Option<AccountAction>,
    ) -> Result<SignedIn> {
        let session =
            issue(&mut tx, &user.id, device, Scope::Session, Some(SESSION_LIFETIME)).await?;
        tx.touch(&session.id).await?;
        tx.set_session_passkey(&session.id, passkey).await?;
        if let Some(action) = change {
            // Subscribers find it in the log, when the next event shows them a gap.
            tx.append_event(&user.id, Event::AccountChanged { action, subject: device.into() })
                .await?;
        }
        let event = Event::SignedIn { device: device.into() };
        self.events.begin_in(tx, &user.id, event).await?.commit().await?;
        Ok(SignedIn { user, session: session.token })
    }

    pub async fn rename(&self, user: &User, id: &PasskeyId, name: &str) -> Result<()> {
        let mut tx = self.store.write_for(&user.id).await?;
        let is_own = tx.rename_passkey(&user.id, id, checked_name(name)?).await?;
        is_own.then_some(()).ok_or(AuthError::NotFound)?;
        self.accounts.commit(tx, &user.id, AccountAction::PasskeyRenamed, name.trim()).await
    }

    pub async fn list(&self, user: &User) -> Result<Vec<choir_api::Passkey>> {
        Ok(self.store.passkeys(&user.id).await?.into_iter().map(|stored| stored.info).collect())
    }

    /// Every session that it opened ends too.
    pub async fn remove(
        &self,
        Grant { user, credential, .. }: &Grant,
        id: &PasskeyId,
    ) -> Result<()> {
        let name = self.list(user).await?.into_iter().find(|one| one.id == *id).map(|one| one.name);
        let mut tx = self.store.write_for(&user.id).await?;
        let name = name.unwrap_or_default();
        tx.delete_unfinished_ways_in(&user.id).await?;
        self.recoveries.tell(&mut tx, &user.id, &format!("The passkey {name} was removed")).await?;
        match tx.delete_passkey(&user.id, id).await? {
            None => Err(AuthError::NotFound),
            Some(0) => Err(AuthError::LastPasskey),
            Some(_) => {
                tx.delete_sessions_of(&user.id, id, credential).await?;
                self.accounts.commit(tx, &user.id, AccountAction::PasskeyRemoved, &name).await?;
                self.accounts.recheck();
                Ok(())
            }
        }
    }

    pub(crate) async fn open(&self, ceremony: Ceremony, options: Value) -> Result<Challenge> {
        let id: String = new_id();
        let expires_at = now_ms() + CEREMONY_LIFETIME.as_millis() as i64;
        let mut tx = self.store.write_for_key(&id).await?;
        tx.insert_ceremony(&id, &serde_json::to_string(&ceremony)?, expires_at).await?;
        tx.commit().await?;
        Ok(Challenge { ceremony: id, options })
    }

    /// Commits on its own, so that a challenge gets one answer, right or wrong.
    pub(crate) async fn take(&self, id: &str) -> Result<Ceremony> {
        let mut tx = self.store.write_for_key(id).await?;
        let state = tx.take_ceremony(id).await?.ok_or(AuthError::DeadCeremony)?;
        tx.commit().await?;
        Ok(serde_json::from_str(&state)?)
    }
}

/// A passkey may start syncing after it was made, which webauthn-rs would refuse. The flag that
/// says so is signed, so a forged one still fails.
fn as_it_is_now(stored: &str, assertion: &PublicKeyCredential) -> Result<Passkey> {
    const FLAGS_AT: usize = 32;
    const BACKUP_ELIGIBLE: u8 = 0x08;
    let mut passkey: Value = serde_json::from_str(stored)?;
    let flags = assertion.response.authenticator_data.get(FLAGS_AT);
    if flags.is_some_and(|flags| flags & BACKUP_ELIGIBLE != 0) {
        passkey["cred"]["backup_eligible"] = json!(true);
    }
    Ok(serde_json::from_value(passkey)?)
}

pub(crate) fn parse<T: DeserializeOwned>(credential: Value) -> Result<T> {
    serde_json::from_value(credential).map_err(refused)
}

pub(crate) fn refused(error: impl std::fmt::Display) -> AuthError {
    AuthError::Refused(error.to_string().trim_end_matches('.').into())
}
