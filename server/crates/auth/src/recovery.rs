//! Getting back into an account with two distinct proofs.
//!
//! A request belongs to the browser that holds its ticket, and a code counts only there. So nobody
//! can let a stranger in by opening a link.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{
    AccountAction, ChannelKind, Recovery, RecoveryId, RecoveryProgress, RecoveryProof, User, UserId,
};
use choir_base::{new_id, now_ms};
use choir_messaging::{Message, Outbox};
use choir_store::{Store, StoredChannel, StoredRecovery, Tx};

use crate::members::require_admin;
use crate::rates::{self, DAY, MINUTE, Visitor};
use crate::{Accounts, AuthError, Result, secret};

const PROOFS: usize = 2;
const REQUEST_LASTS: i64 = 15 * MINUTE;
const WAITS_FOR_ADMIN: i64 = DAY;
/// From when an admin's confirmation has come to count alone.
const READY_FOR: i64 = 2 * DAY;
/// Far longer than the extra work that a real account takes, so that timing tells nothing.
const ANSWER_AFTER: Duration = Duration::from_millis(200);

pub struct Recoveries {
    pub(crate) accounts: Accounts,
    pub(crate) store: Store,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) origin: String,
    /// Until a newly bound channel counts.
    pub(crate) cooldown: Duration,
    /// Until an admin's confirmation counts alone.
    wait: Duration,
}

fn remaining(Recovery { proofs, ready_at, .. }: &Recovery) -> u32 {
    let is_ready = ready_at.is_some_and(|at| at <= now_ms());
    if is_ready { 0 } else { PROOFS.saturating_sub(proofs.len()) as u32 }
}

fn progress(StoredRecovery { info, reference, .. }: StoredRecovery) -> RecoveryProgress {
    let (remaining, Recovery { proofs, ready_at, .. }) = (remaining(&info), info);
    RecoveryProgress { remaining, proofs, reference, ready_at }
}

fn await_admin(recovery: &mut StoredRecovery) {
    if recovery.reference.is_none() {
        recovery.reference = Some(secret::code::<6>());
        recovery.info.expires_at = now_ms() + WAITS_FOR_ADMIN;
        // They are too short to stay good for that long.
        recovery.code_hashes.clear();
    }
}

async fn unhurried<T>(work: impl Future<Output = T>) -> T {
    tokio::join!(work, tokio::time::sleep(ANSWER_AFTER)).0
}

impl Recoveries {
    pub fn new(
        accounts: Accounts,
        outbox: Arc<Outbox>,
        origin: String,
        cooldown: Duration,
        wait: Duration,
    ) -> Self {
        Self { store: accounts.store.clone(), accounts, outbox, origin, cooldown, wait }
    }

    /// Returns a ticket, whether or not there is such an account.
    pub async fn start(&self, identifier: &str, visitor: &Visitor) -> Result<String> {
        let identifier = identifier.trim().to_lowercase();
        rates::START_RECOVERY.take(&self.store, Some(&identifier), Some(visitor)).await?;
        let ticket = secret::generate("");
        unhurried(self.open(&identifier, secret::hash(&ticket), visitor)).await.map(|()| ticket)
    }

    async fn open(&self, identifier: &str, ticket_hash: String, visitor: &Visitor) -> Result<()> {
        let found = self.find(identifier).await?;
        let mut tx = self.write_about(found.as_ref(), &ticket_hash).await?;
        let info = Recovery {
            id: new_id(),
            asked_from: visitor.describe(),
            proofs: Vec::new(),
            ready_at: None,
            expires_at: now_ms() + REQUEST_LASTS,
        };
        let user = self.find(identifier).await?.filter(|user| Some(user) == found.as_ref());
        let mut recovery =
            StoredRecovery { info, user, ticket_hash, code_hashes: Vec::new(), reference: None };
        let Some(user) = recovery.user.clone() else {
            tx.save_recovery(&recovery).await?;
            return Ok(tx.commit().await?);
        };
        let (origin, asked_from) = (&self.origin, recovery.info.asked_from.clone());
        let warning = format!(
            "Someone asked to recover your account at {origin}, from {asked_from}. If it was not you, sign in and cancel it."
        );
        for channel in self.store.channels(&user).await?.iter().filter(|one| one.is_bound()) {
            let code = self.counts(channel).then(secret::code::<8>);
            let text = match (&code, channel.kind) {
                (Some(code), ChannelKind::Email) => format!(
                    "Your code is {code}\n\nType it in the browser that asked, within 15 minutes, or open this there:\n{origin}/recover#{code}\n\n{warning} Give the code to nobody."
                ),
                (Some(code), _) => {
                    format!("Your code is {code}\n\n{warning} Give the code to nobody.")
                }
                (None, _) => format!("{warning} This channel is too new to get a code."),
            };
            recovery
                .code_hashes
                .extend(code.iter().map(|code| {
                    (channel.kind, secret::code_hash(recovery.info.id.as_str(), code))
                }));
            let message = Message { code, ..Message::new("Recovering your Choir account", text) };
            self.outbox.put(&mut tx, channel.kind, &channel.address, &message).await?;
        }
        tx.save_recovery(&recovery).await?;
        self.accounts.commit(tx, &user, AccountAction::RecoveryAsked, &asked_from).await
    }

