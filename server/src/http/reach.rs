//! The routes that a customised desktop may call. A new route is closed to it until it is named here.

use axum::http::{Method, StatusCode};
use choir_api::{Event, NewRun, RunId, ThreadId, WorkspaceId};
use choir_auth::Grant;

use super::{ApiError, ApiResult, App};

/// Beneath `/workspaces/{id}`.
const OPEN: [&str; 26] = [
    "attachments",
    "browse",
    "checkpoints",
    "delete",
    "exec",
    "files",
    "folders",
    "frontends",
    "layout",
    "list",
    "move",
    "place",
    "ports",
    "previews",
    "runs",
    "search",
    "slides",
    "tags",
    "terminals",
    "transfer",
    "trash",
    "uploads",
    "verification",
    "work-items",
    "zip",
    "assess",
];
const ONLY_READ: [&str; 6] = ["commands", "history", "isolation", "rules", "sandbox", "threads"];

/// `path` is beneath `/api/v1`.
pub async fn check(app: &App, grant: &Grant, method: &Method, path: &str) -> ApiResult<()> {
    let (parts, reads) = (path.split('/').skip(1).collect::<Vec<_>>(), method.is_safe());
    let (workspace, is_open) = match parts[..] {
        ["me" | "session" | "workspaces" | "isolation" | "events" | "pins"] => (None, reads),
        ["runs", run, ..] => {
            (Some(app.runs.get(&grant.user.id, &RunId(run.into())).await?.workspace_id), true)
        }
        ["threads", thread, ref rest @ ..] => {
            let runs = app.store.thread_runs(&grant.user.id, &ThreadId(thread.into())).await?;
            // A follow-up can take a copy, which was never granted.
            let closed_to_it =
                runs.into_iter().map(|run| run.workspace_id).find(|id| !grant.reaches(id));
            (closed_to_it, matches!(rest, [] | ["diff" | "undo" | "title"]))
        }
        ["workspaces", id, ref rest @ ..] => {
            let is_open = match rest {
                [] => reads,
                ["checkpoints", _, "fork"] => false,
                ["sandbox", "start"] => true,
                [part, ..] => OPEN.contains(part) || (reads && ONLY_READ.contains(part)),
            };
            (Some(WorkspaceId(id.into())), is_open)
        }
        _ => (None, false),
    };
    if workspace.is_some_and(|workspace| !grant.reaches(&workspace)) {
        return Err(choir_workspaces::WorkspaceError::NotFound("workspace").into());
    }
    is_open.then_some(()).ok_or_else(closed)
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
    ApiError::new(StatusCode::FORBIDDEN, "insufficient_scope", message)
}

/// Which events a grant may hear. It remembers the last run, since a run's events come together.
#[derive(Default)]
pub struct Earshot(Option<(RunId, bool)>);

impl Earshot {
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
