//! Workspaces, and the person's own commands in them.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{ExecReply, ExecRequest, NewWorkspace, Page, Workspace};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input, OwnWorkspace};
use crate::http::{ApiError, ApiResult, AppState};

/// Describes the `{id}` of every route under `/workspaces/{id}` and `/runs/{id}`.
#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Id {
    #[expect(dead_code, reason = "only its description is used")]
    id: String,
}

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_workspaces))
        .control(routes!(create_workspace))
        .observer(routes!(get_workspace))
        .control(routes!(exec))
}

#[utoipa::path(get, path = "/workspaces", responses((status = OK, body = Page<Workspace>)))]
async fn list_workspaces(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Workspace>>> {
    Ok(Json(Page::whole(app.workspaces.list(&grant.user.id).await?)))
}

#[utoipa::path(post, path = "/workspaces", request_body = NewWorkspace, responses((status = CREATED, body = Workspace)))]
async fn create_workspace(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewWorkspace>,
) -> ApiResult<(StatusCode, Json<Workspace>)> {
    if new.clone_url.is_some() {
        let message = "Sandboxes have no network to clone through. Upload the files, or clone on the \
                       host and use `choir workspace link`.";
        return Err(ApiError::bad_request("no_network", message));
    }
    Ok((StatusCode::CREATED, Json(app.workspaces.create(&grant.user.id, &new.name).await?)))
}

#[utoipa::path(get, path = "/workspaces/{id}", params(Id), responses((status = OK, body = Workspace)))]
async fn get_workspace(OwnWorkspace(workspace): OwnWorkspace) -> Json<Workspace> {
    Json(workspace.info.clone())
}

/// Run a command in the sandbox, and wait for it.
#[utoipa::path(post, path = "/workspaces/{id}/exec", params(Id), request_body = ExecRequest, responses((status = OK, body = ExecReply)))]
async fn exec(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ExecRequest>,
) -> ApiResult<Json<ExecReply>> {
    Ok(Json(workspace.exec(&request).await?))
}
