//! Recovering an account. The ticket in a cookie ties a request to the browser that made it.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use choir_api::{
    Challenge, ChallengeAnswer, Code, Page, Recovery, RecoveryId, RecoveryProgress, RecoveryStart,
    User,
};
use serde_json::json;

use super::sign_in::welcome;
use crate::access::Api;
use crate::extract::{Caller, IdAt, Input};
use crate::handlers::{Gives, routes};
use crate::visitor::ClientInfo;
use crate::{ApiResult, AppState, cookie};

pub fn routes(api: Api) -> Api {
    api.public(routes!(start_recovery))
        .public(routes!(recovery_progress))
        .public(routes!(give_proof))
        .public(routes!(ask_admin))
        .public(routes!(start_completing))
        .public(routes!(complete_recovery))
        .session(routes!(list_recoveries))
        .session(routes!(cancel_recovery))
}

async fn start_recovery(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    Input(start): Input<RecoveryStart>,
) -> ApiResult<impl Gives<serde_json::Value>> {
    let ticket = app.recoveries.start(&start.identifier, &visitor).await?;
    Ok((
        StatusCode::ACCEPTED,
        cookie::set_ticket(&app.site, &ticket),
        Json(json!({"status": "ok"})),
    ))
}

async fn recovery_progress(
    app: AppState,
    headers: HeaderMap,
) -> ApiResult<Json<Option<RecoveryProgress>>> {
    Ok(Json(app.recoveries.progress(cookie::ticket(&app.site, &headers)).await?))
}

async fn give_proof(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    headers: HeaderMap,
    Input(given): Input<Code>,
) -> ApiResult<Json<RecoveryProgress>> {
    Ok(Json(
        app.recoveries.prove(cookie::ticket(&app.site, &headers), &given.code, &visitor).await?,
    ))
}

async fn ask_admin(app: AppState, headers: HeaderMap) -> ApiResult<Json<RecoveryProgress>> {
    Ok(Json(app.recoveries.ask_admin(cookie::ticket(&app.site, &headers)).await?))
}

async fn start_completing(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    headers: HeaderMap,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_recovered(cookie::ticket(&app.site, &headers), &visitor).await?))
}

async fn complete_recovery(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    headers: HeaderMap,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl Gives<User>> {
    let ticket = cookie::ticket(&app.site, &headers);
    Ok(welcome(&app, app.passkeys.finish_recovered(ticket, answer, &visitor).await?))
}

async fn list_recoveries(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Recovery>>> {
    Ok(Json(Page::whole(app.recoveries.open_for(&grant.user.id).await?)))
}

async fn cancel_recovery(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<RecoveryId, 1>,
) -> ApiResult<StatusCode> {
    app.recoveries.cancel(&grant.user.id, &id, &grant.name).await?;
    Ok(StatusCode::NO_CONTENT)
}
