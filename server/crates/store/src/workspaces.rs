//! Workspaces.

use choir_api::{UserId, Workspace, WorkspaceId};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use crate::columns::Columns;
use crate::{Result, Store, Tx};

fn read_workspace(row: &AnyRow) -> Result<Workspace> {
    Ok(Workspace {
        id: row.id("id")?,
        name: row.try_get("name")?,
        linked_folder: row.try_get("linked_folder")?,
        created_at: row.try_get("created_at")?,
    })
}

impl Store {
    pub async fn workspaces(&self, user: &UserId) -> Result<Vec<Workspace>> {
        let all = query("SELECT * FROM workspaces WHERE user_id = $1 ORDER BY created_at, id");
        all.bind(user.as_str()).fetch_all(&self.readers).await?.iter().map(read_workspace).collect()
    }

    pub async fn workspace(&self, user: &UserId, id: &WorkspaceId) -> Result<Option<Workspace>> {
        let row = query("SELECT * FROM workspaces WHERE id = $1 AND user_id = $2")
            .bind(id.as_str())
            .bind(user.as_str())
            .fetch_optional(&self.readers)
            .await?;
        row.as_ref().map(read_workspace).transpose()
    }

    /// Of every user.
    pub async fn linked_folders(&self) -> Result<Vec<String>> {
        let all = query("SELECT linked_folder FROM workspaces WHERE linked_folder IS NOT NULL");
        all.fetch_all(&self.readers).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

impl Tx {
    pub async fn insert_workspace(&mut self, user: &UserId, workspace: &Workspace) -> Result<()> {
        query(
            "INSERT INTO workspaces (id, user_id, name, linked_folder, created_at)
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(workspace.id.as_str())
        .bind(user.as_str())
        .bind(&workspace.name)
        .bind(workspace.linked_folder.as_deref())
        .bind(workspace.created_at)
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}
