//! Frontends, and the customised desktop.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    CustomDesktop, DesktopGrants, Frontend, FrontendLink, FrontendVisit, Page, Pin, Promotion,
    Release, RollBack,
};
use utoipa_axum::routes;

use super::workspaces::Id;
use crate::http::access::Api;
use crate::http::extract::{Caller, Input, OwnFrontend, OwnWorkspace};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(list_frontends))
            .control(routes!(open_frontend))
            .control(routes!(promote))
            .control(routes!(roll_back))
            .control(routes!(pin, unpin))
            .observer(routes!(list_pins))
    })
    .observer(routes!(get_desktop))
    .control(routes!(customise_desktop))
    .session(routes!(grant_workspaces))
}

/// Each with the state of its roles, and its releases.
#[utoipa::path(get, path = "/workspaces/{id}/frontends", params(Id), responses((status = OK, body = Page<Frontend>)))]
async fn list_frontends(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<Frontend>>> {
    Ok(Json(Page::whole(app.frontends.list(&workspace).await?)))
}

/// A link, as for a preview. The role starts when it is asked for a page.
#[utoipa::path(post, path = "/workspaces/{id}/frontends/{frontend}/links", params(Id, ("frontend" = String, Path)), request_body = FrontendVisit, responses((status = CREATED, body = FrontendLink)))]
async fn open_frontend(
    app: AppState,
    Caller(grant): Caller,
    OwnFrontend(frontend): OwnFrontend,
    Input(visit): Input<FrontendVisit>,
) -> ApiResult<(StatusCode, Json<FrontendLink>)> {
    Ok((StatusCode::CREATED, Json(app.previews.open_frontend(&grant, &frontend, visit).await?)))
}

/// Build the working files as a candidate, verify it, and make it live. `release_changed` events tell how it goes.
#[utoipa::path(post, path = "/workspaces/{id}/frontends/{frontend}/promote", params(Id, ("frontend" = String, Path)), request_body = Promotion, responses((status = ACCEPTED, body = Release)))]
async fn promote(
    OwnFrontend(frontend): OwnFrontend,
    Input(promotion): Input<Promotion>,
) -> ApiResult<(StatusCode, Json<Release>)> {
    Ok((StatusCode::ACCEPTED, Json(frontend.promote(promotion).await?)))
}

/// Go back to the release before. It answers with that, or with null if there is none.
#[utoipa::path(post, path = "/workspaces/{id}/frontends/{frontend}/roll-back", params(Id, ("frontend" = String, Path)), request_body = RollBack, responses((status = OK, body = Option<Release>)))]
async fn roll_back(
    Caller(grant): Caller,
    OwnFrontend(frontend): OwnFrontend,
    Input(request): Input<RollBack>,
) -> ApiResult<Json<Option<Release>>> {
    Ok(Json(frontend.roll_back(&grant, request).await?))
}

/// Put its live role in the launcher.
#[utoipa::path(put, path = "/workspaces/{id}/frontends/{frontend}/pin", params(Id, ("frontend" = String, Path)), responses((status = NO_CONTENT)))]
async fn pin(OwnFrontend(frontend): OwnFrontend) -> ApiResult<StatusCode> {
    frontend.set_pinned(true).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(delete, path = "/workspaces/{id}/frontends/{frontend}/pin", params(Id, ("frontend" = String, Path)), responses((status = NO_CONTENT)))]
async fn unpin(OwnFrontend(frontend): OwnFrontend) -> ApiResult<StatusCode> {
    frontend.set_pinned(false).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/pins", responses((status = OK, body = Page<Pin>)))]
async fn list_pins(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Pin>>> {
    let mut pins = app.frontends.pins(&grant.user.id).await?;
    pins.retain(|pin| grant.reaches(&pin.workspace_id));
    Ok(Json(Page::whole(pins)))
}

/// Null until the desktop has been customised.
#[utoipa::path(get, path = "/desktop", responses((status = OK, body = Option<CustomDesktop>)))]
async fn get_desktop(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Option<CustomDesktop>>> {
    Ok(Json(app.frontends.desktop(&grant.user.id).await?))
}

/// Make the workspace that holds the desktop's frontend, unless there is one.
#[utoipa::path(post, path = "/desktop", responses((status = OK, body = CustomDesktop)))]
async fn customise_desktop(app: AppState, Caller(grant): Caller) -> ApiResult<Json<CustomDesktop>> {
    app.previews.check_desktops_have_hosts()?;
    Ok(Json(app.frontends.customise(&grant.user).await?))
}

/// The live desktop can use the files and terminals of these workspaces.
#[utoipa::path(put, path = "/desktop/grants", request_body = DesktopGrants, responses((status = OK, body = CustomDesktop)))]
async fn grant_workspaces(
    app: AppState,
    Caller(grant): Caller,
    Input(grants): Input<DesktopGrants>,
) -> ApiResult<Json<CustomDesktop>> {
    Ok(Json(app.frontends.grant(&grant.user.id, grants.granted).await?))
}
