//! The caller's model, and the isolation in force.

use axum::Json;
use choir_api::{Event, Isolation, ModelSettings, ModelUpdate, User};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input};
use crate::http::{ApiResult, App, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(get_model))
        .control(routes!(set_model, clear_model))
        .observer(routes!(get_isolation))
}

/// The model that the caller's prompts use. The key is never returned.
#[utoipa::path(get, path = "/settings/model", responses((status = OK, body = ModelSettings)))]
async fn get_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    Ok(Json(app.models.settings(&grant.user.id).await?))
}

#[utoipa::path(put, path = "/settings/model", request_body = ModelUpdate, responses((status = OK, body = ModelSettings)))]
async fn set_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    change_model(&app, &grant.user, Some(update)).await
}

/// Forget the caller's own model and key, and go back to the server's default.
#[utoipa::path(delete, path = "/settings/model", responses((status = OK, body = ModelSettings)))]
async fn clear_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    change_model(&app, &grant.user, None).await
}

#[utoipa::path(get, path = "/isolation", responses((status = OK, body = Isolation)))]
async fn get_isolation(app: AppState) -> Json<Isolation> {
    Json(app.workspaces.isolation().await)
}

async fn change_model(
    app: &App,
    user: &User,
    update: Option<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    let settings = app.models.set(user, update).await?;
    app.workspaces.model_changed(&user.id).await;
    app.tell_others(choir_cluster::Call::ModelChanged(user.id.clone())).await;
    app.events.emit(&user.id, Event::ModelChanged { settings: settings.clone() }).await?;
    Ok(Json(settings))
}
