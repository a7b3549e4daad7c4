//! Workspaces.

use choir_api::{CheckpointId, Host, NodeId, Rules, Tier, UserId, Workspace, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, StoredEnvironment, Tx, query};

/// Each workspace with its host.
macro_rules! select {
    ($rest:literal) => {
        query(concat!(
            "SELECT workspaces.*, nodes.name AS node_name, nodes.up AS node_up
             FROM workspaces LEFT JOIN nodes ON nodes.id = node_id WHERE ",
            $rest
        ))
    };
}

pub struct StoredWorkspace {
    pub info: Workspace,
    /// With none, the server's defaults apply.
    pub rules: Option<Rules>,
    /// For the repository at `clone_url`.
    pub sealed_login: Option<String>,
    pub environment: Option<StoredEnvironment>,
}

fn read_workspace(row: &AnyRow) -> Result<Workspace> {
    Ok(Workspace {
        id: row.id("id")?,
        name: row.try_get("name")?,
        linked_folder: row.try_get("linked_folder")?,
        clone_url: row.try_get("clone_url")?,
        copy_of: row.optional_id("copy_of")?,
        tier: row.try_get::<Option<String>, _>("tier")?.map(|_| row.variant("tier")).transpose()?,
        host: crate::nodes::read_host(row)?,
        created_at: row.try_get("created_at")?,
    })
}

impl Store {
    pub async fn workspaces(&self, user: &UserId) -> Result<Vec<Workspace>> {
        let all =
            select!("user_id = $1 AND destroyed_at IS NULL ORDER BY created_at, workspaces.id");
        self.all(all.bind(user.as_str()), read_workspace).await
    }

    pub async fn workspace(
        &self,
        user: &UserId,
        id: &WorkspaceId,
    ) -> Result<Option<StoredWorkspace>> {
        let row = select!("workspaces.id = $1 AND user_id = $2 AND destroyed_at IS NULL")
            .bind(id.as_str())
            .bind(user.as_str())
            .fetch_optional(&self.readers)
            .await?;
        let read = |row: AnyRow| {
            Ok(StoredWorkspace {
                info: read_workspace(&row)?,
                rules: row.json("rules")?,
                sealed_login: row.try_get("sealed_login")?,
                environment: row.json("environment")?,
            })
        };
        row.map(read).transpose()
    }

    /// Of every user, on one node, or where there are no nodes. Copies follow their originals.
    pub async fn workspaces_on(&self, node: Option<&NodeId>) -> Result<Vec<(UserId, Workspace)>> {
        let all =
            select!("(node_id = $1 OR $1 IS NULL) AND destroyed_at IS NULL ORDER BY created_at");
        self.all(all.bind(node.map(NodeId::as_str)), |row| {
            Ok((row.id("user_id")?, read_workspace(row)?))
        })
        .await
    }

    /// Whoever owns it, and even if it has been destroyed.
    pub async fn host_of(&self, workspace: &WorkspaceId) -> Result<Option<Host>> {
        let found = self
            .all(select!("workspaces.id = $1").bind(workspace.as_str()), crate::nodes::read_host);
        Ok(found.await?.pop().flatten())
    }

    /// `None` until the copy has its files.
    pub async fn copy_base(&self, copy: &WorkspaceId) -> Result<Option<CheckpointId>> {
        let one = query("SELECT copy_base FROM workspaces WHERE id = $1").bind(copy.as_str());
        one.fetch_one(&self.readers).await?.optional_id("copy_base")
    }

    pub async fn destroyed_workspaces(&self) -> Result<Vec<WorkspaceId>> {
        self.all(query("SELECT id FROM workspaces WHERE destroyed_at IS NOT NULL"), |row| {
            row.id("id")
        })
        .await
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
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }

    pub async fn rename_workspace(&mut self, workspace: &WorkspaceId, name: &str) -> Result<()> {
        let set = query("UPDATE workspaces SET name = $1 WHERE id = $2");
        self.run(set.bind(name).bind(workspace.as_str())).await.map(drop)
    }

    pub async fn set_repository(
        &mut self,
        workspace: &choir_api::Workspace,
        sealed_login: Option<&str>,
    ) -> Result<()> {
        let set = query("UPDATE workspaces SET clone_url = $1, sealed_login = $2 WHERE id = $3");
        let set = set.bind(workspace.clone_url.as_deref()).bind(sealed_login);
        self.run(set.bind(workspace.id.as_str())).await.map(drop)
    }

    pub async fn set_tier(&mut self, workspace: &WorkspaceId, tier: Tier) -> Result<()> {
        self.run(
            query("UPDATE workspaces SET tier = $1 WHERE id = $2")
                .bind(tier.name())
                .bind(workspace.as_str()),
        )
        .await
        .map(drop)
    }

    /// False if `from` does not hold it, or `to` has been removed.
    pub async fn move_workspace(
        &mut self,
        workspace: &WorkspaceId,
        from: &NodeId,
        to: &NodeId,
    ) -> Result<bool> {
        let update = query(
            "UPDATE workspaces SET node_id = $1 WHERE id = $2 AND node_id = $3 AND EXISTS (SELECT 1 FROM nodes WHERE id = $1)",
        );
        self.run(update.bind(to.as_str()).bind(workspace.as_str()).bind(from.as_str())).await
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

    /// False if it was already. [`Store::erase`] does the rest.
    pub async fn destroy_workspace(&mut self, workspace: &WorkspaceId) -> Result<bool> {
        const MARK: &str = "UPDATE workspaces SET destroyed_at = $1, sealed_login = NULL WHERE id = $2 AND destroyed_at IS NULL";
        self.withdraw_secrets(workspace).await?;
        self.run(query(MARK).bind(choir_base::now_ms()).bind(workspace.as_str())).await
    }

    pub async fn insert_workspace(
        &mut self,
        user: &UserId,
        stored: &StoredWorkspace,
    ) -> Result<()> {
        let workspace = &stored.info;
        const INSERT: &str = "INSERT INTO workspaces
            (id, user_id, name, linked_folder, created_at, clone_url, rules, sealed_login, copy_of, tier, node_id, environment)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
        let insert = query(INSERT)
            .bind(workspace.id.as_str())
            .bind(user.as_str())
            .bind(&workspace.name)
            .bind(workspace.linked_folder.as_deref())
            .bind(workspace.created_at)
            .bind(workspace.clone_url.as_deref())
            .bind(serde_json::to_string(&stored.rules)?)
            .bind(stored.sealed_login.as_deref())
            .bind(workspace.copy_of.as_ref().map(WorkspaceId::as_str))
            .bind(workspace.tier.map(Tier::name))
            .bind(workspace.host.as_ref().map(|host| host.id.as_str()))
            .bind(crate::environments::column(stored.environment.as_ref())?);
        self.run(insert).await.map(drop)
    }
}
