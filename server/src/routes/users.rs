//! Users, for admins.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Code, Invitation, Member, MemberUpdate, Page, ScannableLink, UserId};
use utoipa_axum::routes;

use super::account::scannable;
use crate::admin::join_link;
use crate::http::access::Api;
use crate::http::extract::{Caller, IdAt, Input};
use crate::http::{ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.session(routes!(list_users))
        .touched(routes!(invite_user))
        .touched(routes!(update_user))
        .touched(routes!(confirm_recovery))
}

#[utoipa::path(get, path = "/users", responses((status = OK, body = Page<Member>)))]
async fn list_users(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Member>>> {
    Ok(Json(Page::whole(app.accounts.members(&grant.user).await?)))
}

/// Make a user and their one-time link. For one who has not joined yet, only a new link.
#[utoipa::path(post, path = "/invitations", request_body = Invitation, responses((status = CREATED, body = ScannableLink)))]
async fn invite_user(
    app: AppState,
    Caller(grant): Caller,
    Input(invitation): Input<Invitation>,
) -> ApiResult<(StatusCode, Json<ScannableLink>)> {
    let secret = app.accounts.invite(&grant.user, invitation).await?;
    Ok((StatusCode::CREATED, Json(scannable(join_link(&app.site.url, &secret))?)))
}

/// Disabling also cancels their runs and stops their sandboxes. Their files stay.
#[utoipa::path(put, path = "/users/{user}", params(("user" = String, Path)), request_body = MemberUpdate, responses((status = OK, body = Member)))]
async fn update_user(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<UserId, 1>,
    Input(update): Input<MemberUpdate>,
) -> ApiResult<Json<Member>> {
    let member = app.accounts.update_member(&grant.user, &id, update).await?;
    if member.disabled {
        if let Some(bus) = app.events.bus()
            && let Err(error) = bus.revoke(&id).await
        {
            tracing::warn!("A user's NATS credentials hold until they expire. {error}");
        }
        app.tell_others(choir_cluster::Call::StopAllOf(id.clone())).await;
        app.runs.stop_all_of(&id).await?;
    }
    Ok(Json(member))
}

/// Vouch for a user who is locked out. It counts after a wait, or at once beside a recovery code if
/// they have no channel. `code` is the reference that their page shows.
#[utoipa::path(post, path = "/users/{user}/confirm", params(("user" = String, Path)), request_body = Code, responses((status = NO_CONTENT)))]
async fn confirm_recovery(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<UserId, 1>,
    Input(given): Input<Code>,
) -> ApiResult<StatusCode> {
    app.recoveries.confirm(&grant.user, &id, &given.code).await?;
    Ok(StatusCode::NO_CONTENT)
}
