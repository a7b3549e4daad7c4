//! The means of recovery: channels, bound from a live session and verified out of band, and codes.

use choir_api::{
    AccountAction, Channel, ChannelId, ChannelKind, NewChannel, RecoveryMeans, User, UserId,
    WorkspaceId, format,
};
use choir_base::{new_id, now_ms};
use choir_messaging::whatsapp::Whatsapp;
use choir_messaging::{Mail, Message};
use choir_store::{StoredChannel, Tx};

use crate::rates::{self, DAY, MINUTE, Visitor};
use crate::{AuthError, Recoveries, Result, secret};

const BINDING_LASTS: i64 = 15 * MINUTE;
const CODES: usize = 10;
const CODES_LAST: i64 = 5 * 365 * DAY;

fn masked(channel: &StoredChannel) -> String {
    let address = &channel.address;
    match address.rsplit_once('@') {
        Some((name, domain)) => format!("{}•••@{domain}", name.chars().take(1).collect::<String>()),
        None => {
            format!("•••{}", address.get(address.len().saturating_sub(3)..).unwrap_or_default())
        }
    }
}

fn describe(channel: &StoredChannel) -> String {
    format!("{} {}", channel.kind.name(), masked(channel))
}

impl Recoveries {
    pub async fn means(&self, user: &UserId) -> Result<RecoveryMeans> {
        let shown = |one: StoredChannel| Channel {
            address: masked(&one),
            counts_from: one.is_bound().then_some(one.waits_until),
            id: one.id,
            kind: one.kind,
            workspaces: one.workspaces,
            problem: one.problem,
        };
        Ok(RecoveryMeans {
            offered: self.outbox.offered(),
            channels: self.store.channels(user).await?.into_iter().map(shown).collect(),
            codes_left: self.store.codes_left(user).await?,
        })
    }

    /// The old ones stop working, and so does any recovery under way.
    pub async fn issue_codes(&self, user: &User) -> Result<Vec<String>> {
        rates::ISSUE_CODES.take(&self.store, Some(user.id.as_str()), None).await?;
        let codes = [(); CODES].map(|()| [(); 4].map(|()| secret::code::<5>()).join("-"));
        let hashes = codes.each_ref().map(|code| secret::code_hash(user.id.as_str(), code));
        let mut tx = self.store.write_for(&user.id).await?;
        tx.replace_codes(&user.id, &hashes, now_ms() + CODES_LAST).await?;
        tx.delete_recoveries(&user.id).await?;
        self.tell(&mut tx, &user.id, "New recovery codes were made").await?;
        self.accounts.commit(tx, &user.id, AccountAction::CodesIssued, "Recovery codes").await?;
        Ok(codes.into())
    }

    /// Also returns Telegram's link.
    pub async fn bind(
        &self,
        user: &User,
        new: NewChannel,
        visitor: &Visitor,
    ) -> Result<(ChannelId, Option<String>)> {
        let (kind, typed, id) = (new.kind, new.address.trim(), new_id::<ChannelId>());
        let address = match kind {
            _ if !self.outbox.offered().contains(&kind) => {
                Err("This server is not set up for that. Ask its admin.")
            }
            ChannelKind::Email => Mail::is_address(typed)
                .then(|| typed.into())
                .ok_or("Give one address, such as you@example.com."),
            ChannelKind::Whatsapp => Whatsapp::address(typed)
                .ok_or("Give the number with its country code, such as +44 7700 900123."),
            ChannelKind::Telegram => Ok(String::new()),
        };
        let address = address.map_err(AuthError::BadRequest)?;
        rates::BIND.take(&self.store, Some(user.id.as_str()), Some(visitor)).await?;
        let (code, payload) = (secret::code::<8>(), secret::generate(""));
        let (secret_hash, link) = match self
            .outbox
            .services
            .telegram
            .as_ref()
            .filter(|_| kind == ChannelKind::Telegram)
        {
            Some(telegram) => (secret::hash(&payload), Some(telegram.link(&payload).await?)),
            None => (secret::code_hash(id.as_str(), &code), None),
        };
        let mut tx = self.store.write_for(&user.id).await?;
        if self.store.channels(&user.id).await?.iter().any(|one| one.kind == kind && one.is_bound())
        {
            return Err(AuthError::BadRequest("You have such a channel already. Remove it first."));
        } else if link.is_none() {
            let text = format!(
                "Your code is {code}\n\nType it into Auth at {} within 15 minutes. If you did not ask for it, do nothing.",
                self.origin
            );
            let message = Message {
                code: Some(code),
                ..Message::new("Confirm this address for Choir", text)
            };
            self.outbox.put(&mut tx, kind, &address, &message).await?;
        }
        let (secret_hash, waits_until) = (Some(secret_hash), now_ms() + BINDING_LASTS);
        let channel = StoredChannel {
            id,
            user: user.id.clone(),
            kind,
            address,
            secret_hash,
            waits_until,
            workspaces: Vec::new(),
            problem: None,
        };
        tx.save_channel(&channel).await?;
        tx.commit().await?;
        Ok((channel.id, link))
    }

