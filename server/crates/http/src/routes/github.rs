//! The person's GitHub account, and threads' pull requests.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    GitHubConnection, GitHubRepository, GitHubToken, Page, Publication, PullFeedback, PullFile,
    PullRequest, Run, ThreadPull,
};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnThread};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(get_github))
        .session(routes!(connect_github))
        .session(routes!(disconnect_github))
        .control(routes!(list_github_repositories))
        .on(Node::Any, |api| api.observer(routes!(get_thread_pull)))
        .observer(routes!(list_pull_files))
        .control(routes!(publish_thread))
        .control(routes!(hand_over_feedback))
}

async fn get_github(app: AppState, Caller(grant): Caller) -> ApiResult<Json<GitHubConnection>> {
    Ok(Json(app.own_pulls.connection(&grant.user.id).await?))
}

async fn connect_github(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<GitHubToken>,
) -> ApiResult<Json<GitHubConnection>> {
    Ok(Json(app.own_pulls.connect(&grant.user.id, &new.token).await?))
}

async fn disconnect_github(app: AppState, Caller(grant): Caller) -> ApiResult<StatusCode> {
    app.own_pulls.disconnect(&grant.user.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_github_repositories(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<Json<Page<GitHubRepository>>> {
    Ok(Json(Page::whole(app.own_pulls.repositories(&grant.user.id).await?)))
}

async fn get_thread_pull(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
) -> ApiResult<Json<ThreadPull>> {
    Ok(Json(app.own_pulls.look(&grant.user.id, &thread).await?))
}

async fn list_pull_files(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
) -> ApiResult<Json<Page<PullFile>>> {
    Ok(Json(Page::whole(app.own_pulls.files(&grant.user.id, &thread).await?)))
}

async fn publish_thread(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    Input(publication): Input<Publication>,
) -> ApiResult<Json<PullRequest>> {
    Ok(Json(app.own_pulls.publish(&grant.user.id, &thread, &publication).await?))
}

async fn hand_over_feedback(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    Input(chosen): Input<PullFeedback>,
) -> ApiResult<(StatusCode, Json<Run>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.own_pulls.hand_over(&grant.user, &thread, &chosen.comment_ids).await?),
    ))
}
