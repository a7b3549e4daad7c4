//! Frontends, and the customised desktop.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    CustomDesktop, DesktopGrants, Frontend, FrontendLink, FrontendVisit, Page, Pin, Promotion,
    Release, RollBack,
};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnFrontend, OwnWorkspace};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiResult, AppState};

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
    .on(Node::Taker, |api| api.control(routes!(customise_desktop)))
    .session(routes!(grant_workspaces))
}

async fn list_frontends(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<Frontend>>> {
    Ok(Json(Page::whole(app.frontends.list(&workspace).await?)))
}

async fn open_frontend(
    app: AppState,
    Caller(grant): Caller,
    OwnFrontend(frontend): OwnFrontend,
    Input(visit): Input<FrontendVisit>,
) -> ApiResult<(StatusCode, Json<FrontendLink>)> {
    Ok((StatusCode::CREATED, Json(app.previews.open_frontend(&grant, &frontend, visit).await?)))
}

async fn promote(
    OwnFrontend(frontend): OwnFrontend,
    Input(promotion): Input<Promotion>,
) -> ApiResult<(StatusCode, Json<Release>)> {
    Ok((StatusCode::ACCEPTED, Json(frontend.promote(promotion).await?)))
}

async fn roll_back(
    Caller(grant): Caller,
    OwnFrontend(frontend): OwnFrontend,
    Input(request): Input<RollBack>,
) -> ApiResult<Json<Option<Release>>> {
    Ok(Json(frontend.roll_back(&grant, request).await?))
}

async fn pin(OwnFrontend(frontend): OwnFrontend) -> ApiResult<StatusCode> {
    frontend.set_pinned(true).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn unpin(OwnFrontend(frontend): OwnFrontend) -> ApiResult<StatusCode> {
    frontend.set_pinned(false).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_pins(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Pin>>> {
    let mut pins = app.frontends.pins(&grant.user.id).await?;
    pins.retain(|pin| grant.reaches(&pin.workspace_id));
    Ok(Json(Page::whole(pins)))
}

async fn get_desktop(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Option<CustomDesktop>>> {
    Ok(Json(app.frontends.desktop(&grant.user.id).await?))
}

async fn customise_desktop(app: AppState, Caller(grant): Caller) -> ApiResult<Json<CustomDesktop>> {
    app.previews.check_desktops_have_hosts()?;
    Ok(Json(app.frontends.customise(&grant.user).await?))
}

async fn grant_workspaces(
    app: AppState,
    Caller(grant): Caller,
    Input(grants): Input<DesktopGrants>,
) -> ApiResult<Json<CustomDesktop>> {
    Ok(Json(app.frontends.grant(&grant.user.id, grants.granted).await?))
}
