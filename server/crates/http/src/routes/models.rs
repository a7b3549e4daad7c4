//! The caller's models.

use axum::Json;
use choir_api::{Event, ListedModel, ModelSettings, ModelTest, ModelUpdate, Page, User};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnModel};
use crate::handlers::routes;
use crate::{ApiResult, App, AppState};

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

async fn get_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    Ok(Json(app.models.discovered_settings(&grant.user).await?))
}

async fn set_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.change(&grant.user, None, update).await?;
    announce(&app, &grant.user).await
}

async fn clear_model(app: AppState, Caller(grant): Caller) -> ApiResult<Json<ModelSettings>> {
    app.models.remove(&grant.user.id, None).await?;
    announce(&app, &grant.user).await
}

async fn list_provider_models(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<Page<ListedModel>>> {
    Ok(Json(Page::whole(app.models.trial(&grant.user, update).await?.list().await?)))
}

async fn test_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelTest>> {
    Ok(Json(app.models.trial(&grant.user, update).await?.test().await))
}

async fn add_model(
    app: AppState,
    Caller(grant): Caller,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.add(&grant.user, update).await?;
    announce(&app, &grant.user).await
}

async fn change_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
    Input(update): Input<ModelUpdate>,
) -> ApiResult<Json<ModelSettings>> {
    app.models.change(&grant.user, Some(&id), update).await?;
    announce(&app, &grant.user).await
}

async fn remove_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelSettings>> {
    app.models.remove(&grant.user.id, Some(&id)).await?;
    announce(&app, &grant.user).await
}

async fn make_default_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelSettings>> {
    app.models.make_default(&grant.user.id, &id).await?;
    announce(&app, &grant.user).await
}

async fn test_saved_model(
    app: AppState,
    Caller(grant): Caller,
    OwnModel(id): OwnModel,
) -> ApiResult<Json<ModelTest>> {
    Ok(Json(app.models.client(&grant.user, Some(&id)).await?.test().await))
}

async fn announce(app: &App, user: &User) -> ApiResult<Json<ModelSettings>> {
    let settings = app.models.settings(&user.id).await?;
    app.provision_anew(&user.id).await;
    app.events.emit(&user.id, Event::ModelChanged { settings: settings.clone() }).await?;
    Ok(Json(settings))
}
