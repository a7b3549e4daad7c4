//! Getting a session, by a one-time link or a passkey, and giving it up.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Challenge, ChallengeAnswer, JoinRequest, LinkInfo, LinkSecret, User};
use choir_auth::{SESSION_LIFETIME, SignedIn};

use crate::access::Api;
use crate::extract::{Caller, Input};
use crate::handlers::{Gives, routes};
use crate::visitor::ClientInfo;
use crate::{ApiResult, App, AppState, cookie};

pub fn routes(api: Api) -> Api {
    api.public(routes!(inspect_link))
        .public(routes!(start_join))
        .public(routes!(finish_join))
        .public(routes!(start_sign_in))
        .public(routes!(finish_sign_in))
        .session(routes!(sign_out))
}

async fn inspect_link(
    app: AppState,
    Input(secret): Input<LinkSecret>,
) -> ApiResult<Json<LinkInfo>> {
    Ok(Json(LinkInfo {
        user_name: app.accounts.link_owner(&secret.link).await?.map(|user| user.name),
    }))
}

async fn start_join(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    Input(request): Input<JoinRequest>,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_join(&request, &visitor).await?))
}

async fn finish_join(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl Gives<User>> {
    Ok(welcome(&app, app.passkeys.finish_join(answer, &visitor).await?))
}

async fn start_sign_in(app: AppState) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_sign_in()?))
}

async fn finish_sign_in(
    app: AppState,
    ClientInfo(visitor): ClientInfo,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<impl Gives<User>> {
    Ok(welcome(&app, app.passkeys.finish_sign_in(answer, &visitor).await?))
}

async fn sign_out(app: AppState, Caller(grant): Caller) -> ApiResult<impl Gives<()>> {
    app.accounts.revoke(&grant.user.id, &grant.credential).await?;
    Ok((StatusCode::NO_CONTENT, cookie::set(&app.site, "", Duration::ZERO)))
}

pub fn welcome(app: &App, signed_in: SignedIn) -> impl Gives<User> + use<> {
    (cookie::set(&app.site, &signed_in.session, SESSION_LIFETIME), Json(signed_in.user))
}
