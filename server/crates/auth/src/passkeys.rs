//! WebAuthn ceremonies. Passkeys are discoverable, so signing in needs no user name.

use std::time::Duration;

use choir_api::{
    Challenge, ChallengeAnswer, Event, JoinRequest, PasskeyId, Scope, User, UserId, checked_name,
};
use choir_events::Events;
use choir_store::{Store, StoredPasskey, Tx, new_id, now_ms};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use webauthn_rs::prelude::{
    DiscoverableAuthentication, Passkey, PasskeyRegistration, PublicKeyCredential, Uuid,
};
use webauthn_rs::{Webauthn, WebauthnBuilder};

use crate::credentials::{SESSION_LIFETIME, issue};
use crate::{Accounts, AuthError, Result, secret};

const CEREMONY_LIFETIME: Duration = Duration::from_secs(5 * 60);

pub struct Passkeys {
    webauthn: Webauthn,
    accounts: Accounts,
    store: Store,
    events: Events,
}

pub struct SignedIn {
    pub user: User,
    /// For the cookie.
    pub session: String,
}

#[derive(Serialize, Deserialize)]
enum Ceremony {
    Register {
        user: User,
        state: PasskeyRegistration,
        permit: Permit,
    },
    SignIn(DiscoverableAuthentication),
    /// A fresh touch, good for one purpose.
    Confirm {
        purpose: String,
        state: DiscoverableAuthentication,
    },
}

/// What entitles someone to register a passkey.
#[derive(Serialize, Deserialize)]
enum Permit {
    Link { hash: String, makes_user: bool },
    Session,
}

pub fn relying_party(rp_id: &str, origin: &Url) -> Result<Webauthn> {
    WebauthnBuilder::new(rp_id, origin)
        .and_then(|builder| builder.rp_name("Choir").timeout(CEREMONY_LIFETIME).build())
        .map_err(|_| AuthError::BadOrigin { origin: origin.to_string(), rp_id: rp_id.into() })
}

impl Passkeys {
    /// Accepts assertions from exactly `origin`.
    pub fn new(accounts: Accounts, events: Events, rp_id: &str, origin: &Url) -> Result<Self> {
        let webauthn = relying_party(rp_id, origin)?;
        Ok(Self { webauthn, store: accounts.store.clone(), accounts, events })
    }

    pub async fn start_join(&self, request: &JoinRequest) -> Result<Challenge> {
        let owner = self.accounts.link_owner(&request.link).await?;
        let permit =
            Permit::Link { hash: secret::hash(&request.link), makes_user: owner.is_none() };
        let user = match owner {
            Some(user) => user,
            None => {
                let name = checked_name(request.name.as_deref().unwrap_or_default())?;
                User { id: new_id(), name: name.into(), admin: true }
            }
        };
        self.start_registration(user, permit).await
    }

    /// Uses up the link only if the passkey is accepted.
    pub async fn finish_join(&self, answer: ChallengeAnswer, device: &str) -> Result<SignedIn> {
        let Ceremony::Register { user, state, permit: Permit::Link { hash, makes_user } } =
            self.take(&answer.ceremony).await?
        else {
            return Err(AuthError::DeadCeremony);
        };
        let mut tx = self.store.write().await?;
        if !tx.use_link(&hash).await? || (makes_user && !tx.insert_user(&user).await?) {
            return Err(AuthError::DeadLink);
        }
        self.register(&mut tx, &user, &state, answer.credential, device).await?;
        self.open_session(tx, user, device).await
    }

    pub async fn start_add(&self, user: &User) -> Result<Challenge> {
        self.start_registration(user.clone(), Permit::Session).await
    }

    pub async fn finish_add(
        &self,
        caller: &User,
        answer: ChallengeAnswer,
        device: &str,
    ) -> Result<()> {
        match self.take(&answer.ceremony).await? {
            Ceremony::Register { user, state, permit: Permit::Session } if user.id == caller.id => {
                let mut tx = self.store.write().await?;
                self.register(&mut tx, &user, &state, answer.credential, device).await?;
                Ok(tx.commit().await?)
            }
            _ => Err(AuthError::DeadCeremony),
        }
    }

    pub async fn start_sign_in(&self) -> Result<Challenge> {
        let (options, state) =
            self.webauthn.start_discoverable_authentication().map_err(refused)?;
        self.open(Ceremony::SignIn(state), serde_json::to_value(options.public_key)?).await
    }

    pub async fn finish_sign_in(&self, answer: ChallengeAnswer, device: &str) -> Result<SignedIn> {
        let Ceremony::SignIn(state) = self.take(&answer.ceremony).await? else {
            return Err(AuthError::DeadCeremony);
        };
        let (tx, user) = self.verify(answer.credential, state, device).await?;
        self.open_session(tx, self.store.user(&user).await?, device).await
    }

    pub async fn start_confirming(&self, purpose: &str) -> Result<Challenge> {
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
        device: &str,
    ) -> Result<()> {
        match self.take(&answer.ceremony).await? {
            Ceremony::Confirm { purpose, state } if purpose == wanted => {
                match self.verify(answer.credential, state, device).await? {
                    (tx, owner) if owner == user.id => Ok(tx.commit().await?),
                    _ => Err(refused("it belongs to another account")),
                }
            }
            _ => Err(AuthError::DeadCeremony),
        }
    }

