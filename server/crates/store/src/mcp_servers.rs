//! The MCP servers that the person has answered for in each workspace, by a digest of the declaration.

use choir_api::WorkspaceId;
use sqlx::Row;

use crate::{Result, Store, Tx, query};

impl Store {
    pub async fn accepted_mcp_servers(&self, workspace: &WorkspaceId) -> Result<Vec<String>> {
        let all = query("SELECT digest FROM accepted_mcp_servers WHERE workspace_id = $1");
        self.all(all.bind(workspace.as_str()), |row| Ok(row.try_get(0)?)).await
    }
}

impl Tx {
    pub async fn accept_mcp_server(&mut self, workspace: &WorkspaceId, digest: &str) -> Result<()> {
        const ACCEPT: &str = "INSERT INTO accepted_mcp_servers (workspace_id, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.run(query(ACCEPT).bind(workspace.as_str()).bind(digest)).await.map(drop)
    }
}
