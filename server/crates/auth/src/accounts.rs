//! Users, and the one-time links by which they get in for the first time.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{AccountAction, Appearance, Event, User, UserId, checked_name};
use choir_base::{new_id, now_ms};
use choir_events::Events;
use choir_store::{Store, Tx};
use tokio::sync::Notify;

use crate::{AuthError, Result, secret};

pub const LINK_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// For a link that is scanned from the screen.
const DEVICE_LINK_LIFETIME: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Accounts {
    pub(crate) store: Store,
    pub(crate) events: Events,
    pub(crate) revocations: Arc<Notify>,
    pub(crate) revoked_here: Arc<Notify>,
}

impl Accounts {
    pub fn new(store: Store, events: Events) -> Self {
        Self { store, events, revocations: Arc::default(), revoked_here: Arc::default() }
    }

    /// With its entry in the audit log.
    pub(crate) async fn commit(
        &self,
        tx: Tx,
        user: &UserId,
        action: AccountAction,
        subject: &str,
    ) -> Result<()> {
        let event = Event::AccountChanged { action, subject: subject.into() };
        Ok(self.events.begin_in(tx, user, event).await?.commit().await?)
    }

    pub async fn set_appearance(&self, user: &UserId, appearance: Appearance) -> Result<()> {
        let mut changed = self.events.begin(user, Event::AppearanceChanged { appearance }).await?;
        changed.tx.set_appearance(user, appearance).await?;
        Ok(changed.commit().await?)
    }

    /// The secret of a link that makes a passkey on another device.
    pub async fn device_link(&self, user: &UserId) -> Result<String> {
        let mut tx = self.store.write_for(user).await?;
        let link = replace_link(&mut tx, Some(user), DEVICE_LINK_LIFETIME).await?;
        self.commit(tx, user, AccountAction::LinkMade, "For another device").await.map(|()| link)
    }

    /// The secret of a link that makes the first account, if there is none yet.
    pub async fn setup_link(&self) -> Result<Option<String>> {
        let tx = self.store.write_for_cluster().await?;
        if self.store.has_users().await? {
            return Ok(None);
        }
        Ok(Some(commit_link(tx, None).await?))
    }

    /// Returns the secret of the new user's link.
    pub async fn add_user(&self, name: &str, admin: bool) -> Result<String> {
        let user = User { id: new_id(), name: checked_name(name)?.into(), admin };
        let mut tx = self.store.write_for_cluster().await?;
        if !tx.insert_user(&user).await? {
            return Err(AuthError::NameTaken(user.name));
        }
        commit_link(tx, Some(&user.id)).await
    }

    pub async fn new_link(&self, user: &UserId) -> Result<String> {
        commit_link(self.store.write_for(user).await?, Some(user)).await
    }

    pub async fn named(&self, name: &str) -> Result<User> {
        self.store.user_named(name.trim()).await?.ok_or_else(|| AuthError::NoSuchUser(name.into()))
    }

    /// Whose link this is; nobody's, for the set-up link. Asking uses nothing up.
    pub async fn link_owner(&self, link: &str) -> Result<Option<User>> {
        match self.store.link_owner(&secret::hash(link)).await?.ok_or(AuthError::DeadLink)? {
            Some(user) => Ok(Some(self.store.user(&user).await?)),
            None => Ok(None),
        }
    }
}

async fn commit_link(mut tx: Tx, user: Option<&UserId>) -> Result<String> {
    let link = replace_link(&mut tx, user, LINK_LIFETIME).await?;
    tx.commit().await?;
    Ok(link)
}

pub async fn replace_link(
    tx: &mut Tx,
    user: Option<&UserId>,
    lifetime: Duration,
) -> Result<String> {
    let link = secret::generate("");
    tx.replace_link(user, &secret::hash(&link), now_ms() + lifetime.as_millis() as i64).await?;
    Ok(link)
}
