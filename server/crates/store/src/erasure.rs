//! Erasing what a destroyed workspace and its copies held. Their audit entries stay, and say what was
//! done, without what was said or printed.

use choir_api::{AuditNote, Driver, Event, Run, UserId, Workspace, WorkspaceId};
use futures::future::BoxFuture;
use sqlx::{AssertSqlSafe, Row};

use crate::columns::Columns;
use crate::events::read_envelope;
use crate::{Result, Store, event_versions, query};

const ERASED: &str = "(erased)";
const ROWS_AT_ONCE: i64 = 500;
const FAMILY: &str = "(SELECT id FROM workspaces WHERE id = $1 OR copy_of = $1)";
const RUNS: &str = "(SELECT id FROM runs WHERE workspace_id IN {family})";
/// In an order that their references allow. `$1` is the workspace, and `$2` its owner.
const STEPS: [&str; 19] = [
    "DELETE FROM events WHERE run_id IS NULL AND audit_kind IS NULL AND user_id = $2 AND workspace_id IN {family}",
    // Release 0.1.0 left that column empty in such events.
    "DELETE FROM events WHERE run_id IS NULL AND audit_kind IS NULL AND user_id = $2 AND workspace_id IS NULL
        AND EXISTS (SELECT 1 FROM {family} AS family WHERE body LIKE '%' || family.id || '%')",
    "DELETE FROM approvals WHERE user_id = $2
        AND EXISTS (SELECT 1 FROM {family} AS family WHERE body LIKE '%\"workspace_id\":\"' || family.id || '%')",
    "DELETE FROM tasks WHERE user_id = $2 AND body LIKE '%\"workspace_id\":\"' || $1 || '%'",
    "DELETE FROM releases WHERE workspace_id IN {family}",
    "DELETE FROM pins WHERE workspace_id IN {family}",
    "DELETE FROM checkpoints WHERE workspace_id IN {family}",
    "DELETE FROM pending_rewinds WHERE workspace_id IN {family}",
    "DELETE FROM open_turns WHERE workspace_id IN {family}",
    "DELETE FROM work_items WHERE workspace_id IN {family}",
    "DELETE FROM layouts WHERE workspace_id IN {family}",
    "DELETE FROM drive_passwords WHERE workspace_id IN {family}",
    "DELETE FROM accepted_mcp_servers WHERE workspace_id IN {family}",
    "DELETE FROM spending WHERE workspace_id IN {family}",
    "DELETE FROM desktops WHERE workspace_id IN {family}",
    "DELETE FROM bisections WHERE workspace_id IN {family}",
    "DELETE FROM proofs WHERE run_id IN {runs}",
    "DELETE FROM runs WHERE workspace_id IN {family}",
    "UPDATE workspaces SET name = '', rules = NULL, project = NULL, environment = NULL, erased = 1 WHERE id IN {family}",
];

fn statement(sql: &str, workspace: &WorkspaceId, owner: &UserId) -> crate::Statement {
    let text = sql.replace("{runs}", RUNS).replace("{family}", FAMILY);
    let statement = query(AssertSqlSafe(text)).bind(workspace.as_str());
    if sql.contains("$2") { statement.bind(owner.as_str()) } else { statement }
}

/// A command is what was done, and stays. A prompt, a file's content and output do not.
fn redact(event: &mut Event) {
    let of_run = |run: &mut Run| {
        if run.driver != Driver::Command {
            run.input = ERASED.into();
        }
        run.attachments.clear();
        run.error = run.error.as_ref().map(|_| ERASED.into());
    };
    // It is named after its prompt.
    let of_copy = |workspace: &mut Workspace| {
        if workspace.copy_of.is_some() {
            workspace.name = "A copy".into();
        }
    };
    match event {
        Event::RunChanged { run, .. } | Event::RunReported { run, .. } => of_run(run),
        Event::WorkspaceCreated { workspace }
        | Event::WorkspaceDestroyed { workspace }
        | Event::WorkspaceChanged { workspace, .. } => of_copy(workspace),
        Event::CopyMerged { copy, git, .. } => {
            of_copy(copy);
            git.clear();
        }
        Event::ApprovalChanged { approval } => {
            approval.subject = approval.subject.lines().next().unwrap_or_default().into();
            approval.refusal = None;
        }
        Event::TaskChanged { task } => {
            (task.text, task.title, task.branch) = (ERASED.into(), ERASED.into(), String::new());
            task.problem = task.problem.as_ref().map(|_| ERASED.into());
        }
        Event::McpCalled { call, .. } => *call = call.split(' ').next().unwrap_or_default().into(),
        Event::ReleaseChanged { release } => {
            release.reason = release.reason.as_ref().map(|_| ERASED.into());
        }
        _ => {}
    }
}

