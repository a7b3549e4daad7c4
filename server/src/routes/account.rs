//! The caller's passkeys, sessions and tokens. No token can list or change them.

use axum::Json;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use choir_api::{
    Challenge, ChallengeAnswer, Credential, CredentialId, IssuedToken, Named, NewToken, Page,
    Passkey, PasskeyId, ScannableLink, User,
};
use utoipa_axum::routes;

use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input, OwnPasskey};
use crate::http::visitor::Asker;
use crate::http::{ApiError, ApiResult, AppState};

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

/// Who is calling.
#[utoipa::path(get, path = "/me", responses((status = OK, body = User)))]
async fn me(Caller(grant): Caller) -> Json<User> {
    Json(grant.user)
}

#[utoipa::path(get, path = "/passkeys", responses((status = OK, body = Page<Passkey>)))]
async fn list_passkeys(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Passkey>>> {
    Ok(Json(Page::whole(app.passkeys.list(&grant.user).await?)))
}

#[utoipa::path(post, path = "/passkey-options", responses((status = OK, body = Challenge)))]
async fn start_adding_passkey(
    app: AppState,
    Caller(grant): Caller,
    Asker(visitor): Asker,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_add(&grant.user, &visitor).await?))
}

#[utoipa::path(post, path = "/touch/options", responses((status = OK, body = Challenge)))]
async fn start_touch(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_confirming(grant.credential.as_str()).await?))
}

/// For five minutes, routes that answer `touch_required` are open to this session.
#[utoipa::path(post, path = "/touch", request_body = ChallengeAnswer, responses((status = NO_CONTENT)))]
async fn touch(
    app: AppState,
    Caller(grant): Caller,
    Asker(visitor): Asker,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<StatusCode> {
    app.passkeys.touch(&grant, answer, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A link that makes one passkey on another device, within ten minutes.
#[utoipa::path(post, path = "/device-links", responses((status = CREATED, body = ScannableLink)))]
async fn link_device(
    app: AppState,
    Caller(grant): Caller,
) -> ApiResult<(StatusCode, Json<ScannableLink>)> {
    let secret = app.accounts.device_link(&grant.user.id).await?;
    Ok((StatusCode::CREATED, Json(scannable(crate::admin::join_link(&app.site.url, &secret))?)))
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

#[utoipa::path(put, path = "/passkeys/{passkey}", params(("passkey" = String, Path)), request_body = Named, responses((status = NO_CONTENT)))]
async fn rename_passkey(
    app: AppState,
    Caller(grant): Caller,
    OwnPasskey(id): OwnPasskey,
    Input(named): Input<Named>,
) -> ApiResult<StatusCode> {
    app.passkeys.rename(&grant.user, &id, &named.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(post, path = "/passkeys", request_body = ChallengeAnswer, responses((status = NO_CONTENT)))]
async fn add_passkey(
    app: AppState,
    Caller(grant): Caller,
    Asker(visitor): Asker,
    Input(answer): Input<ChallengeAnswer>,
) -> ApiResult<StatusCode> {
    app.passkeys.finish_add(&grant.user, answer, &visitor).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The last one cannot be removed.
#[utoipa::path(delete, path = "/passkeys/{passkey}", params(("passkey" = String, Path)), responses((status = NO_CONTENT)))]
async fn remove_passkey(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<PasskeyId, 1>,
) -> ApiResult<StatusCode> {
    app.passkeys.remove(&grant, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(get, path = "/sessions", responses((status = OK, body = Page<Credential>)))]
async fn list_sessions(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Credential>>> {
    Ok(Json(Page::whole(app.accounts.sessions(&grant).await?)))
}

#[utoipa::path(get, path = "/tokens", responses((status = OK, body = Page<Credential>)))]
async fn list_tokens(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Credential>>> {
    Ok(Json(Page::whole(app.accounts.tokens(&grant).await?)))
}

#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = CREATED, body = IssuedToken)))]
async fn create_token(
    app: AppState,
    Caller(grant): Caller,
    Input(new): Input<NewToken>,
) -> ApiResult<(StatusCode, Json<IssuedToken>)> {
    Ok((StatusCode::CREATED, Json(app.accounts.create_token(&grant.user.id, new).await?)))
}

/// Revoke a session or a token. Its open streams end too.
#[utoipa::path(delete, path = "/credentials/{credential}", params(("credential" = String, Path)), responses((status = NO_CONTENT)))]
async fn revoke_credential(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<CredentialId, 1>,
) -> ApiResult<StatusCode> {
    app.accounts.revoke(&grant.user.id, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
