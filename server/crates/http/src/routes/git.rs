//! The person's git.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    BranchChoice, CommitMessage, Committed, Conflict, Diff, GitBranch, GitGlance, GitResolutions,
    GitSelection, GitStatus, NewCommit, Page, Pushed, WsPath,
};
use choir_git::Repository;

use crate::access::Api;
use crate::extract::{Caller, Input, OwnWorkspace, Query};
use crate::handlers::routes;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(git_status))
        .observer(routes!(git_glance))
        .observer(routes!(list_repositories))
        .observer(routes!(git_diff))
        .observer(routes!(list_branches))
        .observer(routes!(list_git_conflicts))
        .control(routes!(git_stage))
        .control(routes!(git_unstage))
        .control(routes!(git_discard))
        .control(routes!(git_commit))
        .control(routes!(draft_commit_message))
        .control(routes!(git_switch))
        .control(routes!(git_fetch))
        .control(routes!(git_pull))
        .observer(routes!(git_push_target))
        .control(routes!(git_push))
        .control(routes!(settle_git_conflicts))
        .control(routes!(git_continue))
        .control(routes!(git_abort))
}

fn named(OwnWorkspace(workspace): OwnWorkspace, query: &Query) -> ApiResult<Repository> {
    Ok(Repository { workspace, folder: WsPath::parse(query.bytes("repository"))? })
}

async fn git_status(own: OwnWorkspace, query: Query) -> ApiResult<Json<GitStatus>> {
    Ok(Json(named(own, &query)?.status().await?))
}

async fn git_glance(OwnWorkspace(workspace): OwnWorkspace) -> Json<GitGlance> {
    Json(Repository { workspace, folder: WsPath::root() }.glance().await)
}

async fn list_repositories(OwnWorkspace(workspace): OwnWorkspace) -> ApiResult<Json<Page<WsPath>>> {
    Ok(Json(Page::whole(choir_git::repositories_in(&workspace).await?)))
}

async fn git_diff(own: OwnWorkspace, query: Query) -> ApiResult<Json<Diff>> {
    Ok(Json(named(own, &query)?.diff(query.parsed("scope")?.unwrap_or_default()).await?))
}

async fn list_branches(own: OwnWorkspace, query: Query) -> ApiResult<Json<Page<GitBranch>>> {
    Ok(Json(Page::whole(named(own, &query)?.branches().await?)))
}

async fn list_git_conflicts(own: OwnWorkspace, query: Query) -> ApiResult<Json<Page<Conflict>>> {
    Ok(Json(Page::whole(named(own, &query)?.conflicts().await?)))
}

async fn git_stage(
    own: OwnWorkspace,
    query: Query,
    Input(selection): Input<GitSelection>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.stage(selection).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_unstage(
    own: OwnWorkspace,
    query: Query,
    Input(selection): Input<GitSelection>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.unstage(selection).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_discard(
    own: OwnWorkspace,
    query: Query,
    Input(selection): Input<GitSelection>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.discard(selection).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_commit(
    own: OwnWorkspace,
    query: Query,
    Input(new): Input<NewCommit>,
) -> ApiResult<(StatusCode, Json<Committed>)> {
    Ok((StatusCode::CREATED, Json(Committed { commit: named(own, &query)?.commit(new).await? })))
}

async fn draft_commit_message(
    app: AppState,
    Caller(grant): Caller,
    own: OwnWorkspace,
    query: Query,
) -> ApiResult<Json<CommitMessage>> {
    let model = app.models.client(&grant.user, None).await?;
    Ok(Json(CommitMessage { message: named(own, &query)?.draft_message(&model).await? }))
}

async fn git_switch(
    own: OwnWorkspace,
    query: Query,
    Input(choice): Input<BranchChoice>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.switch(choice).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_fetch(own: OwnWorkspace, query: Query) -> ApiResult<StatusCode> {
    named(own, &query)?.fetch().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_pull(own: OwnWorkspace, query: Query) -> ApiResult<StatusCode> {
    named(own, &query)?.pull().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_push_target(own: OwnWorkspace, query: Query) -> ApiResult<Json<Pushed>> {
    Ok(Json(named(own, &query)?.push_target().await?))
}

async fn git_push(own: OwnWorkspace, query: Query) -> ApiResult<Json<Pushed>> {
    Ok(Json(named(own, &query)?.push().await?))
}

async fn settle_git_conflicts(
    own: OwnWorkspace,
    query: Query,
    Input(GitResolutions { resolutions }): Input<GitResolutions>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.settle(resolutions).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_continue(own: OwnWorkspace, query: Query) -> ApiResult<StatusCode> {
    named(own, &query)?.finish_operation("continue").await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_abort(own: OwnWorkspace, query: Query) -> ApiResult<StatusCode> {
    named(own, &query)?.finish_operation("abort").await?;
    Ok(StatusCode::NO_CONTENT)
}
