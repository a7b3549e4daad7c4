//! Approvals. A token can read them, and only a signed-in person can answer.

use axum::Json;
use axum::http::StatusCode;
use choir_api::limits::REFUSAL_BYTES;
use choir_api::{Approval, ApprovalAnswer, Challenge, Choice, ErrorCode, Page};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnApproval};
use crate::handlers::routes;
use crate::visitor::ClientInfo;
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.observer(routes!(list_approvals))
        .observer(routes!(get_approval))
        .session(routes!(start_proof))
        .session(routes!(answer_approval))
}

async fn list_approvals(app: AppState, Caller(grant): Caller) -> ApiResult<Json<Page<Approval>>> {
    Ok(Json(Page::whole(app.approvals.pending(&grant.user.id).await?)))
}

async fn get_approval(OwnApproval(approval): OwnApproval) -> Json<Approval> {
    Json(approval)
}

async fn start_proof(
    app: AppState,
    OwnApproval(approval): OwnApproval,
) -> ApiResult<Json<Challenge>> {
    Ok(Json(app.passkeys.start_confirming(approval.id.as_str()).await?))
}

async fn answer_approval(
    app: AppState,
    Caller(grant): Caller,
    OwnApproval(approval): OwnApproval,
    ClientInfo(visitor): ClientInfo,
    Input(answer): Input<ApprovalAnswer>,
) -> ApiResult<Json<Approval>> {
    let refusal = answer.reason.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let invalid =
        |why: String| Err(ApiError::new(StatusCode::BAD_REQUEST, ErrorCode::InvalidRequest, why));
    if refusal.as_ref().is_some_and(|text| text.len() > REFUSAL_BYTES) {
        return invalid(format!("A reason can be {REFUSAL_BYTES} bytes. Shorten it."));
    } else if refusal.is_some() && matches!(answer.choice, Choice::Once | Choice::Always) {
        return invalid("A `reason` goes with a refusal. To say more, steer the run.".into());
    }
    let approval = Approval { refusal, ..approval };
    let touched = answer.proof.is_some();
    if let Some(proof) = answer.proof {
        app.passkeys.finish_confirming(&grant.user, approval.id.as_str(), proof, &visitor).await?;
    }
    Ok(Json(app.approvals.answer(&grant.user.id, approval, answer.choice, touched).await?))
}
