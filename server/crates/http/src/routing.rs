//! Which node answers a request. That is settled before its handler runs, so none runs twice.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use choir_api::{NewWorkspace, UserId, WorkspaceId};
use choir_workspaces::WorkspaceError;

use crate::extract::json_body;
use crate::{ApiResult, App, forwarding};

#[derive(Clone, Copy)]
pub enum Node {
    /// The one that holds the workspace, run, thread, bisection, task or snapshot in its path, if there is one.
    Holder,
    /// The database has the answer, even while the holder is down.
    Any,
    /// One that takes new workspaces, or else the holder of the snapshot in its body.
    Taker,
}

/// What is wrong with a request, such as an unknown id, is left for its handler to say.
pub async fn route(
    app: &App,
    user: &UserId,
    node: Node,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let found = match node {
        _ if app.cluster.is_none() => Ok(()),
        Node::Any => Ok(()),
        Node::Holder => require_holder(app, user, request.uri().path()).await,
        Node::Taker => {
            let (head, body) = request.into_parts();
            let json = json_body(body).await?;
            let snapshot =
                serde_json::from_slice(&json).ok().and_then(|new: NewWorkspace| new.snapshot_id);
            request = Request::from_parts(head, json.into());
            app.workspaces.require_maker(user, snapshot.as_ref()).await
        }
    };
    match found {
        Err(WorkspaceError::Elsewhere(host)) if host.up => {
            forwarding::send(app, &host, request).await
        }
        _ => Ok(next.run(request).await),
    }
}

/// `path` is beneath `/api/v1`.
async fn require_holder(app: &App, user: &UserId, path: &str) -> Result<(), WorkspaceError> {
    let (mut segments, store) = (path.split('/').skip(1), &app.store);
    let (kind, id) = (segments.next(), segments.next().map(String::from));
    let workspace = match kind.zip(id) {
        Some(("workspaces", id)) => Some(WorkspaceId(id)),
        Some(("runs", id)) => store.run(user, &id.into()).await?.map(|run| run.workspace_id),
        Some(("threads", id)) => {
            store.newest_thread_run(user, &id.into()).await?.map(|run| run.workspace_id)
        }
        Some(("bisections", id)) => {
            store.bisection(user, &id.into()).await?.map(|it| it.workspace_id)
        }
        Some(("tasks", id)) => match store.task(user, &id.into()).await? {
            // A task outlives its workspace.
            Some(task) => return app.workspaces.require_held(&task.info.workspace_id).await,
            None => None,
        },
        Some(("snapshots", id)) => {
            return app.workspaces.require_maker(user, Some(&id.into())).await;
        }
        _ => None,
    };
    match workspace {
        // It waits out a move.
        Some(workspace) => app.workspaces.get(user, &workspace).await.map(drop),
        None => Ok(()),
    }
}