impl Store {
    /// Those that a crash or an earlier release left.
    pub async fn unerased_workspaces(&self) -> Result<Vec<(UserId, WorkspaceId)>> {
        const LEFT: &str = "SELECT user_id, id FROM workspaces WHERE destroyed_at IS NOT NULL AND erased = 0 AND copy_of IS NULL";
        self.all(query(LEFT), |row| Ok((row.id("user_id")?, row.id("id")?))).await
    }

    pub async fn is_erased(&self, workspace: &WorkspaceId) -> Result<bool> {
        let found = query("SELECT id FROM workspaces WHERE id = $1 AND erased = 1");
        Ok(found.bind(workspace.as_str()).fetch_optional(&self.readers).await?.is_some())
    }

    /// In steps, so that no other writer waits long. It does nothing while a run is still ending.
    pub fn erase<'a>(
        &'a self,
        owner: &'a UserId,
        workspace: &'a WorkspaceId,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            const BUSY: &str =
                "SELECT id FROM runs WHERE workspace_id IN {family} AND ended_at IS NULL
            UNION ALL SELECT id FROM workspaces WHERE copy_of = $1 AND destroyed_at IS NULL";
            let statement = |sql| statement(sql, workspace, owner);
            if statement(BUSY).fetch_optional(&self.readers).await?.is_some() {
                return Ok(());
            }
            let runs = statement("SELECT id FROM {runs} AS own").fetch_all(&self.readers).await?;
            for some in runs.chunks(20) {
                let mut tx = self.write_for(owner).await?;
                for run in some {
                    let run: String = run.try_get(0)?;
                    tx.run(query("DELETE FROM thread_entries WHERE run_id = $1").bind(&run))
                        .await?;
                    tx.run(
                        query("DELETE FROM events WHERE run_id = $1 AND audit_kind IS NULL")
                            .bind(&run),
                    )
                    .await?;
                }
                tx.commit().await?;
            }
            self.redact_audit(owner, workspace).await?;
            let mut tx = self.write_for(owner).await?;
            for step in STEPS {
                tx.run(statement(step)).await?;
            }
            tx.commit().await?;
            self.forget_old_pages().await
        })
    }

    async fn redact_audit(&self, owner: &UserId, workspace: &WorkspaceId) -> Result<()> {
        const NEXT: &str = "SELECT * FROM events WHERE audit_kind IS NOT NULL AND user_id = $2
            AND workspace_id IN {family} AND audit_kind IN ('run', 'approval', 'workspace', 'command')
            AND position > $3 ORDER BY position LIMIT $4";
        const SAVE: &str = "UPDATE events SET body = $1, audit_text = $2, version = $5 WHERE user_id = $3 AND position = $4";
        let mut after = 0;
        loop {
            let next = statement(NEXT, workspace, owner).bind(after).bind(ROWS_AT_ONCE);
            let entries = self.all(next, read_envelope).await?;
            let Some(last) = entries.last() else { return Ok(()) };
            after = last.cursor;
            let mut tx = self.write_for(owner).await?;
            for entry in entries {
                let mut event = entry.event.clone();
                redact(&mut event);
                if event != entry.event || event == Event::Unreadable {
                    let text = AuditNote::of(&event).as_ref().map(crate::audit::searchable);
                    let save = query(SAVE).bind(serde_json::to_string(&event)?).bind(text);
                    tx.run(
                        save.bind(owner.as_str()).bind(entry.cursor).bind(event_versions::CURRENT),
                    )
                    .await?;
                }
            }
            tx.commit().await?;
        }
    }
}
