//! Ports, and links to their previews.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{NewPreview, OpenPort, Page, PreviewLink, PreviewVisit};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_ports))
            .control(routes!(open_preview))
            .observer(routes!(list_preview_visits))
    })
}

async fn list_ports(OwnWorkspace(workspace): OwnWorkspace) -> Json<Page<OpenPort>> {
    Json(Page::whole(workspace.supervisor.ports()))
}

async fn open_preview(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewPreview>,
) -> ApiResult<(StatusCode, Json<PreviewLink>)> {
    Ok((StatusCode::CREATED, Json(app.previews.open(&grant, &workspace.info.id, new)?)))
}

async fn list_preview_visits(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> Json<Page<PreviewVisit>> {
    Json(Page::whole(app.previews.visits(&workspace.info.id)))
}
