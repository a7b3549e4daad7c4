//! The `bisect` tool.

use choir_api::{ExperimentStatus, NewBisection};
use choir_workspaces::WorkspaceError;

use super::catalog::Bisect;
use super::{Outcome, Toolbox, mistake};
use crate::{Result, RunError};

impl Toolbox {
    pub(super) async fn bisect(&self, Bisect { command, keep }: Bisect) -> Result<Outcome> {
        // What the person does meanwhile stays theirs.
        self.end_turn().await?;
        let experiments = &self.runs.services.experiments;
        let new = NewBisection { command: Some(command), keep, ..NewBisection::default() };
        let id = match experiments.bisect(&self.workspace, new).await {
            Err(WorkspaceError::BadRequest(why)) => return mistake(why),
            begun => begun?.id,
        };
        if self.stop.run_until_cancelled(experiments.bisection_ended(&id)).await.is_none() {
            experiments.cancel_bisection(&id).await;
            return Err(RunError::Stopped);
        }
        let found = experiments.bisection(&self.workspace.owner, &id).await?;
        Ok(match found.status {
            ExperimentStatus::Succeeded => found.report().into(),
            ExperimentStatus::Running | ExperimentStatus::Failed => Outcome::failed(found.summary),
        })
    }
}