    async fn find(&self, identifier: &str) -> Result<Option<UserId>> {
        let user = match self.store.user_named(identifier).await? {
            Some(user) => Some(user.id),
            None => self
                .store
                .channel_at(ChannelKind::Email, identifier)
                .await?
                .map(|channel| channel.user),
        };
        Ok(match user {
            Some(user) if self.store.is_enabled(&user).await? => Some(user),
            _ => None,
        })
    }

    fn counts(&self, channel: &StoredChannel) -> bool {
        channel.is_bound()
            && channel.waits_until <= now_ms()
            && self.outbox.offered().contains(&channel.kind)
    }

    async fn held(&self, ticket: &str) -> Result<StoredRecovery> {
        self.store.recovery(&secret::hash(ticket)).await?.ok_or(AuthError::DeadRecovery)
    }

    /// A request for a name that nobody has is in no user's scope.
    async fn write_about(&self, user: Option<&UserId>, ticket_hash: &str) -> Result<Tx> {
        Ok(match user {
            Some(user) => self.store.write_for(user).await?,
            None => self.store.write_for_key(ticket_hash).await?,
        })
    }

    /// The request as it is, and a transaction in which it stays so.
    async fn locked(&self, ticket: &str) -> Result<(Tx, StoredRecovery)> {
        let StoredRecovery { user, ticket_hash, .. } = self.held(ticket).await?;
        Ok((self.write_about(user.as_ref(), &ticket_hash).await?, self.held(ticket).await?))
    }

    pub async fn progress(&self, ticket: &str) -> Result<Option<RecoveryProgress>> {
        Ok(self.store.recovery(&secret::hash(ticket)).await?.map(progress))
    }

    /// `code` is a channel's, or a recovery code.
    pub async fn prove(
        &self,
        ticket: &str,
        code: &str,
        visitor: &Visitor,
    ) -> Result<RecoveryProgress> {
        self.held(ticket).await?;
        // By request and not by account, or a stranger's guesses would hold up the owner's.
        rates::PROVE.take(&self.store, Some(ticket), Some(visitor)).await?;
        unhurried(self.try_code(ticket, code)).await
    }

    async fn try_code(&self, ticket: &str, code: &str) -> Result<RecoveryProgress> {
        let (mut tx, mut recovery) = self.locked(ticket).await?;
        rates::WRONG_CODES.check(&mut tx, ticket).await?;
        let proof = self.use_up(&mut tx, &mut recovery, code).await?;
        rates::WRONG_CODES.note(&mut tx, ticket, proof.is_none()).await?;
        let Some(user) = recovery.user.clone() else {
            tx.commit().await?;
            return Err(AuthError::WrongCode);
        };
        let Some(proof) = proof else {
            self.accounts
                .commit(tx, &user, AccountAction::ProofRefused, &recovery.info.asked_from)
                .await?;
            return Err(AuthError::WrongCode);
        };
        recovery.info.proofs.push(proof);
        if recovery.info.proofs.len() == PROOFS {
            // So that proofs given at the last minute are not wasted.
            recovery.info.expires_at = now_ms() + REQUEST_LASTS;
        }
        match (self.admin_is_second_proof(&user, &recovery).await?, recovery.info.ready_at) {
            (true, Some(_)) => recovery.info.proofs.push(RecoveryProof::Admin),
            (true, None) => await_admin(&mut recovery),
            (false, _) => {}
        }
        tx.save_recovery(&recovery).await?;
        let subject = format!("{}, from {}", proof.name(), recovery.info.asked_from);
        self.accounts.commit(tx, &user, AccountAction::ProofGiven, &subject).await?;
        Ok(progress(recovery))
    }

    async fn use_up(
        &self,
        tx: &mut Tx,
        recovery: &mut StoredRecovery,
        code: &str,
    ) -> Result<Option<RecoveryProof>> {
        let hash = secret::code_hash(recovery.info.id.as_str(), code);
        if let Some(place) = recovery.code_hashes.iter().position(|(_, sent)| *sent == hash) {
            return Ok(Some(RecoveryProof::Channel(recovery.code_hashes.remove(place).0)));
        }
        // A second recovery code is no second proof, so it is not spent.
        let user = recovery
            .user
            .as_ref()
            .filter(|_| !recovery.info.proofs.contains(&RecoveryProof::RecoveryCode));
        let Some(user) = user else { return Ok(None) };
        Ok(tx
            .use_code(user, &secret::code_hash(user.as_str(), code))
            .await?
            .then_some(RecoveryProof::RecoveryCode))
    }

