//! Drive passwords. Each opens one workspace's files, and nothing else.

use choir_api::{
    AccountAction, CredentialId, DrivePassword, IssuedToken, Scope, UserId, WorkspaceId,
    checked_name,
};
use choir_base::{new_id, now_ms};

use crate::{Accounts, AuthError, Result, secret};

impl Accounts {
    pub async fn create_drive_password(
        &self,
        owner: &UserId,
        workspace: &WorkspaceId,
        name: &str,
    ) -> Result<IssuedToken> {
        let (password, token) = (
            DrivePassword { id: new_id(), name: checked_name(name)?.into(), created_at: now_ms() },
            secret::generate("choir_drive_"),
        );
        let mut tx = self.store.write_for(owner).await?;
        tx.insert_drive_password(workspace, &password, &secret::hash(&token)).await?;
        self.commit(
            tx,
            owner,
            AccountAction::TokenMade,
            &format!("The drive password {}", password.name),
        )
        .await?;
        Ok(IssuedToken { id: password.id, token })
    }

    pub async fn revoke_drive_password(
        &self,
        owner: &UserId,
        workspace: &WorkspaceId,
        id: &CredentialId,
    ) -> Result<()> {
        let mut tx = self.store.write_for(owner).await?;
        tx.delete_drive_password(workspace, id).await?.then_some(()).ok_or(AuthError::NotFound)?;
        self.commit(tx, owner, AccountAction::Revoked, "A drive password").await
    }

    /// Takes a password of that drive, or a control token.
    pub async fn drive_user(
        &self,
        workspace: &WorkspaceId,
        password: &str,
    ) -> Result<Option<UserId>> {
        match self.store.drive_owner(workspace, &secret::hash(password)).await? {
            None => Ok(self
                .authenticate(password)
                .await?
                .filter(|grant| grant.scope == Scope::Control)
                .map(|grant| grant.user.id)),
            owner => Ok(owner),
        }
    }
}
