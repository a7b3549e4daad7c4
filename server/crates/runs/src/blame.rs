//! Who wrote each line of a file, with the thread that it was written in.

use std::collections::HashMap;

use choir_api::{Blame, RunId, WsPath};
use choir_workspaces::Workspace;

use crate::{Result, Runs};

impl Runs {
    pub async fn blame(&self, workspace: &Workspace, path: WsPath) -> Result<Blame> {
        let (store, mut blame) = (&self.services.store, workspace.history.blame(path).await?);
        let mut titles = HashMap::<RunId, String>::new();
        for origin in &mut blame.origins {
            let Some(id) = &origin.checkpoint.run_id else { continue };
            if !titles.contains_key(id)
                && let Some(run) = store.run(&workspace.owner, id).await?
                && let Some(thread) =
                    choir_threads::find(store, &workspace.owner, &run.thread_id).await?
            {
                titles.extend(thread.runs.into_iter().map(|run| (run.id, thread.title.clone())));
            }
            origin.thread_title = titles.get(id).cloned();
        }
        Ok(blame)
    }
}
