//! Proofs, bisections and comparisons.

use axum::Json;
use axum::http::StatusCode;
use choir_api::{
    Bisection, ErrorCode, NewBisection, NewComparison, NewProof, NewVerifier, Page, Proof, Thread,
    Verification,
};

use crate::access::Api;
use crate::extract::{Caller, Input, OwnBisection, OwnRun, OwnThread, OwnThreadId, OwnWorkspace};
use crate::handlers::routes;
use crate::routing::Node;
use crate::{ApiError, ApiResult, AppState};

pub fn routes(api: Api) -> Api {
    api.open_to_customised_desktops(|api| {
        api.control(routes!(prove_run))
            .observer(routes!(get_run_proof))
            .control(routes!(prove_thread))
            .observer(routes!(get_thread_proof))
            .control(routes!(declare_verifier))
            .control(routes!(start_bisection))
            .observer(routes!(list_bisections))
            .observer(routes!(get_bisection))
            .control(routes!(cancel_bisection))
            .on(Node::Any, |api| api.observer(routes!(get_comparison)))
    })
    .control(routes!(start_comparison))
}

async fn prove_run(
    app: AppState,
    Caller(grant): Caller,
    OwnRun(run): OwnRun,
    Input(new): Input<NewProof>,
) -> ApiResult<(StatusCode, Json<Proof>)> {
    Ok((StatusCode::ACCEPTED, Json(app.runs.prove_run(&grant.user.id, &run, new.again).await?)))
}

async fn get_run_proof(app: AppState, OwnRun(run): OwnRun) -> ApiResult<Json<Proof>> {
    let why = "This run has no proof. POST to this path starts one.";
    let none = || ApiError::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, why);
    app.runs.run_proof(&run).await?.map(Json).ok_or_else(none)
}

async fn prove_thread(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
    Input(new): Input<NewProof>,
) -> ApiResult<(StatusCode, Json<Proof>)> {
    let proof = app.runs.prove_thread(&grant.user.id, &thread, new.again).await?;
    Ok((StatusCode::ACCEPTED, Json(proof)))
}

async fn get_thread_proof(
    app: AppState,
    Caller(grant): Caller,
    OwnThread(thread): OwnThread,
) -> ApiResult<Json<Option<Proof>>> {
    Ok(Json(app.runs.thread_proof(&grant.user.id, &thread).await?))
}

async fn declare_verifier(
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewVerifier>,
) -> ApiResult<(StatusCode, Json<Verification>)> {
    choir_verify::declare(&workspace, &new.command).await?;
    Ok((StatusCode::CREATED, Json(choir_verify::describe(&workspace).await?)))
}

async fn start_bisection(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewBisection>,
) -> ApiResult<(StatusCode, Json<Bisection>)> {
    Ok((StatusCode::CREATED, Json(app.experiments.bisect(&workspace, new).await?)))
}

async fn list_bisections(
    app: AppState,
    OwnWorkspace(workspace): OwnWorkspace,
) -> ApiResult<Json<Page<Bisection>>> {
    Ok(Json(Page::whole(app.experiments.bisections(&workspace.owner, &workspace.info.id).await?)))
}

async fn get_bisection(OwnBisection(bisection): OwnBisection) -> Json<Bisection> {
    Json(bisection)
}

async fn cancel_bisection(
    app: AppState,
    Caller(grant): Caller,
    OwnBisection(bisection): OwnBisection,
) -> ApiResult<Json<Bisection>> {
    app.experiments.cancel_bisection(&bisection.id).await;
    Ok(Json(app.experiments.bisection(&grant.user.id, &bisection.id).await?))
}

async fn start_comparison(
    app: AppState,
    Caller(grant): Caller,
    OwnWorkspace(workspace): OwnWorkspace,
    Input(new): Input<NewComparison>,
) -> ApiResult<(StatusCode, Json<Page<Thread>>)> {
    let threads = app.runs.compare(&grant.user, workspace, new).await?;
    Ok((StatusCode::CREATED, Json(Page::whole(threads))))
}

async fn get_comparison(
    app: AppState,
    Caller(grant): Caller,
    OwnThreadId(thread): OwnThreadId,
) -> ApiResult<Json<Page<Thread>>> {
    let mut all = app.runs.comparison(&grant.user.id, &thread).await?;
    all.retain(|one| one.runs.iter().all(|run| grant.reaches(&run.workspace_id)));
    Ok(Json(Page::whole(all)))
}
