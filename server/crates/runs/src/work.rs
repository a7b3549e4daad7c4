//! Work items: a task that is written down once, and run until it is done.

use choir_api::{Event, Page, WorkBrief, WorkItem, WorkItemId, checked_name, limits};
use choir_base::{new_id, now_ms};
use choir_workspaces::{Workspace, WorkspaceError};

use crate::{Result, RunError, Runs};

impl Runs {
    pub async fn work_items(
        &self,
        workspace: &Workspace,
        before: Option<i64>,
    ) -> Result<Page<WorkItem>> {
        Ok(self.services.store.work_items(&workspace.info.id, before).await?)
    }

    pub async fn work_item(&self, workspace: &Workspace, id: &WorkItemId) -> Result<WorkItem> {
        Ok(self
            .services
            .store
            .work_item(&workspace.info.id, id)
            .await?
            .ok_or(WorkspaceError::NotFound("work item"))?)
    }

    /// With no `old`, it is a new one.
    pub async fn save_work_item(
        &self,
        workspace: &Workspace,
        old: Option<WorkItem>,
        brief: WorkBrief,
    ) -> Result<WorkItem> {
        let brief = checked(brief).map_err(RunError::BadRequest)?;
        let item = match old {
            Some(old) => WorkItem { brief, ..old },
            None => WorkItem {
                id: new_id(),
                workspace_id: workspace.info.id.clone(),
                brief,
                created_at: now_ms(),
                last_run: None,
            },
        };
        let mut changed = self.services.events.begin(&workspace.owner, change_of(&item)).await?;
        let position = changed.cursor();
        changed.tx.save_work_item(position, &item).await?;
        changed.commit().await?;
        Ok(item)
    }

    /// Its runs stay.
    pub async fn delete_work_item(&self, workspace: &Workspace, item: &WorkItem) -> Result<()> {
        let mut changed = self.services.events.begin(&workspace.owner, change_of(item)).await?;
        changed.tx.delete_work_item(&item.id).await?;
        Ok(changed.commit().await?)
    }
}

fn change_of(item: &WorkItem) -> Event {
    Event::WorkItemChanged {
        workspace_id: item.workspace_id.clone(),
        work_item_id: item.id.clone(),
    }
}

fn checked(brief: WorkBrief) -> std::result::Result<WorkBrief, String> {
    let filled = |lines: Vec<String>| {
        lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
    };
    let brief = WorkBrief {
        description: brief.description.trim().into(),
        criteria: filled(brief.criteria),
        verifiers: filled(brief.verifiers),
    };
    if brief.description.is_empty() {
        Err("The description is empty. Say what is to be done.".into())
    } else if brief.criteria.len() > limits::CRITERIA || brief.verifiers.len() > limits::VERIFIERS {
        Err(format!(
            "A work item can have {} criteria and {} verifiers. Split it in two.",
            limits::CRITERIA,
            limits::VERIFIERS
        ))
    } else if brief.prompt().len() > limits::PROMPT_BYTES {
        Err(format!("A work item can be {} bytes. Put the rest in a file.", limits::PROMPT_BYTES))
    } else if let Some(error) = brief.verifiers.iter().find_map(|name| checked_name(name).err()) {
        Err(error.to_string())
    } else {
        Ok(brief)
    }
}
