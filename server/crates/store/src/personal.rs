//! What a person gives their workspaces: variables, secrets, dotfiles and agents' sign-ins. All is sealed.

use choir_api::{UserId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

pub struct StoredVariable {
    pub workspace: Option<WorkspaceId>,
    pub name: String,
    pub sealed_value: String,
    /// These two are empty unless it is a secret.
    pub hosts: Vec<String>,
    pub placeholder: String,
}

fn scope(workspace: Option<&WorkspaceId>) -> &str {
    workspace.map_or("", WorkspaceId::as_str)
}

impl Store {
    /// Those for all of the user's workspaces, and then those of this one.
    pub async fn variables(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
    ) -> Result<Vec<StoredVariable>> {
        let read = |row: &AnyRow| {
            Ok(StoredVariable {
                workspace: Some(row.id::<WorkspaceId>("scope")?)
                    .filter(|id| !id.as_str().is_empty()),
                name: row.try_get("name")?,
                sealed_value: row.try_get("sealed_value")?,
                hosts: row.json("hosts")?,
                placeholder: row.try_get("placeholder")?,
            })
        };
        const ALL: &str =
            "SELECT * FROM variables WHERE user_id = $1 AND scope IN ('', $2) ORDER BY scope, name";
        self.all(query(ALL).bind(user.as_str()).bind(scope(workspace)), read).await
    }

    pub async fn sealed_setup(&self, user: &UserId) -> Result<Option<String>> {
        let one = query("SELECT sealed_setup FROM users WHERE id = $1").bind(user.as_str());
        Ok(one.fetch_one(&self.readers).await?.try_get(0)?)
    }

    pub async fn sealed_github(&self, user: &UserId) -> Result<Option<String>> {
        let one = query("SELECT sealed_github FROM users WHERE id = $1").bind(user.as_str());
        Ok(one.fetch_one(&self.readers).await?.try_get(0)?)
    }

    /// Each agent, with a workspace that gets its sign-in.
    pub async fn shared_sign_ins(&self, user: &UserId) -> Result<Vec<(String, WorkspaceId)>> {
        let all = query("SELECT * FROM shared_sign_ins WHERE user_id = $1").bind(user.as_str());
        self.all(all, |row| Ok((row.try_get("agent")?, row.id("workspace_id")?))).await
    }

    /// Each agent, with its sealed file.
    pub async fn sign_ins_of(
        &self,
        user: &UserId,
        workspace: &WorkspaceId,
    ) -> Result<Vec<(String, String)>> {
        const OWN: &str = "SELECT agent, sealed_file FROM agent_sign_ins JOIN shared_sign_ins USING (user_id, agent)
            WHERE user_id = $1 AND workspace_id = $2";
        let own = query(OWN).bind(user.as_str()).bind(workspace.as_str());
        self.all(own, |row| Ok((row.try_get(0)?, row.try_get(1)?))).await
    }
}

impl Tx {
    pub async fn set_sealed_github(&mut self, user: &UserId, sealed: Option<&str>) -> Result<()> {
        let set = query("UPDATE users SET sealed_github = $2 WHERE id = $1");
        self.run(set.bind(user.as_str()).bind(sealed)).await.map(drop)
    }

    pub async fn save_variable(&mut self, user: &UserId, variable: &StoredVariable) -> Result<()> {
        const SAVE: &str = "INSERT INTO variables (user_id, scope, name, sealed_value, hosts, placeholder)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (user_id, scope, name) DO UPDATE
            SET sealed_value = excluded.sealed_value, hosts = excluded.hosts, placeholder = excluded.placeholder";
        let save = query(SAVE)
            .bind(user.as_str())
            .bind(scope(variable.workspace.as_ref()))
            .bind(&variable.name)
            .bind(&variable.sealed_value)
            .bind(serde_json::to_string(&variable.hosts)?)
            .bind(&variable.placeholder);
        self.run(save).await.map(drop)
    }

    /// False if there was none.
    pub async fn delete_variable(
        &mut self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
        name: &str,
    ) -> Result<bool> {
        let delete = query("DELETE FROM variables WHERE user_id = $1 AND scope = $2 AND name = $3");
        self.run(delete.bind(user.as_str()).bind(scope(workspace)).bind(name)).await
    }

    pub async fn set_sealed_setup(&mut self, user: &UserId, sealed: &str) -> Result<()> {
        let set = query("UPDATE users SET sealed_setup = $1 WHERE id = $2");
        self.run(set.bind(sealed).bind(user.as_str())).await.map(drop)
    }

    /// Unless there is one.
    pub async fn insert_sign_in(&mut self, user: &UserId, agent: &str, sealed: &str) -> Result<()> {
        const INSERT: &str = "INSERT INTO agent_sign_ins (user_id, agent, sealed_file) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.run(query(INSERT).bind(user.as_str()).bind(agent).bind(sealed)).await.map(drop)
    }

    /// Unless another workspace has replaced `old` first.
    pub async fn renew_sign_in(&mut self, user: &UserId, old: &str, sealed: &str) -> Result<()> {
        let set = query(
            "UPDATE agent_sign_ins SET sealed_file = $1 WHERE user_id = $2 AND sealed_file = $3",
        );
        self.run(set.bind(sealed).bind(user.as_str()).bind(old)).await.map(drop)
    }

    /// A sign-in that no workspace gets is forgotten.
    pub async fn share_sign_in(
        &mut self,
        user: &UserId,
        agent: &str,
        workspace: &WorkspaceId,
        is_shared: bool,
    ) -> Result<()> {
        let change = query(match is_shared {
            true => {
                "INSERT INTO shared_sign_ins (user_id, agent, workspace_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
            }
            false => {
                "DELETE FROM shared_sign_ins WHERE user_id = $1 AND agent = $2 AND workspace_id = $3"
            }
        });
        self.run(change.bind(user.as_str()).bind(agent).bind(workspace.as_str())).await?;
        self.forget_unshared_sign_ins(workspace).await
    }

    /// For a workspace that is destroyed.
    pub(crate) async fn withdraw_secrets(&mut self, workspace: &WorkspaceId) -> Result<()> {
        const VARIABLES: &str = "DELETE FROM variables WHERE scope = $1 AND user_id = (SELECT user_id FROM workspaces WHERE id = $1)";
        self.run(query(VARIABLES).bind(workspace.as_str())).await?;
        self.run(
            query("DELETE FROM shared_sign_ins WHERE workspace_id = $1").bind(workspace.as_str()),
        )
        .await?;
        self.forget_unshared_sign_ins(workspace).await
    }

    /// Of this workspace's owner.
    async fn forget_unshared_sign_ins(&mut self, workspace: &WorkspaceId) -> Result<()> {
        const FORGET: &str = "DELETE FROM agent_sign_ins WHERE user_id = (SELECT user_id FROM workspaces WHERE id = $1)
            AND agent NOT IN (SELECT agent FROM shared_sign_ins WHERE user_id = agent_sign_ins.user_id)";
        self.run(query(FORGET).bind(workspace.as_str())).await.map(drop)
    }
}