    pub async fn channel(&self, user: &UserId, id: &ChannelId) -> Result<StoredChannel> {
        self.store
            .channels(user)
            .await?
            .into_iter()
            .find(|one| one.id == *id)
            .ok_or(AuthError::NotFound)
    }

    pub async fn verify(
        &self,
        user: &UserId,
        id: &ChannelId,
        code: &str,
        visitor: &Visitor,
    ) -> Result<()> {
        rates::VERIFY.take(&self.store, Some(user.as_str()), Some(visitor)).await?;
        let (tx, channel) = (self.store.write_for(user).await?, self.channel(user, id).await?);
        if channel.secret_hash != Some(secret::code_hash(id.as_str(), code)) {
            return Err(AuthError::WrongCode);
        }
        self.finish_binding(tx, channel).await
    }

    /// For `/start PAYLOAD` from a Telegram chat. Returns whose channel that now is.
    pub async fn verify_by_link(&self, payload: &str, chat: &str) -> Result<User> {
        let hash = secret::hash(payload);
        let owner = self.store.channel_awaiting(&hash).await?.ok_or(AuthError::WrongCode)?.user;
        let (tx, found) =
            (self.store.write_for(&owner).await?, self.store.channel_awaiting(&hash).await?);
        let channel = found
            .filter(|one| one.kind == ChannelKind::Telegram && one.user == owner)
            .ok_or(AuthError::WrongCode)?;
        let user = self.store.user(&channel.user).await?;
        self.finish_binding(tx, StoredChannel { address: chat.into(), ..channel })
            .await
            .map(|()| user)
    }

    async fn finish_binding(&self, mut tx: Tx, channel: StoredChannel) -> Result<()> {
        tx.lock_key(&channel.address).await?;
        if self.store.channel_at(channel.kind, &channel.address).await?.is_some() {
            return Err(AuthError::BadRequest(
                "That is bound to another account. Remove it there first.",
            ));
        }
        let waits_until = now_ms() + self.cooldown.as_millis() as i64;
        let channel = StoredChannel { secret_hash: None, waits_until, ..channel };
        let news = format!(
            "{} was added, and counts for recovery in {}",
            describe(&channel),
            format::span(self.cooldown.as_secs())
        );
        self.tell(&mut tx, &channel.user, &news).await?;
        tx.save_channel(&channel).await?;
        self.accounts
            .commit(tx, &channel.user, AccountAction::ChannelBound, &describe(&channel))
            .await
    }

    /// Any recovery under way ends, since a code may have gone there.
    pub async fn unbind(&self, user: &UserId, id: &ChannelId) -> Result<()> {
        let (mut tx, channel) = (self.store.write_for(user).await?, self.channel(user, id).await?);
        if channel.is_bound() {
            self.tell(&mut tx, user, &format!("{} was removed", describe(&channel))).await?;
            tx.delete_recoveries(user).await?;
        }
        tx.delete_channel(id).await?;
        self.accounts.commit(tx, user, AccountAction::ChannelRemoved, &describe(&channel)).await
    }

    pub async fn grant_chat(
        &self,
        user: &UserId,
        id: &ChannelId,
        mut workspaces: Vec<WorkspaceId>,
    ) -> Result<()> {
        let (mut tx, channel) = (self.store.write_for(user).await?, self.channel(user, id).await?);
        if channel.kind == ChannelKind::Email || !channel.is_bound() {
            return Err(AuthError::BadRequest(
                "Only a verified Telegram or WhatsApp channel takes commands.",
            ));
        }
        let mut own = self.store.workspaces(user).await?;
        own.retain(|one| workspaces.contains(&one.id));
        workspaces = own.iter().map(|one| one.id.clone()).collect();
        let names: Vec<_> = own.into_iter().map(|one| one.name).collect();
        let subject = format!(
            "{}: {}",
            describe(&channel),
            if names.is_empty() { "no workspace".into() } else { names.join(", ") }
        );
        tx.save_channel(&StoredChannel { workspaces, ..channel }).await?;
        self.accounts.commit(tx, user, AccountAction::ChatGranted, &subject).await
    }

    /// On every channel that was bound before `tx` began.
    pub(crate) async fn tell(&self, tx: &mut Tx, user: &UserId, news: &str) -> Result<()> {
        let text = format!(
            "{news}.\n\nThis is about your account at {}. If it was not you, sign in and look in Auth.",
            self.origin
        );
        let message = Message::new("A change to your Choir account", text);
        for channel in self.store.channels(user).await?.iter().filter(|one| one.is_bound()) {
            self.outbox.put(tx, channel.kind, &channel.address, &message).await?;
        }
        Ok(())
    }
}
