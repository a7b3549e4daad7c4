//! What an admin does with users.

use choir_api::{AccountAction, Invitation, Member, MemberUpdate, User, UserId, checked_name};
use choir_base::new_id;

use crate::accounts::{LINK_LIFETIME, replace_link};
use crate::{Accounts, AuthError, Result};

pub(crate) fn require_admin(user: &User) -> Result<()> {
    user.admin.then_some(()).ok_or(AuthError::NotAdmin)
}

impl Accounts {
    pub async fn members(&self, admin: &User) -> Result<Vec<Member>> {
        require_admin(admin)?;
        let mut all = self.store.members().await?;
        for member in &mut all {
            let open = self.store.recoveries(&member.user.id).await?;
            member.awaits_confirmation = open.iter().any(|one| one.reference.is_some());
        }
        Ok(all)
    }

    /// Returns the secret of their link. Only until they have a passkey can it be made again, or an
    /// admin could enter any account.
    pub async fn invite(
        &self,
        admin: &User,
        Invitation { name, admin: as_admin }: Invitation,
    ) -> Result<String> {
        require_admin(admin)?;
        let mut tx = self.store.write_for_cluster().await?;
        let mut user = User { id: new_id(), name: checked_name(&name)?.into(), admin: as_admin };
        if !tx.insert_user(&user).await? {
            user = self.named(&name).await?;
            let has_joined = !self.store.passkeys(&user.id).await?.is_empty()
                || !self.store.workspaces(&user.id).await?.is_empty();
            if has_joined || user.admin != as_admin {
                return Err(AuthError::NameTaken(user.name));
            }
        }
        let link = replace_link(&mut tx, Some(&user.id), LINK_LIFETIME).await?;
        self.commit(tx, &admin.id, AccountAction::UserInvited, &user.name).await.map(|()| link)
    }

    pub async fn update_member(
        &self,
        admin: &User,
        id: &UserId,
        update: MemberUpdate,
    ) -> Result<Member> {
        require_admin(admin)?;
        let mut tx = self.store.write_for_cluster().await?;
        // Under the write lock, so that two admins cannot disable each other.
        if update.disabled == Some(true)
            && (*id == admin.id || !self.store.is_enabled(&admin.id).await?)
        {
            return Err(AuthError::BadRequest("You cannot disable yourself. Ask another admin."));
        }
        let old = self.store.member(id).await?.ok_or(AuthError::NotFound)?;
        let member = Member {
            disabled: update.disabled.unwrap_or(old.disabled),
            quotas: update.quotas.unwrap_or(old.quotas),
            ..old
        };
        let action = match update.disabled {
            Some(true) => AccountAction::UserDisabled,
            Some(false) => AccountAction::UserEnabled,
            None => AccountAction::QuotasSet,
        };
        tx.save_member(&member).await?;
        if member.disabled {
            tx.revoke_all(id).await?;
        }
        let subject = format!("{}, by {}", member.user.name, admin.name);
        self.commit(tx, &admin.id, action, &subject).await?;
        self.recheck();
        if *id != admin.id {
            self.commit(self.store.write_for(id).await?, id, action, &subject).await?;
        }
        Ok(member)
    }
}
