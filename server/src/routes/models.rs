//! The caller's models.

use axum::Json;
use choir_api::{Event, ListedModel, ModelSettings, ModelTest, ModelUpdate, Page, User};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input, OwnModel};
use crate::http::{ApiResult, App, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(get_model))
        .control(routes!(set_model, clear_model))
        .control(routes!(list_provider_models))
        .control(routes!(test_model))
        .control(routes!(add_model))
        .control(routes!(change_saved_model, remove_saved_model))
        .control(routes!(make_default_model))
        .control(routes!(test_saved_model))
}

/// The default model, and all that a thread can choose. Keys are never returned.
#[utoipa::path(get, path = "/settings/model", responses((status = OK, body = ModelSettings)))]
async fn get_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    Ok(Json(app.models.discovered_settings(&grant.user).await?))
}

/// Set the default model, in place of the caller's own default if they have one.
#[utoipa::path(put, path = "/settings/model", request_body = ModelUpdate, responses((status = OK, body = ModelSettings)))]
async fn set_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.change(&grant.user, None, update).await?;
    announce(&app, &grant.user).await
}

/// Forget the caller's own default model and its key, and go back to the server's.
#[utoipa::path(delete, path = "/settings/model", responses((status = OK, body = ModelSettings)))]
async fn clear_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    app.models.remove(&grant.user.id, None).await?;
    announce(&app, &grant.user).await
}

/// The models that the server at this URL offers. Nothing is saved.
#[utoipa::path(post, path = "/settings/model/list", request_body = ModelUpdate, responses((status = OK, body = Page<ListedModel>)))]
async fn list_provider_models(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<Page<ListedModel>>> {
    Ok(Json(Page::whole(app.models.trial(&grant.user, update).await?.list().await?)))
}

/// Make a real round trip with a tool. Nothing is saved.
#[utoipa::path(post, path = "/settings/model/test", request_body = ModelUpdate, responses((status = OK, body = ModelTest)))]
async fn test_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelTest>> {
    Ok(Json(app.models.trial(&grant.user, update).await?.test().await))
}

/// Keep one more model. It becomes the default only if there is none.
#[utoipa::path(post, path = "/settings/models", request_body = ModelUpdate, responses((status = OK, body = ModelSettings)))]
async fn add_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.add(&grant.user, update).await?;
    announce(&app, &grant.user).await
}

#[utoipa::path(put, path = "/settings/models/{model}", params(("model" = String, Path)), request_body = ModelUpdate, responses((status = OK, body = ModelSettings)))]
async fn change_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.change(&grant.user, Some(&id), update).await?;
    announce(&app, &grant.user).await
}

#[utoipa::path(delete, path = "/settings/models/{model}", params(("model" = String, Path)), responses((status = OK, body = ModelSettings)))]
async fn remove_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelSettings>> {
    app.models.remove(&grant.user.id, Some(&id)).await?;
    announce(&app, &grant.user).await
}

/// The id `server` is the server's own model.
#[utoipa::path(post, path = "/settings/models/{model}/default", params(("model" = String, Path)), responses((status = OK, body = ModelSettings)))]
async fn make_default_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelSettings>> {
    app.models.make_default(&grant.user.id, &id).await?;
    announce(&app, &grant.user).await
}

/// Make a real round trip with a tool.
#[utoipa::path(post, path = "/settings/models/{model}/test", params(("model" = String, Path)), responses((status = OK, body = ModelTest)))]
async fn test_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelTest>> {
    Ok(Json(app.models.client(&grant.user, Some(&id)).await?.test().await))
}

async fn announce(app: &App, user: &User) -> ApiResult<Json<ModelSettings>> {
    let settings = app.models.settings(&user.id).await?;
    app.workspaces.model_changed(&user.id).await;
    app.tell_others(choir_cluster::Call::ModelChanged(user.id.clone())).await;
    app.events.emit(&user.id, Event::ModelChanged { settings: settings.clone() }).await?;
    Ok(Json(settings))
}
