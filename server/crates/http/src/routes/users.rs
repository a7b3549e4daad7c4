//! Users, for admins.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{Code, Invitation, Member, MemberUpdate, Page, ScannableLink, UserId};

use super::account::scannable;
use crate::access::Api;
use crate::extract::{Caller, IdAt, Input};
use crate::handlers::routes;
use crate::{ApiResult, AppState, join_link};

pub fn routes(api: Api) -> Api {
    api.session(routes!(list_users))
        .touched(routes!(invite_user))
        .touched(routes!(update_user))
        .touched(routes!(confirm_recovery))
}

async fn list_users(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Member>>> {
    Ok(Json(Page::whole(app.accounts.members(&grant.user).await?)))
}

async fn invite_user(
    app: AppState,
    Caller(grant): Caller,
    Input(invitation): Input<Invitation>,
) -> ApiResult<(StatusCode, Json<ScannableLink>)> {
    let secret = app.accounts.invite(&grant.user, invitation).await?;
    Ok((StatusCode::CREATED, Json(scannable(join_link(&app.site.url, &secret))?)))
}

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

async fn confirm_recovery(
    app: AppState,
    Caller(grant): Caller,
    IdAt(id): IdAt<UserId, 1>,
    Input(given): Input<Code>,
) -> ApiResult<StatusCode> {
    app.recoveries.confirm(&grant.user, &id, &given.code).await?;
    Ok(StatusCode::NO_CONTENT)
}
