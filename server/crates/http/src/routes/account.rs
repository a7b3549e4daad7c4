//! The caller's passkeys, sessions and tokens. No token can list or change them.

use axum::Json;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use choir_api::{
    Challenge, ChallengeAnswer, Credential, CredentialId, IssuedToken, Named, NewToken, Page,
    Passkey, PasskeyId, ScannableLink, User,
};

use crate::access::Api;
use crate::extract::{Caller, IdAt, Input, OwnPasskey};
use crate::handlers::routes;
use crate::visitor::ClientInfo;
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| api.observer(routes!(me)))
        .session(routes!(list_passkeys, add_passkey))
        .session(routes!(start_touch))
        .session(routes!(touch))
        .touched(routes!(start_adding_passkey))
        .touched(routes!(link_device))
        .session(routes!(rename_passkey))
        .touched(routes!(remove_passkey))
        .session(routes!(list_sessions))
        .session(routes!(list_tokens))
        .touched(routes!(create_token))
        .session(routes!(revoke_credential))
}

async fn me(Caller(grant): Caller) -> Json<User> {
    Json(grant.user)
}

async fn list_passkeys(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Passkey>>> {
    Ok(Json(Page::whole(app.passkeys.list(&grant.user).await?)))
}

async fn start_adding_passkey(
    app: AppState,
    Caller(grant): Caller,
    ClientInfo(visitor): ClientInfo,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_add(&grant.user, &visitor).await?))
}

async fn start_touch(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_confirming(grant.credential.as_str()).await?))
}

async fn touch(
    app: AppState,
    Caller(grant): Caller,
    ClientInfo(visitor): ClientInfo,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<StatusCode> {
    app.passkeys.touch(&grant, answer, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn link_device(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<(StatusCode, Json<ScannableLink>)> {
    let secret = app.accounts.device_link(&grant.user.id).await?;
    Ok((StatusCode::CREATED, Json(scannable(crate::join_link(&app.site.url, &secret))?)))
}

pub fn scannable(url: String) -> ApiResult<ScannableLink> {
    let picture = qrcode::QrCode::new(&url)
        .map_err(ApiError::internal)?
        .render::<qrcode::render::svg::Color>()
        .build();
    Ok(ScannableLink {
        url,
        qr: format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(picture)),
    })
}

async fn rename_passkey(
    app: AppState,
    Caller(grant): Caller,
    OwnPasskey(id): OwnPasskey,
    Input(named): Input<Named>,
) -> ApiResult<StatusCode> {
    app.passkeys.rename(&grant.user, &id, &named.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn add_passkey(
    app: AppState,
    Caller(grant): Caller,
    ClientInfo(visitor): ClientInfo,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<StatusCode> {
    app.passkeys.finish_add(&grant.user, answer, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove_passkey(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<PasskeyId, 1>,
) -> ApiResult<StatusCode> {
    app.passkeys.remove(&grant, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_sessions(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Credential>>> {
    Ok(Json(Page::whole(app.accounts.sessions(&grant).await?)))
}

async fn list_tokens(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Credential>>> {
    Ok(Json(Page::whole(app.accounts.tokens(&grant).await?)))
}

async fn create_token(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewToken>,
) -> ApiResult<(StatusCode, Json<IssuedToken>)> {
    Ok((StatusCode::CREATED, Json(app.accounts.create_token(&grant.user.id, new).await?)))
}

async fn revoke_credential(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<CredentialId, 1>,
) -> ApiResult<StatusCode> {
    app.accounts.revoke(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