    /// For someone who cannot give two proofs. The answer is the same for any name.
    pub async fn ask_admin(&self, ticket: &str) -> Result<RecoveryProgress> {
        let (mut tx, mut recovery) = self.locked(ticket).await?;
        if recovery.info.ready_at.is_none() && remaining(&recovery.info) > 0 {
            await_admin(&mut recovery);
            tx.save_recovery(&recovery).await?;
        }
        tx.commit().await?;
        Ok(progress(recovery))
    }

    async fn admin_is_second_proof(
        &self,
        user: &UserId,
        recovery: &StoredRecovery,
    ) -> Result<bool> {
        let has_channel = self.store.channels(user).await?.iter().any(|one| self.counts(one));
        Ok(recovery.info.proofs == [RecoveryProof::RecoveryCode] && !has_channel)
    }

    /// It counts at once after a recovery code, for a user with no channel. Otherwise it counts only
    /// after a wait in which the owner is told and can cancel, or an admin could enter any account.
    ///
    /// `reference` is what the person read out, so that no other request is confirmed by mistake.
    pub async fn confirm(&self, admin: &User, user: &UserId, reference: &str) -> Result<()> {
        require_admin(admin)?;
        let (mut tx, typed) = (self.store.write_for(user).await?, secret::code_hash("", reference));
        let member = self.store.member(user).await?.ok_or(AuthError::NotFound)?;
        let is_meant = |one: &StoredRecovery| {
            one.reference.as_ref().is_some_and(|own| secret::code_hash("", own) == typed)
        };
        let mut recovery = self
            .store
            .recoveries(user)
            .await?
            .into_iter()
            .find(is_meant)
            .ok_or(AuthError::WrongCode)?;
        recovery.reference = None;
        if self.admin_is_second_proof(user, &recovery).await? {
            recovery.info.proofs.push(RecoveryProof::Admin);
        } else {
            let ready_at = now_ms() + self.wait.as_millis() as i64;
            (recovery.info.ready_at, recovery.info.expires_at) =
                (Some(ready_at), ready_at + READY_FOR);
            let news = format!(
                "{} has let {} make a new passkey for your account in {}",
                admin.name,
                recovery.info.asked_from,
                choir_api::format::span(self.wait.as_secs())
            );
            self.tell(&mut tx, user, &news).await?;
        }
        tx.save_recovery(&recovery).await?;
        let subject = format!("{}, confirmed by {}", member.user.name, admin.name);
        self.accounts.commit(tx, user, AccountAction::ProofGiven, &subject).await?;
        self.accounts
            .commit(
                self.store.write_for(&admin.id).await?,
                &admin.id,
                AccountAction::ProofGiven,
                &subject,
            )
            .await
    }

    pub async fn open_for(&self, user: &UserId) -> Result<Vec<Recovery>> {
        Ok(self.store.recoveries(user).await?.into_iter().map(|one| one.info).collect())
    }

    pub async fn cancel(&self, user: &UserId, id: &RecoveryId, device: &str) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        if !tx.delete_recovery(user, id).await? {
            return Err(AuthError::NotFound);
        }
        self.accounts.commit(tx, user, AccountAction::RecoveryCancelled, device).await
    }

    /// Ends every way in, and every means of recovery that gave no proof: a thief may have made them.
    pub(crate) async fn reset(&self, tx: &mut Tx, user: &UserId, ticket: &str) -> Result<()> {
        let proofs = self.held(ticket).await?.info.proofs;
        for channel in self.store.channels(user).await? {
            if !proofs.contains(&RecoveryProof::Channel(channel.kind)) {
                tx.delete_channel(&channel.id).await?;
            }
        }
        tx.replace_codes(user, &[], 0).await?;
        rates::ISSUE_CODES.forget(tx, user.as_str()).await?;
        tx.delete_passkeys(user).await?;
        Ok(tx.revoke_all(user).await?)
    }

    /// Whose account the ticket's holder has proved to be theirs.
    pub(crate) async fn proved(&self, ticket: &str) -> Result<User> {
        let recovery = self.held(ticket).await?;
        let user = recovery.user.filter(|_| remaining(&recovery.info) == 0);
        Ok(self.store.user(&user.ok_or(AuthError::Unproved)?).await?)
    }
}
