//! The caller's means of recovery, and what their chats may do.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Binding, ChannelId, ChatGrant, Code, NewChannel, RecoveryCodes, RecoveryMeans};

use super::account::scannable;
use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnChannel};
use crate::handlers::routes;
use crate::visitor::ClientInfo;
use crate::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.session(routes!(recovery_means))
        .touched(routes!(issue_codes))
        .touched(routes!(bind_channel))
        .session(routes!(verify_channel))
        .touched(routes!(remove_channel))
        .touched(routes!(grant_chat))
}

async fn recovery_means(app: AppState, Caller(grant): Caller) -> ApiResult<Json<RecoveryMeans>> {
    Ok(Json(app.recoveries.means(&grant.user.id).await?))
}

async fn issue_codes(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<(StatusCode, Json<RecoveryCodes>)> {
    Ok((
        StatusCode::CREATED,
        Json(RecoveryCodes { codes: app.recoveries.issue_codes(&grant.user).await? }),
    ))
}

async fn bind_channel(
    app: AppState,
    Caller(grant): Caller,
    ClientInfo(visitor): ClientInfo,
    Input(new): Input<NewChannel>,
) -> ApiResult<(StatusCode, Json<Binding>)> {
    let (id, link) = app.recoveries.bind(&grant.user, new, &visitor).await?;
    Ok((StatusCode::CREATED, Json(Binding { id, link: link.map(scannable).transpose()? })))
}

async fn verify_channel(
    app: AppState,
    OwnChannel(channel): OwnChannel,
    ClientInfo(visitor): ClientInfo,
    Input(given): Input<Code>,
) -> ApiResult<StatusCode> {
    app.recoveries.verify(&channel.user, &channel.id, &given.code, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove_channel(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<ChannelId, 1>,
) -> ApiResult<StatusCode> {
    app.recoveries.unbind(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn grant_chat(
    app: AppState,
    OwnChannel(channel): OwnChannel,
    Input(grant): Input<ChatGrant>,
) -> ApiResult<StatusCode> {
    app.recoveries.grant_chat(&channel.user, &channel.id, grant.workspaces).await?;
    Ok(StatusCode::NO_CONTENT)
}
