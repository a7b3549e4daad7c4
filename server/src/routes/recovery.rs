//! Recovering an account. The ticket in a cookie ties a request to the browser that made it.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use choir_api::{
    Challenge, ChallengeAnswer, Code, Page, Recovery, RecoveryId, RecoveryProgress, RecoveryStart,
    User,
};
use serde_json::json;
use utoipa_axum::routes;

use super::sign_in::welcome;
use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input};
use crate::http::visitor::Asker;
use crate::http::{ApiResult, AppState, cookie};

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

/// Send a code to each of the account's channels. The answer is the same for any name.
#[utoipa::path(post, path = "/recovery/start", request_body = RecoveryStart, responses((status = ACCEPTED, body = Value)))]
async fn start_recovery(
    app: AppState,
    Asker(visitor): Asker,
    Input(start): Input<RecoveryStart>,
) -> ApiResult<impl IntoResponse> {
    let ticket = app.recoveries.start(&start.identifier, &visitor).await?;
    Ok((
        StatusCode::ACCEPTED,
        cookie::set_ticket(&app.site, &ticket),
        Json(json!({"status": "ok"})),
    ))
}

/// Of this browser's request, if it has one open.
#[utoipa::path(get, path = "/recovery/progress", responses((status = OK, body = Option<RecoveryProgress>)))]
async fn recovery_progress(
    app: AppState,
    headers: HeaderMap,
) -> ApiResult<Json<Option<RecoveryProgress>>> {
    Ok(Json(app.recoveries.progress(cookie::ticket(&app.site, &headers)).await?))
}

/// Give a channel's code, or a recovery code.
#[utoipa::path(post, path = "/recovery/approve", request_body = Code, responses((status = OK, body = RecoveryProgress)))]
async fn give_proof(
    app: AppState,
    Asker(visitor): Asker,
    headers: HeaderMap,
    Input(given): Input<Code>,
) -> ApiResult<Json<RecoveryProgress>> {
    Ok(Json(
        app.recoveries.prove(cookie::ticket(&app.site, &headers), &given.code, &visitor).await?,
    ))
}

/// Get a reference to read out to an admin. The channels' codes no longer count.
#[utoipa::path(post, path = "/recovery/ask-admin", responses((status = OK, body = RecoveryProgress)))]
async fn ask_admin(app: AppState, headers: HeaderMap) -> ApiResult<Json<RecoveryProgress>> {
    Ok(Json(app.recoveries.ask_admin(cookie::ticket(&app.site, &headers)).await?))
}

/// With two proofs given, start making the new passkey.
#[utoipa::path(post, path = "/recovery/options", responses((status = OK, body = Challenge)))]
async fn start_completing(
    app: AppState,
    Asker(visitor): Asker,
    headers: HeaderMap,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_recovered(cookie::ticket(&app.site, &headers), &visitor).await?))
}

/// Keep the passkey, end every other way in, and set the session cookie.
#[utoipa::path(post, path = "/recovery/complete", request_body = ChallengeAnswer, responses((status = OK, body = User)))]
async fn complete_recovery(
    app: AppState,
    Asker(visitor): Asker,
    headers: HeaderMap,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl IntoResponse> {
    let ticket = cookie::ticket(&app.site, &headers);
    Ok(welcome(&app, app.passkeys.finish_recovered(ticket, answer, &visitor).await?))
}

/// Open requests to recover the caller's account.
#[utoipa::path(get, path = "/recoveries", responses((status = OK, body = Page<Recovery>)))]
async fn list_recoveries(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Recovery>>> {
    Ok(Json(Page::whole(app.recoveries.open_for(&grant.user.id).await?)))
}

#[utoipa::path(delete, path = "/recoveries/{recovery}", params(("recovery" = String, Path)), responses((status = NO_CONTENT)))]
async fn cancel_recovery(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<RecoveryId, 1>,
) -> ApiResult<StatusCode> {
    app.recoveries.cancel(&grant.user.id, &id, &grant.name).await?;
    Ok(StatusCode::NO_CONTENT)
}
