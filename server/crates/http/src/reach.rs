//! What a customised desktop may call and hear. Each route declares its reach where it is added.

use axum::http::StatusCode;
use choir_api::{ErrorCode, Event, NewRun, RunId, ThreadId, WorkspaceId};
use choir_auth::Grant;

use super::{ApiError, ApiResult, App};

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Closed,
    /// Open, and if its path names a workspace, a run or a thread, only for one that was granted.
    Granted,
}

/// `path` is beneath `/api/v1`.
pub async fn check(app: &App, grant: &Grant, reach: Reach, path: &str) -> ApiResult<()> {
    let user = &grant.user.id;
    let workspaces = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["workspaces", id, ..] => vec![WorkspaceId(id.into())],
        ["runs", run, ..] => vec![app.runs.get(user, &RunId(run.into())).await?.workspace_id],
        // A follow-up can take a copy, which was never granted.
        ["threads", thread, ..] => {
            let runs = app.store.thread_runs(user, &ThreadId(thread.into())).await?;
            runs.into_iter().map(|run| run.workspace_id).collect()
        }
        ["bisections", id, ..] => {
            vec![app.experiments.bisection(user, &id.to_owned().into()).await?.workspace_id]
        }
        _ => Vec::new(),
    };
    if !workspaces.iter().all(|workspace| grant.reaches(workspace)) {
        return Err(choir_workspaces::WorkspaceError::NotFound("workspace").into());
    }
    (reach == Reach::Granted).then_some(()).ok_or_else(closed)
}

/// A copy is another workspace, which was never granted.
pub async fn check_run(app: &App, grant: &Grant, new: &NewRun) -> ApiResult<()> {
    let earlier =
        match new.follows.as_ref().or(new.replaces.as_ref().map(|message| &message.run_id)) {
            Some(id) if grant.reach.is_some() => Some(app.runs.get(&grant.user.id, id).await?),
            _ => None,
        };
    let leaves = (new.in_copy && grant.reach.is_some())
        || earlier.is_some_and(|run| !grant.reaches(&run.workspace_id));
    if leaves { Err(closed()) } else { Ok(()) }
}

fn closed() -> ApiError {
    let message =
        "A customised desktop cannot do this. Open the built-in desktop, from the bar at the top.";
    ApiError::new(StatusCode::FORBIDDEN, ErrorCode::InsufficientScope, message)
}

/// Which events a grant may hear. It remembers the last run, since a run's events come together.
#[derive(Default)]
pub struct EventFilter(Option<(RunId, bool)>);

impl EventFilter {
    pub async fn includes(&mut self, app: &App, grant: &Grant, event: &Event) -> bool {
        match (event.workspace_id(), event.run_id()) {
            _ if grant.reach.is_none() => true,
            (Some(workspace), _) => grant.reaches(workspace),
            (None, Some(run)) => {
                if self.0.as_ref().is_none_or(|(known, _)| known != run) {
                    self.0 = app
                        .runs
                        .get(&grant.user.id, run)
                        .await
                        .ok()
                        .map(|run| (run.id, grant.reaches(&run.workspace_id)));
                }
                matches!(self.0, Some((_, true)))
            }
            (None, None) => {
                matches!(event, Event::AppearanceChanged { .. } | Event::ModelChanged { .. })
            }
        }
    }
}
