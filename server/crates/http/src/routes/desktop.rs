//! The caller's appearance, window layouts and push notifications.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Appearance, ErrorCode, PushStatus, PushTarget, SavedLayout, Session};

use crate::access::Api;
use crate::extract::{Caller, Input, KnownWorkspace, Query};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.observer(routes!(get_session))
            .on(Node::Any, |api| api.observer(routes!(get_layout)))
            .on(Node::Any, |api| api.control(routes!(set_layout)))
    })
    .observer(routes!(get_appearance))
    .control(routes!(set_appearance))
    .session(routes!(get_push, subscribe, unsubscribe))
}

async fn get_session(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Session>> {
    Ok(Json(app.session(&grant).await?))
}

async fn get_appearance(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Appearance>> {
    Ok(Json(app.store.appearance(&grant.user.id).await?))
}

async fn set_appearance(
    app: AppState,
    Caller(grant): Caller,
    Input(appearance): Input<Appearance>,
) -> ApiResult<Json<Appearance>> {
    app.accounts.set_appearance(&grant.user.id, appearance).await?;
    Ok(Json(appearance))
}

fn screen(query: &Query) -> ApiResult<String> {
    let screen = query.text("screen").unwrap_or("any".into());
    Ok(choir_api::checked_name(&screen)
        .map_err(|error| ApiError::bad_request(ErrorCode::InvalidRequest, error))?
        .into())
}

async fn get_layout(
    app: AppState,
    KnownWorkspace(workspace): KnownWorkspace,
    query: Query,
) -> ApiResult<Json<SavedLayout>> {
    Ok(Json(SavedLayout { layout: app.store.layout(&workspace.id, &screen(&query)?).await? }))
}

async fn set_layout(
    app: AppState,
    Caller(grant): Caller,
    KnownWorkspace(workspace): KnownWorkspace,
    query: Query,
    Input(saved): Input<SavedLayout>,
) -> ApiResult<StatusCode> {
    app.store.set_layout(&grant.user.id, &workspace.id, &screen(&query)?, &saved.layout).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn get_push(app: AppState, Caller(grant): Caller) -> ApiResult<Json<PushStatus>> {
    Ok(Json(app.push.status(&grant).await?))
}

async fn subscribe(
    app: AppState,
    Caller(grant): Caller,
    Input(target): Input<PushTarget>,
) -> ApiResult<StatusCode> {
    app.push.set_target(&grant.credential, Some(target)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn unsubscribe(app: AppState, Caller(grant): Caller) -> ApiResult<StatusCode> {
    app.push.set_target(&grant.credential, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
