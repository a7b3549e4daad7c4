//! Ports, and links to their previews.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{NewPreview, OpenPort, Page, PreviewLink, PreviewVisit};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, Input, OwnWorkspace};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_ports))
            .control(routes!(open_preview))
            .observer(routes!(list_preview_visits))
    })
}

/// What has been listening for a moment or more. Asking does not start the sandbox.
#[utoipa::path(get, path = "/workspaces/{id}/ports", params(Id), responses((status = OK, body = Page<OpenPort>)))]
async fn list_ports(OwnWorkspace(workspace): OwnWorkspace) -> Json<Page<OpenPort>> {
    Json(Page::whole(workspace.ports()))
}

/// Opening the link sets the preview's cookie, and redirects to the app.
#[utoipa::path(post, path = "/workspaces/{id}/previews", params(Id), request_body = NewPreview, responses((status = CREATED, body = PreviewLink)))]
async fn open_preview(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewPreview>,
) -> ApiResult<(StatusCode, Json<PreviewLink>)> {
    Ok((StatusCode::CREATED, Json(app.previews.open(&grant, &workspace.info.id, new)?)))
}

/// The page that each port last gave to a frame, newest first.
#[utoipa::path(get, path = "/workspaces/{id}/previews", params(Id), responses((status = OK, body = Page<PreviewVisit>)))]
async fn list_preview_visits(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> Json<Page<PreviewVisit>> {
    Json(Page::whole(app.previews.visits(&workspace.info.id)))
}
