//! Proofs, bisections and comparisons.

use choir_api::{Bisection, BisectionId, Proof, RunId, ThreadId, UserId, WorkspaceId};

use crate::columns::Columns;
use crate::{Result, Store, Tx, query};

const LISTED_BISECTIONS: i64 = 20;

impl Store {
    pub async fn proof(&self, run: &RunId, subject: &str) -> Result<Option<Proof>> {
        let find = query("SELECT body FROM proofs WHERE run_id = $1 AND subject = $2");
        Ok(self.all(find.bind(run.as_str()).bind(subject), |row| row.json("body")).await?.pop())
    }

    pub async fn bisection(&self, user: &UserId, id: &BisectionId) -> Result<Option<Bisection>> {
        let find = query("SELECT body FROM bisections WHERE id = $1 AND user_id = $2");
        Ok(self
            .all(find.bind(id.as_str()).bind(user.as_str()), |row| row.json("body"))
            .await?
            .pop())
    }

    /// Newest first.
    pub async fn bisections(&self, workspace: &WorkspaceId) -> Result<Vec<Bisection>> {
        const NEWEST: &str =
            "SELECT body FROM bisections WHERE workspace_id = $1 ORDER BY created_at DESC LIMIT $2";
        let newest = query(NEWEST).bind(workspace.as_str()).bind(LISTED_BISECTIONS);
        self.all(newest, |row| row.json("body")).await
    }

    /// In the order in which they were started.
    pub async fn compared_threads(&self, thread: &ThreadId) -> Result<Vec<ThreadId>> {
        const ALL: &str = "SELECT id FROM runs
            WHERE comparison_id = (SELECT comparison_id FROM runs WHERE id = $1) ORDER BY position";
        self.all(query(ALL).bind(thread.as_str()), |row| row.id("id")).await
    }
}

impl Tx {
    /// It does nothing if the run has been erased.
    pub async fn save_proof(&mut self, run: &RunId, subject: &str, proof: &Proof) -> Result<()> {
        const SAVE: &str =
            "INSERT INTO proofs (run_id, subject, body) SELECT id, $2, $3 FROM runs WHERE id = $1
            ON CONFLICT (run_id, subject) DO UPDATE SET body = excluded.body";
        let save = query(SAVE).bind(run.as_str()).bind(subject);
        self.run(save.bind(serde_json::to_string(proof)?)).await.map(drop)
    }

    /// It does nothing if the workspace has been erased.
    pub async fn save_bisection(&mut self, bisection: &Bisection) -> Result<()> {
        const SAVE: &str = "INSERT INTO bisections (id, user_id, workspace_id, created_at, body)
            SELECT $1, user_id, id, $3, $4 FROM workspaces WHERE id = $2 AND erased = 0
            ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        let save = query(SAVE).bind(bisection.id.as_str()).bind(bisection.workspace_id.as_str());
        self.run(save.bind(bisection.created_at).bind(serde_json::to_string(bisection)?))
            .await
            .map(drop)
    }

    pub async fn compare_threads(&mut self, all: &[ThreadId]) -> Result<()> {
        for thread in all {
            let set = query("UPDATE runs SET comparison_id = $2 WHERE id = $1");
            self.run(set.bind(thread.as_str()).bind(all[0].as_str())).await?;
        }
        Ok(())
    }
}
