//! One task for several models or agents at once.

use std::sync::Arc;

use choir_api::{Contender, NewComparison, NewRun, Thread, ThreadId, User, UserId, limits};
use choir_workspaces::Workspace;

use crate::{Result, RunError, Runs};

impl Runs {
    /// All of them start, or none does.
    pub async fn compare(
        self: &Arc<Self>,
        user: &User,
        workspace: Arc<Workspace>,
        new: NewComparison,
    ) -> Result<Vec<Thread>> {
        if !(2..=limits::CONTENDERS).contains(&new.contenders.len()) {
            return Err(RunError::BadRequest(format!(
                "Give from 2 to {} contenders.",
                limits::CONTENDERS
            )));
        }
        let request = |Contender { agent, model_id, effort }| NewRun {
            prompt: Some(new.prompt.clone()),
            attachments: new.attachments.clone(),
            in_copy: true,
            agent,
            model_id,
            effort,
            ..NewRun::default()
        };
        let mut begun = Vec::new();
        for request in new.contenders.iter().cloned().map(request).collect::<Vec<_>>() {
            match self.start(user, workspace.clone(), request).await {
                Ok(run) => begun.push(run),
                Err(error) => {
                    for run in &begun {
                        self.cancel(&user.id, run).await?;
                    }
                    return Err(error);
                }
            }
        }
        let threads: Vec<ThreadId> = begun.into_iter().map(|run| run.thread_id).collect();
        let mut tx = self.services.store.write_for(&user.id).await?;
        tx.compare_threads(&threads).await?;
        tx.commit().await?;
        self.comparison(&user.id, &threads[0]).await
    }

    pub async fn comparison(&self, user: &UserId, thread: &ThreadId) -> Result<Vec<Thread>> {
        let mut all = Vec::new();
        for id in self.services.store.compared_threads(thread).await? {
            all.push(self.with_usage(self.thread(user, &id).await?).await?);
        }
        Ok(all)
    }
}
