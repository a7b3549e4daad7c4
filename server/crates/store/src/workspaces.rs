//! Workspaces.

use choir_api::{CheckpointId, Rules, UserId, Workspace, WorkspaceId};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use crate::columns::Columns;
use crate::{Result, Store, Tx};

pub struct StoredWorkspace {
    pub info: Workspace,
    /// With none, the server's defaults apply.
    pub rules: Option<Rules>,
    /// For the repository at `clone_url`.
    pub sealed_login: Option<String>,
}

fn read_workspace(row: &AnyRow) -> Result<Workspace> {
    Ok(Workspace {
        id: row.id("id")?,
        name: row.try_get("name")?,
        linked_folder: row.try_get("linked_folder")?,
        clone_url: row.try_get("clone_url")?,
        copy_of: row.optional_id("copy_of")?,
        created_at: row.try_get("created_at")?,
    })
}

impl Store {
    pub async fn workspaces(&self, user: &UserId) -> Result<Vec<Workspace>> {
        let all = query(
            "SELECT * FROM workspaces WHERE user_id = $1 AND destroyed_at IS NULL ORDER BY created_at, id",
        );
        all.bind(user.as_str()).fetch_all(&self.readers).await?.iter().map(read_workspace).collect()
    }

    pub async fn workspace(
        &self,
        user: &UserId,
        id: &WorkspaceId,
    ) -> Result<Option<StoredWorkspace>> {
        let row = query(
            "SELECT * FROM workspaces WHERE id = $1 AND user_id = $2 AND destroyed_at IS NULL",
        )
        .bind(id.as_str())
        .bind(user.as_str())
        .fetch_optional(&self.readers)
        .await?;
        let read = |row: AnyRow| {
            Ok(StoredWorkspace {
                info: read_workspace(&row)?,
                rules: row.json("rules")?,
                sealed_login: row.try_get("sealed_login")?,
            })
        };
        row.map(read).transpose()
    }

    /// Of every user, for the command line.
    pub async fn all_workspaces(&self) -> Result<Vec<Workspace>> {
        let all = query("SELECT * FROM workspaces WHERE destroyed_at IS NULL ORDER BY created_at");
        all.fetch_all(&self.readers).await?.iter().map(read_workspace).collect()
    }

    /// `None` until the copy has its files.
    pub async fn copy_base(&self, copy: &WorkspaceId) -> Result<Option<CheckpointId>> {
        let one = query("SELECT copy_base FROM workspaces WHERE id = $1").bind(copy.as_str());
        one.fetch_one(&self.readers).await?.optional_id("copy_base")
    }

    pub async fn destroyed_workspaces(&self) -> Result<Vec<WorkspaceId>> {
        let all = query("SELECT id FROM workspaces WHERE destroyed_at IS NOT NULL");
        all.fetch_all(&self.readers).await?.iter().map(|row| row.id("id")).collect()
    }

    /// Of every user.
    pub async fn linked_folders(&self) -> Result<Vec<String>> {
        let all = query(
            "SELECT linked_folder FROM workspaces WHERE linked_folder IS NOT NULL AND destroyed_at IS NULL",
        );
        all.fetch_all(&self.readers).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

impl Tx {
    pub async fn set_rules(&mut self, workspace: &WorkspaceId, rules: &Rules) -> Result<()> {
        query("UPDATE workspaces SET rules = $1 WHERE id = $2")
            .bind(serde_json::to_string(rules)?)
            .bind(workspace.as_str())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn set_copy_base(&mut self, copy: &WorkspaceId, base: &CheckpointId) -> Result<()> {
        self.run(
            query("UPDATE workspaces SET copy_base = $1 WHERE id = $2")
                .bind(base.as_str())
                .bind(copy.as_str()),
        )
        .await
        .map(drop)
    }

    /// The row stays, because runs and the audit log refer to it.
    pub async fn destroy_workspace(&mut self, workspace: &WorkspaceId) -> Result<()> {
        query("UPDATE workspaces SET destroyed_at = $1, sealed_login = NULL WHERE id = $2")
            .bind(crate::now_ms())
            .bind(workspace.as_str())
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn insert_workspace(
        &mut self,
        user: &UserId,
        stored: &StoredWorkspace,
    ) -> Result<()> {
        let workspace = &stored.info;
        const INSERT: &str = "INSERT INTO workspaces
            (id, user_id, name, linked_folder, created_at, clone_url, rules, sealed_login, copy_of)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        let insert = query(INSERT)
            .bind(workspace.id.as_str())
            .bind(user.as_str())
            .bind(&workspace.name)
            .bind(workspace.linked_folder.as_deref())
            .bind(workspace.created_at)
            .bind(workspace.clone_url.as_deref())
            .bind(serde_json::to_string(&stored.rules)?)
            .bind(stored.sealed_login.as_deref())
            .bind(workspace.copy_of.as_ref().map(WorkspaceId::as_str));
        self.run(insert).await.map(drop)
    }
}
