//! Getting a session, by a one-time link or a passkey, and giving it up.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use choir_api::{Challenge, ChallengeAnswer, JoinRequest, LinkInfo, LinkSecret, User};
use choir_auth::{SESSION_LIFETIME, SignedIn};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, Input};
use crate::http::visitor::Asker;
use crate::http::{ApiResult, App, AppState, cookie};

pub fn routes(api: Api) -> Api {
    api.public(routes!(inspect_link))
        .public(routes!(start_join))
        .public(routes!(finish_join))
        .public(routes!(start_sign_in))
        .public(routes!(finish_sign_in))
        .session(routes!(sign_out))
}

/// Whose one-time link this is. Asking does not use it up.
#[utoipa::path(post, path = "/join/inspect", request_body = LinkSecret, responses((status = OK, body = LinkInfo)))]
async fn inspect_link(
    app: AppState,
    Input(secret): Input<LinkSecret>,
) -> ApiResult<Json<LinkInfo>> {
    Ok(Json(LinkInfo {
        user_name: app.accounts.link_owner(&secret.link).await?.map(|user| user.name),
    }))
}

/// Start making a passkey with a one-time link.
#[utoipa::path(post, path = "/join/options", request_body = JoinRequest, responses((status = OK, body = Challenge)))]
async fn start_join(
    app: AppState,
    Asker(visitor): Asker,
    Input(request): Input<JoinRequest>,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_join(&request, &visitor).await?))
}

/// Keep the passkey, use up the link, and set the session cookie.
#[utoipa::path(post, path = "/join/verify", request_body = ChallengeAnswer, responses((status = OK, body = User)))]
async fn finish_join(
    app: AppState,
    Asker(visitor): Asker,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl IntoResponse> {
    Ok(welcome(&app, app.passkeys.finish_join(answer, &visitor).await?))
}

/// Start signing in.
#[utoipa::path(post, path = "/sign-in/options", responses((status = OK, body = Challenge)))]
async fn start_sign_in(app: AppState) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_sign_in()?))
}

/// Verify an assertion, and set the session cookie.
#[utoipa::path(post, path = "/sign-in/verify", request_body = ChallengeAnswer, responses((status = OK, body = User)))]
async fn finish_sign_in(
    app: AppState,
    Asker(visitor): Asker,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl IntoResponse> {
    Ok(welcome(&app, app.passkeys.finish_sign_in(answer, &visitor).await?))
}

/// End this session.
#[utoipa::path(post, path = "/sign-out", responses((status = NO_CONTENT)))]
async fn sign_out(app: AppState, Caller(grant): Caller) -> ApiResult<impl IntoResponse> {
    app.accounts.revoke(&grant.user.id, &grant.credential).await?;
    Ok((StatusCode::NO_CONTENT, cookie::set(&app.site, "", Duration::ZERO)))
}

pub fn welcome(app: &App, signed_in: SignedIn) -> impl IntoResponse + use<> {
    (cookie::set(&app.site, &signed_in.session, SESSION_LIFETIME), Json(signed_in.user))
}
