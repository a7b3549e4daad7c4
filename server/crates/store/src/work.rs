//! Work items.

use choir_api::{Page, WorkItem, WorkItemId, WorkspaceId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::columns::{Columns, PAGE_FETCH, page};
use crate::runs::read_run;
use crate::{Result, Store, Tx, query};

fn read_item(row: &AnyRow) -> Result<WorkItem> {
    Ok(WorkItem {
        id: row.id("id")?,
        workspace_id: row.id("workspace_id")?,
        brief: row.json("brief")?,
        created_at: row.try_get("created_at")?,
        last_run: None,
    })
}

impl Store {
    /// Newest first.
    pub async fn work_items(
        &self,
        workspace: &WorkspaceId,
        before: Option<i64>,
    ) -> Result<Page<WorkItem>> {
        let all = query(
            "SELECT * FROM work_items WHERE workspace_id = $1 AND position < $2 ORDER BY position DESC LIMIT $3",
        );
        let rows = all
            .bind(workspace.as_str())
            .bind(before.unwrap_or(i64::MAX))
            .bind(PAGE_FETCH)
            .fetch_all(&self.readers)
            .await?;
        let mut items = page(&rows, read_item)?;
        for item in &mut items.items {
            self.add_last_run(item).await?;
        }
        Ok(items)
    }

    pub async fn work_item(
        &self,
        workspace: &WorkspaceId,
        id: &WorkItemId,
    ) -> Result<Option<WorkItem>> {
        let found = query("SELECT * FROM work_items WHERE id = $1 AND workspace_id = $2");
        let Some(row) =
            found.bind(id.as_str()).bind(workspace.as_str()).fetch_optional(&self.readers).await?
        else {
            return Ok(None);
        };
        let mut item = read_item(&row)?;
        self.add_last_run(&mut item).await?;
        Ok(Some(item))
    }

    async fn add_last_run(&self, item: &mut WorkItem) -> Result<()> {
        let newest =
            query("SELECT * FROM runs WHERE work_item_id = $1 ORDER BY position DESC LIMIT 1");
        item.last_run = newest
            .bind(item.id.as_str())
            .fetch_optional(&self.readers)
            .await?
            .as_ref()
            .map(read_run)
            .transpose()?;
        Ok(())
    }
}

impl Tx {
    pub async fn save_work_item(&mut self, position: i64, item: &WorkItem) -> Result<()> {
        query(
            "INSERT INTO work_items (id, workspace_id, position, brief, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET brief = excluded.brief",
        )
        .bind(item.id.as_str())
        .bind(item.workspace_id.as_str())
        .bind(position)
        .bind(serde_json::to_string(&item.brief)?)
        .bind(item.created_at)
        .execute(&mut *self.sql)
        .await?;
        Ok(())
    }

    pub async fn delete_work_item(&mut self, id: &WorkItemId) -> Result<()> {
        query("DELETE FROM work_items WHERE id = $1")
            .bind(id.as_str())
            .execute(&mut *self.sql)
            .await?;
        Ok(())
    }
}
