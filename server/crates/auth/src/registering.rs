//! Making a passkey: by a link, from a session, or at the end of a recovery.

use choir_api::{AccountAction, Challenge, ChallengeAnswer, JoinRequest, User, checked_name};
use choir_base::{new_id, now_ms};
use choir_store::{StoredPasskey, Tx};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use webauthn_rs::prelude::{Passkey, PasskeyRegistration, Uuid};

use crate::passkeys::{Ceremony, parse, refused};
use crate::rates::{self, Visitor};
use crate::{AuthError, Passkeys, Result, SignedIn, secret};

/// What entitles someone to register a passkey.
#[derive(Serialize, Deserialize)]
pub enum Permit {
    Link { hash: String, makes_user: bool },
    Session,
    Recovery,
}

impl Passkeys {
    pub async fn start_join(&self, request: &JoinRequest, visitor: &Visitor) -> Result<Challenge> {
        let owner = self.accounts.link_owner(&request.link).await?;
        rates::START_REGISTERING.take(&self.store, Some(&request.link), Some(visitor)).await?;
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
    pub async fn finish_join(
        &self,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<SignedIn> {
        let (user, state, Permit::Link { hash, makes_user }) =
            self.take_registration(&answer, visitor).await?
        else {
            return Err(AuthError::DeadCeremony);
        };
        let mut tx = match makes_user {
            true => self.store.write_for_cluster().await?,
            false => self.store.write_for(&user.id).await?,
        };
        if !tx.use_link(&hash).await? || (makes_user && !tx.insert_user(&user).await?) {
            return Err(AuthError::DeadLink);
        } else if !makes_user && !self.store.is_enabled(&user.id).await? {
            return Err(AuthError::Disabled);
        }
        let passkey =
            self.register(&mut tx, &user, &state, answer.credential, &visitor.device).await?;
        self.open_session(tx, user, &passkey, &visitor.device, Some(AccountAction::PasskeyAdded))
            .await
    }

    pub async fn start_add(&self, user: &User, visitor: &Visitor) -> Result<Challenge> {
        rates::START_REGISTERING.take(&self.store, Some(user.id.as_str()), Some(visitor)).await?;
        self.start_registration(user.clone(), Permit::Session).await
    }

    pub async fn finish_add(
        &self,
        caller: &User,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<()> {
        match self.take_registration(&answer, visitor).await? {
            (user, state, Permit::Session) if user.id == caller.id => {
                let mut tx = self.store.write_for(&user.id).await?;
                self.register(&mut tx, &user, &state, answer.credential, &visitor.device).await?;
                self.accounts
                    .commit(tx, &user.id, AccountAction::PasskeyAdded, &visitor.device)
                    .await
            }
            _ => Err(AuthError::DeadCeremony),
        }
    }

    pub async fn start_recovered(&self, ticket: &str, visitor: &Visitor) -> Result<Challenge> {
        let user = self.recoveries.proved(ticket).await?;
        rates::START_REGISTERING.take(&self.store, Some(user.id.as_str()), Some(visitor)).await?;
        self.start_registration(user, Permit::Recovery).await
    }

    /// In one transaction, every old way in ends and the new passkey begins.
    pub async fn finish_recovered(
        &self,

        ticket: &str,
        answer: ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<SignedIn> {
        let recoveries = &self.recoveries;
        rates::COMPLETE
            .take(&self.store, Some(recoveries.proved(ticket).await?.id.as_str()), Some(visitor))
            .await?;
        let (user, state, permit) = self.take_registration(&answer, visitor).await?;
        let mut tx = self.store.write_for(&user.id).await?;
        if !matches!(permit, Permit::Recovery) || recoveries.proved(ticket).await?.id != user.id {
            return Err(AuthError::DeadCeremony);
        }
        recoveries.reset(&mut tx, &user.id, ticket).await?;
        let passkey =
            self.register(&mut tx, &user, &state, answer.credential, &visitor.device).await?;
        let news = format!(
            "Your account was recovered from {}. Its old passkeys, sessions, tokens and recovery codes no longer work",
            visitor.describe()
        );
        recoveries.tell(&mut tx, &user.id, &news).await?;
        let signed_in = self
            .open_session(tx, user, &passkey, &visitor.device, Some(AccountAction::Recovered))
            .await?;
        self.accounts.recheck();
        Ok(signed_in)
    }

    async fn take_registration(
        &self,
        answer: &ChallengeAnswer,
        visitor: &Visitor,
    ) -> Result<(User, PasskeyRegistration, Permit)> {
        let Ceremony::Register { user, state, permit } = self.take(&answer.ceremony).await? else {
            return Err(AuthError::DeadCeremony);
        };
        rates::FINISH_REGISTERING.take(&self.store, Some(user.id.as_str()), Some(visitor)).await?;
        Ok((user, state, permit))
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
            .start_passkey_registration(
                handle,
                &user.name,
                &user.name,
                Some(known).filter(|_| !matches!(permit, Permit::Recovery)),
            )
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
    ) -> Result<choir_api::PasskeyId> {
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
        self.recoveries.tell(tx, &user.id, &format!("A passkey was made on {device}")).await?;
        if tx.insert_passkey(&stored).await? {
            Ok(stored.info.id)
        } else {
            Err(AuthError::DuplicatePasskey)
        }
    }
}
