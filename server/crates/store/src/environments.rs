//! The environment that each workspace and snapshot has. Its root is a folder in the data folder.

use choir_api::{Declaration, NodeId, RunId, SnapshotId, UserId, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredEnvironment {
    pub declaration: Declaration,
    pub root_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct EnvironmentBuild {
    pub run_id: RunId,
    /// Of the declaration.
    pub digest: String,
}

impl Store {
    pub async fn environment_build(
        &self,
        workspace: &WorkspaceId,
    ) -> Result<Option<EnvironmentBuild>> {
        let one = query("SELECT environment_build FROM workspaces WHERE id = $1");
        one.bind(workspace.as_str()).fetch_one(&self.readers).await?.json("environment_build")
    }

    pub async fn snapshot_environment(&self, id: &SnapshotId) -> Result<Option<StoredEnvironment>> {
        let one = query("SELECT environment FROM snapshots WHERE id = $1").bind(id.as_str());
        Ok(self.all(one, |row| row.json("environment")).await?.pop().flatten())
    }

    /// Of every user's workspaces and snapshots, on one node, or where there are no nodes.
    pub async fn environments_on(
        &self,
        node: Option<&NodeId>,
    ) -> Result<Vec<(UserId, StoredEnvironment)>> {
        const ALL: &str = "SELECT user_id, environment FROM workspaces
                WHERE environment IS NOT NULL AND destroyed_at IS NULL AND (node_id = $1 OR $1 IS NULL)
            UNION SELECT user_id, environment FROM snapshots
                WHERE environment IS NOT NULL AND (node_id = $1 OR $1 IS NULL)";
        let all = query(ALL).bind(node.map(NodeId::as_str));
        self.all(all, |row| Ok((row.id("user_id")?, row.json("environment")?))).await
    }
}

pub(crate) fn column(environment: Option<&StoredEnvironment>) -> Result<Option<String>> {
    Ok(environment.map(serde_json::to_string).transpose()?)
}

impl Tx {
    pub async fn set_environment(
        &mut self,
        workspace: &WorkspaceId,
        environment: Option<&StoredEnvironment>,
    ) -> Result<()> {
        let set = query("UPDATE workspaces SET environment = $1 WHERE id = $2");
        self.run(set.bind(column(environment)?).bind(workspace.as_str())).await.map(drop)
    }

    pub async fn set_snapshot_environment(
        &mut self,
        id: &SnapshotId,
        environment: Option<&StoredEnvironment>,
    ) -> Result<()> {
        let set = query("UPDATE snapshots SET environment = $1 WHERE id = $2");
        self.run(set.bind(column(environment)?).bind(id.as_str())).await.map(drop)
    }

    pub async fn set_environment_build(
        &mut self,
        workspace: &WorkspaceId,
        build: &EnvironmentBuild,
    ) -> Result<()> {
        let set = query("UPDATE workspaces SET environment_build = $1 WHERE id = $2");
        self.run(set.bind(serde_json::to_string(build)?).bind(workspace.as_str())).await.map(drop)
    }
}