    /// Whose passkey signed. Committing the transaction records its use.
    async fn verify(
        &self,
        credential: Value,
        state: DiscoverableAuthentication,
        device: &str,
    ) -> Result<(Tx, UserId)> {
        let assertion: PublicKeyCredential = parse(credential)?;
        let (handle, id) =
            self.webauthn.identify_discoverable_authentication(&assertion).map_err(refused)?;
        let mut tx = self.store.write().await?;
        let stored = tx.passkey(&hex::encode(id)).await?;
        let stored = stored
            .filter(|stored| stored.user.as_str() == hex::encode(handle.as_bytes()))
            .ok_or(AuthError::UnknownPasskey)?;
        let mut passkey = as_it_is_now(&stored.state, &assertion)?;
        match self.webauthn.finish_discoverable_authentication_v2(&assertion, state, &passkey) {
            Ok(verified) => {
                passkey.update_credential(&verified);
                tx.record_passkey_use(&stored.info.id, &serde_json::to_string(&passkey)?).await?;
                Ok((tx, stored.user))
            }
            Err(error) => {
                tracing::warn!(user = %stored.user, passkey = %stored.info.id, "sign-in refused: {error}");
                let event =
                    Event::SignInRefused { device: device.into(), reason: error.to_string() };
                self.events.begin_in(tx, &stored.user, event).await?.commit().await?;
                Err(refused(error))
            }
        }
    }

    async fn open_session(&self, mut tx: Tx, user: User, device: &str) -> Result<SignedIn> {
        let session =
            issue(&mut tx, &user.id, device, Scope::Session, Some(SESSION_LIFETIME)).await?;
        self.events
            .begin_in(tx, &user.id, Event::SignedIn { device: device.into() })
            .await?
            .commit()
            .await?;
        Ok(SignedIn { user, session: session.token })
    }

    pub async fn list(&self, user: &User) -> Result<Vec<choir_api::Passkey>> {
        Ok(self.store.passkeys(&user.id).await?.into_iter().map(|stored| stored.info).collect())
    }

    pub async fn remove(&self, user: &User, id: &PasskeyId) -> Result<()> {
        let mut tx = self.store.write().await?;
        match tx.delete_passkey(&user.id, id).await? {
            None => Err(AuthError::NotFound),
            Some(0) => Err(AuthError::LastPasskey),
            Some(_) => Ok(tx.commit().await?),
        }
    }

    async fn start_registration(&self, user: User, permit: Permit) -> Result<Challenge> {
        // Registering again on the same authenticator would overwrite its working passkey.
        let mut known = Vec::new();
        for stored in self.store.passkeys(&user.id).await? {
            known.push(serde_json::from_str::<Passkey>(&stored.state)?.cred_id().clone());
        }
        let handle = Uuid::parse_str(user.id.as_str()).map_err(refused)?;
        let (options, state) = self
            .webauthn
            .start_passkey_registration(handle, &user.name, &user.name, Some(known))
            .map_err(refused)?;
        let mut options = serde_json::to_value(options.public_key)?;
        // webauthn-rs does not ask for a discoverable credential.
        options["authenticatorSelection"]["residentKey"] = json!("required");
        options["authenticatorSelection"]["requireResidentKey"] = json!(true);
        self.open(Ceremony::Register { user, state, permit }, options).await
    }

    async fn register(
        &self,
        tx: &mut Tx,
        user: &User,
        state: &PasskeyRegistration,
        credential: Value,
        device: &str,
    ) -> Result<()> {
        let passkey = self
            .webauthn
            .finish_passkey_registration(&parse(credential)?, state)
            .map_err(refused)?;
        let stored = StoredPasskey {
            info: choir_api::Passkey {
                id: new_id(),
                name: device.into(),
                created_at: now_ms(),
                last_used_at: None,
            },
            user: user.id.clone(),
            webauthn_id: hex::encode(passkey.cred_id()),
            state: serde_json::to_string(&passkey)?,
        };
        if tx.insert_passkey(&stored).await? { Ok(()) } else { Err(AuthError::DuplicatePasskey) }
    }

    async fn open(&self, ceremony: Ceremony, options: Value) -> Result<Challenge> {
        let id: String = new_id();
        let expires_at = now_ms() + CEREMONY_LIFETIME.as_millis() as i64;
        let mut tx = self.store.write().await?;
        tx.insert_ceremony(&id, &serde_json::to_string(&ceremony)?, expires_at).await?;
        tx.commit().await?;
        Ok(Challenge { ceremony: id, options })
    }

    /// Commits on its own, so that a challenge gets one answer, right or wrong.
    async fn take(&self, id: &str) -> Result<Ceremony> {
        let mut tx = self.store.write().await?;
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

fn parse<T: DeserializeOwned>(credential: Value) -> Result<T> {
    serde_json::from_value(credential).map_err(refused)
}

fn refused(error: impl std::fmt::Display) -> AuthError {
    AuthError::Refused(error.to_string().trim_end_matches('.').into())
}
