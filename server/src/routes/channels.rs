//! The caller's means of recovery, and what their chats may do.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Binding, ChannelId, ChatGrant, Code, NewChannel, RecoveryCodes, RecoveryMeans};
use utoipa_axum::routes;

use super::account::scannable;
use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input, OwnChannel};
use crate::http::visitor::Asker;
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.session(routes!(recovery_means))
        .touched(routes!(issue_codes))
        .touched(routes!(bind_channel))
        .session(routes!(verify_channel))
        .touched(routes!(remove_channel))
        .touched(routes!(grant_chat))
}

#[utoipa::path(get, path = "/recovery-means", responses((status = OK, body = RecoveryMeans)))]
async fn recovery_means(app: AppState, Caller(grant): Caller) -> ApiResult<Json<RecoveryMeans>> {
    Ok(Json(app.recoveries.means(&grant.user.id).await?))
}

/// Ten codes, in place of the old ones.
#[utoipa::path(post, path = "/recovery-codes", responses((status = CREATED, body = RecoveryCodes)))]
async fn issue_codes(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<(StatusCode, Json<RecoveryCodes>)> {
    Ok((
        StatusCode::CREATED,
        Json(RecoveryCodes { codes: app.recoveries.issue_codes(&grant.user).await? }),
    ))
}

#[utoipa::path(post, path = "/channels", request_body = NewChannel, responses((status = CREATED, body = Binding)))]
async fn bind_channel(
    app: AppState,
    Caller(grant): Caller,
    Asker(visitor): Asker,
    Input(new): Input<NewChannel>,
) -> ApiResult<(StatusCode, Json<Binding>)> {
    let (id, link) = app.recoveries.bind(&grant.user, new, &visitor).await?;
    Ok((StatusCode::CREATED, Json(Binding { id, link: link.map(scannable).transpose()? })))
}

#[utoipa::path(post, path = "/channels/{channel}/verify", params(("channel" = String, Path)), request_body = Code, responses((status = NO_CONTENT)))]
async fn verify_channel(
    app: AppState,
    OwnChannel(channel): OwnChannel,
    Asker(visitor): Asker,
    Input(given): Input<Code>,
) -> ApiResult<StatusCode> {
    app.recoveries.verify(&channel.user, &channel.id, &given.code, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(delete, path = "/channels/{channel}", params(("channel" = String, Path)), responses((status = NO_CONTENT)))]
async fn remove_channel(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<ChannelId, 1>,
) -> ApiResult<StatusCode> {
    app.recoveries.unbind(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The workspaces in which this chat is obeyed.
#[utoipa::path(put, path = "/channels/{channel}/grant", params(("channel" = String, Path)), request_body = ChatGrant, responses((status = NO_CONTENT)))]
async fn grant_chat(
    app: AppState,
    OwnChannel(channel): OwnChannel,
    Input(grant): Input<ChatGrant>,
) -> ApiResult<StatusCode> {
    app.recoveries.grant_chat(&channel.user, &channel.id, grant.workspaces).await?;
    Ok(StatusCode::NO_CONTENT)
}
