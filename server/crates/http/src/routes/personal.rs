//! Variables, secrets, personal set-up and agents' sign-ins.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    AgentSignIn, NewSecret, NewVariable, Page, PersonalSetup, ShareSignIn, UserId, Variable,
};

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnWorkspace};
use crate::handlers::routes;
use crate::{ApiResult, App, AppState};

/// A variable or a dotfile may hold a password, so an observer reads neither.
pub fn routes(api: Api) -> Api {
    api.control(routes!(list_workspace_variables))
        .control(routes!(set_workspace_variable))
        .control(routes!(delete_workspace_variable))
        .control(routes!(set_workspace_secret))
        .control(routes!(delete_workspace_secret))
        .control(routes!(list_variables))
        .control(routes!(set_variable))
        .control(routes!(delete_variable))
        .control(routes!(set_secret))
        .control(routes!(delete_secret))
        .control(routes!(get_personal_setup))
        .control(routes!(set_personal_setup))
        .observer(routes!(list_agent_sign_ins))
        .session(routes!(share_sign_in))
}

/// Answers once every running sandbox has the change.
async fn given(app: &App, user: &UserId) -> ApiResult<StatusCode> {
    app.provision_anew(user).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_workspace_variables(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<Variable>>> {
    Ok(Json(Page::whole(
        app.personal.variables(&workspace.owner, Some(workspace.environment.family())).await?,
    )))
}

async fn set_workspace_variable(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(name): IdAt<String, 3>,
    Input(new): Input<NewVariable>,
) -> ApiResult<StatusCode> {
    app.personal
        .set_variable(&workspace.owner, Some(workspace.environment.family()), &name, &new.value)
        .await?;
    given(&app, &workspace.owner).await
}

async fn delete_workspace_variable(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(name): IdAt<String, 3>,
) -> ApiResult<StatusCode> {
    app.personal
        .delete_variable(&workspace.owner, Some(workspace.environment.family()), &name)
        .await?;
    given(&app, &workspace.owner).await
}

async fn set_workspace_secret(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    IdAt(name): IdAt<String, 3>,
    Input(new): Input<NewSecret>,
) -> ApiResult<StatusCode> {
    app.personal
        .set_secret(&workspace.owner, Some(workspace.environment.family()), &name, new)
        .await?;
    given(&app, &workspace.owner).await
}

async fn delete_workspace_secret(
    app: AppState,
    owner: OwnWorkspace,
    name: IdAt<String, 3>,
) -> ApiResult<StatusCode> {
    delete_workspace_variable(app, owner, name).await
}

async fn list_variables(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Variable>>> {
    Ok(Json(Page::whole(app.personal.variables(&grant.user.id, None).await?)))
}

async fn set_variable(
    app: AppState,
    Caller(grant): Caller,
    IdAt(name): IdAt<String, 1>,
    Input(new): Input<NewVariable>,
) -> ApiResult<StatusCode> {
    app.personal.set_variable(&grant.user.id, None, &name, &new.value).await?;
    given(&app, &grant.user.id).await
}

async fn delete_variable(
    app: AppState,
    Caller(grant): Caller,
    IdAt(name): IdAt<String, 1>,
) -> ApiResult<StatusCode> {
    app.personal.delete_variable(&grant.user.id, None, &name).await?;
    given(&app, &grant.user.id).await
}

async fn set_secret(
    app: AppState,
    Caller(grant): Caller,
    IdAt(name): IdAt<String, 1>,
    Input(new): Input<NewSecret>,
) -> ApiResult<StatusCode> {
    app.personal.set_secret(&grant.user.id, None, &name, new).await?;
    given(&app, &grant.user.id).await
}

async fn delete_secret(
    app: AppState,
    owner: Caller,
    name: IdAt<String, 1>,
) -> ApiResult<StatusCode> {
    delete_variable(app, owner, name).await
}

async fn get_personal_setup(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<PersonalSetup>> {
    Ok(Json(app.personal.setup(&grant.user.id).await?))
}

async fn set_personal_setup(
    app: AppState,
    Caller(grant): Caller,
    Input(setup): Input<PersonalSetup>,
) -> ApiResult<Json<PersonalSetup>> {
    let setup = app.personal.set_setup(&grant.user.id, setup).await?;
    app.provision_anew(&grant.user.id).await;
    Ok(Json(setup))
}

async fn list_agent_sign_ins(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Page<AgentSignIn>>> {
    Ok(Json(Page::whole(app.personal.agent_sign_ins(&grant.user.id).await?)))
}

async fn share_sign_in(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(request): Input<ShareSignIn>,
) -> ApiResult<StatusCode> {
    workspace.environment.share_sign_in(request).await?;
    given(&app, &workspace.owner).await
}
