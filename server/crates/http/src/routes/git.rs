//! The person's git.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use choir_api::endpoints::Raw;
use choir_api::{
    BranchChoice, BranchName, CommitMessage, Committed, CommittedLines, Conflict, Diff, GitBranch,
    GitCommit, GitGlance, GitOrigin, GitResolutions, GitSelection, GitStatus, NewCommit, Page,
    Pushed, WsPath,
};
use choir_git::{CommitId, Compared, Repository};

use super::files::content_type;
use crate::access::Api;
use crate::extract::{Caller, Input, OwnWorkspace, Query};
use crate::handlers::{Gives, routes};
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(git_status))
        .observer(routes!(git_glance))
        .observer(routes!(list_repositories))
        .observer(routes!(git_diff))
        .observer(routes!(list_branches))
        .observer(routes!(list_git_conflicts))
        .observer(routes!(git_file))
        .observer(routes!(git_blame))
        .observer(routes!(list_commits))
        .observer(routes!(get_git_origin))
        .control(routes!(set_git_origin))
        .control(routes!(git_uncommit))
        .control(routes!(git_revert))
        .control(routes!(git_merge))
        .control(routes!(git_delete_branch))
        .control(routes!(git_stash))
        .control(routes!(git_unstash))
        .observer(routes!(list_stashes))
        .control(routes!(git_drop_stash))
        .control(routes!(git_rebase))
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

fn compared(query: &Query) -> ApiResult<Compared> {
    Ok(match query.text("commit") {
        Some(id) => Compared::Commit(CommitId::parse(id)?),
        None => Compared::Scope(query.parsed("scope")?.unwrap_or_default()),
    })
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
    Ok(Json(named(own, &query)?.diff(&compared(&query)?, &query.diff()?).await?))
}

async fn git_file(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<impl Gives<Raw>> {
    let (path, is_after) =
        (WsPath::parse(query.bytes("path"))?, query.parsed("after")? == Some(true));
    let bytes = match Repository::around(workspace, &path).await? {
        Some(repository) => repository.file(&compared(&query)?, &path, is_after).await?,
        None => None,
    };
    let status = if bytes.is_some() { StatusCode::OK } else { StatusCode::NO_CONTENT };
    let kind = [(header::CONTENT_TYPE, content_type(&path))];
    Ok((status, kind, bytes.unwrap_or_default()).into_response())
}

async fn git_blame(
    OwnWorkspace(workspace): OwnWorkspace,
    query: Query,
) -> ApiResult<Json<Page<CommittedLines>>> {
    let path = WsPath::parse(query.bytes("path"))?;
    Ok(Json(Page::whole(match Repository::around(workspace, &path).await? {
        Some(repository) => repository.blame(&path).await?,
        None => Vec::new(),
    })))
}

async fn list_commits(own: OwnWorkspace, query: Query) -> ApiResult<Json<Page<GitCommit>>> {
    let skipped = query.cursor()?.unwrap_or(0).clamp(0, i32::MAX.into());
    Ok(Json(
        named(own, &query)?
            .commits(skipped as usize, &WsPath::parse(query.bytes("path"))?, query.text("not_in"))
            .await?,
    ))
}

async fn git_uncommit(
    own: OwnWorkspace,
    query: Query,
    Input(Committed { commit }): Input<Committed>,
) -> ApiResult<Json<CommitMessage>> {
    let message = named(own, &query)?.uncommit(CommitId::parse(commit)?).await?;
    Ok(Json(CommitMessage { message }))
}

async fn get_git_origin(own: OwnWorkspace, query: Query) -> ApiResult<Json<GitOrigin>> {
    Ok(Json(named(own, &query)?.origin().await?))
}

async fn set_git_origin(
    own: OwnWorkspace,
    query: Query,
    Input(origin): Input<GitOrigin>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.set_origin(origin).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_revert(
    own: OwnWorkspace,
    query: Query,
    Input(Committed { commit }): Input<Committed>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.revert(CommitId::parse(commit)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_merge(
    own: OwnWorkspace,
    query: Query,
    Input(BranchName { name }): Input<BranchName>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.merge(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_delete_branch(
    own: OwnWorkspace,
    query: Query,
    Input(BranchName { name }): Input<BranchName>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.delete_branch(&name, query.parsed("force")? == Some(true)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_stash(own: OwnWorkspace, query: Query) -> ApiResult<StatusCode> {
    named(own, &query)?.stash().await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_stashes(own: OwnWorkspace, query: Query) -> ApiResult<Json<Page<GitCommit>>> {
    Ok(Json(Page::whole(named(own, &query)?.stashes().await?)))
}

async fn git_rebase(
    own: OwnWorkspace,
    query: Query,
    Input(BranchName { name }): Input<BranchName>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.rebase(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_drop_stash(
    own: OwnWorkspace,
    query: Query,
    Input(Committed { commit }): Input<Committed>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.drop_stash(CommitId::parse(commit)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn git_unstash(
    own: OwnWorkspace,
    query: Query,
    Input(Committed { commit }): Input<Committed>,
) -> ApiResult<StatusCode> {
    named(own, &query)?.unstash(CommitId::parse(commit)?).await?;
    Ok(StatusCode::NO_CONTENT)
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
