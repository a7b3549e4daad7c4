//! Passwords that open one workspace's drive.

use choir_api::{CredentialId, DrivePassword, UserId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

impl Store {
    pub async fn drive_passwords(&self, workspace: &WorkspaceId) -> Result<Vec<DrivePassword>> {
        let all =
            query("SELECT * FROM drive_passwords WHERE workspace_id = $1 ORDER BY created_at")
                .bind(workspace.as_str());
        let read = |row: &AnyRow| {
            Ok(DrivePassword {
                id: row.id("id")?,
                name: row.try_get("name")?,
                created_at: row.try_get("created_at")?,
            })
        };
        all.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    /// The workspace's owner, if the password is for that workspace.
    pub async fn drive_owner(
        &self,
        workspace: &WorkspaceId,
        secret_hash: &str,
    ) -> Result<Option<UserId>> {
        let found = query(
            "SELECT user_id FROM drive_passwords JOIN workspaces ON workspaces.id = workspace_id
             JOIN users ON users.id = user_id WHERE workspace_id = $1 AND secret_hash = $2 AND disabled = 0",
        );
        found
            .bind(workspace.as_str())
            .bind(secret_hash)
            .fetch_optional(&self.readers)
            .await?
            .map(|row| row.id("user_id"))
            .transpose()
    }
}

impl Tx {
    pub async fn insert_drive_password(
        &mut self,
        workspace: &WorkspaceId,
        password: &DrivePassword,
        secret_hash: &str,
    ) -> Result<()> {
        query("INSERT INTO drive_passwords (id, workspace_id, secret_hash, name, created_at) VALUES ($1, $2, $3, $4, $5)")
            .bind(password.id.as_str())
            .bind(workspace.as_str())
            .bind(secret_hash)
            .bind(&password.name)
            .bind(password.created_at)
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn delete_drive_password(
        &mut self,
        workspace: &WorkspaceId,
        id: &CredentialId,
    ) -> Result<bool> {
        let deleted = query("DELETE FROM drive_passwords WHERE workspace_id = $1 AND id = $2")
            .bind(workspace.as_str())
            .bind(id.as_str());
        Ok(deleted.execute(&mut *self.sql).await?.rows_affected() == 1)
    }
}
