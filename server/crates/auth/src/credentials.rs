//! Sessions and bearer tokens.

use std::time::Duration;

use choir_api::{
    AccountAction, Credential, CredentialId, IssuedToken, McpAccess, NewToken, Scope, UserId,
    checked_name,
};
use choir_base::{new_id, now_ms};
use choir_store::{Grant, Tx};

use crate::{Accounts, AuthError, Result, secret};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// How soon an open stream notices an expiry, or a revocation by another process.
const RECHECK_EVERY: Duration = Duration::from_secs(30);

const TOUCH_LASTS_MS: i64 = 5 * crate::rates::MINUTE;

impl Accounts {
    /// Signing in counts as a touch.
    pub async fn require_touch(&self, grant: &Grant) -> Result<()> {
        let is_fresh = now_ms() - self.store.touched_at(&grant.credential).await? < TOUCH_LASTS_MS;
        is_fresh.then_some(()).ok_or(AuthError::NeedsTouch)
    }

    pub async fn create_token(
        &self,
        user: &UserId,
        NewToken { name, scope, mcp }: NewToken,
    ) -> Result<IssuedToken> {
        let own = self.store.workspaces(user).await?;
        let is_own = |id: &_| own.iter().any(|workspace| workspace.id == *id);
        let is_usable = |access: &McpAccess| {
            !access.capabilities.is_empty()
                && !access.workspaces.is_empty()
                && access.workspaces.iter().all(is_own)
        };
        if scope == Scope::Session
            || mcp.as_ref().map(is_usable) != (scope == Scope::Mcp).then_some(true)
        {
            return Err(AuthError::BadScope);
        }
        let mut tx = self.store.write_for(user).await?;
        let token = issue(&mut tx, user, checked_name(&name)?, scope, None).await?;
        if let Some(access) = &mcp {
            tx.set_mcp_access(&token.id, access).await?;
        }
        self.commit(tx, user, AccountAction::TokenMade, name.trim()).await.map(|()| token)
    }

    pub async fn authenticate(&self, secret: &str) -> Result<Option<Grant>> {
        Ok(self.store.grant(&secret::hash(secret)).await?)
    }

    pub async fn sessions(&self, grant: &Grant) -> Result<Vec<Credential>> {
        let all = self.store.credentials(grant).await?.into_iter();
        Ok(all.filter(|credential| credential.scope == Scope::Session).collect())
    }

    pub async fn tokens(&self, grant: &Grant) -> Result<Vec<Credential>> {
        let all = self.store.credentials(grant).await?.into_iter();
        Ok(all.filter(|credential| credential.scope != Scope::Session).collect())
    }

    pub async fn revoke(&self, user: &UserId, id: &CredentialId) -> Result<()> {
        let mut tx = self.store.write_for(user).await?;
        let name = self.store.grant_of(id).await?.map(|grant| grant.name).unwrap_or_default();
        if !tx.delete_credential(user, id).await? {
            return Err(AuthError::NotFound);
        }
        // That session may have begun one.
        tx.delete_unfinished_ways_in(user).await?;
        self.commit(tx, user, AccountAction::Revoked, &name).await?;
        self.recheck();
        Ok(())
    }

    /// A backup cannot know what was revoked, used or replaced after it was made.
    pub async fn revoke_restored(&self) -> Result<()> {
        for member in self.store.members().await? {
            let (user, mut tx) = (&member.user.id, self.store.write_for(&member.user.id).await?);
            tx.revoke_all(user).await?;
            tx.replace_codes(user, &[], 0).await?;
            tx.delete_join_tokens().await?;
            crate::rates::ISSUE_CODES.forget(&mut tx, user.as_str()).await?;
            let subject = "Every session, token and recovery code, since a backup was restored";
            self.commit(tx, user, AccountAction::Revoked, subject).await?;
        }
        Ok(())
    }

    /// Has every open stream look again at whether its grant holds.
    pub fn recheck(&self) {
        self.revoked_here.notify_one();
        self.recheck_here();
    }

    /// Returns after each [`recheck`](Self::recheck), so that other nodes can be told.
    pub async fn rechecked(&self) {
        self.revoked_here.notified().await;
    }

    pub fn recheck_here(&self) {
        self.revocations.notify_waiters();
    }

    /// Returns once `grant` no longer holds, so that a stream opened with it can end.
    pub async fn lapsed(&self, grant: &Grant) {
        loop {
            let revocation = self.revocations.notified();
            if !matches!(self.store.grant_of(&grant.credential).await, Ok(Some(_))) {
                return;
            }
            let _ = tokio::time::timeout(RECHECK_EVERY, revocation).await;
        }
    }
}

pub(crate) async fn issue(
    tx: &mut Tx,
    user: &UserId,
    name: &str,
    scope: Scope,
    lifetime: Option<Duration>,
) -> Result<IssuedToken> {
    let token = secret::generate("choir_");
    let created_at = now_ms();
    let credential = Credential {
        id: new_id(),
        name: name.into(),
        scope,
        created_at,
        expires_at: lifetime.map(|lifetime| created_at + lifetime.as_millis() as i64),
        current: false,
        mcp: None,
    };
    tx.insert_credential(user, &credential, &secret::hash(&token)).await?;
    Ok(IssuedToken { id: credential.id, token })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_session_past_its_lifetime_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let store = choir_store::Store::open_sqlite(&folder.path().join("db")).await.unwrap();
        let accounts = Accounts::new(store.clone(), choir_events::Events::new(store.clone()));
        accounts.add_user("first", false).await.unwrap();
        let user = accounts.named("First").await.unwrap().id;
        for (lifetime, accepted) in [(SESSION_LIFETIME, true), (Duration::ZERO, false)] {
            let mut tx = store.write_for_cluster().await.unwrap();
            let session = issue(&mut tx, &user, "s", Scope::Session, Some(lifetime)).await.unwrap();
            tx.commit().await.unwrap();
            assert_eq!(accounts.authenticate(&session.token).await.unwrap().is_some(), accepted);
        }
    }
}
