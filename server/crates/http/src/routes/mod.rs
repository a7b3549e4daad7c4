//! The handlers of the API's endpoints, by domain. A route parses, authorises and calls; it holds no logic.

mod account;
mod approvals;
mod audit;
mod channels;
mod csv;
mod desktop;
mod drive;
mod environments;
mod events;
mod exec;
mod experiments;
mod feeds;
mod files;
mod frontends;
mod git;
mod github;
mod history;
mod manage;
mod models;
mod past;
mod personal;
mod placement;
mod previews;
mod range;
mod recovery;
mod runs;
mod sandboxes;
mod sign_in;
mod tasks;
mod terminals;
mod threads;
mod uploads;
mod users;
mod verification;
mod workspaces;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use choir_api::ErrorCode;
use utoipa::OpenApi;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use crate::access::{Api, SESSION_SCHEME, TOKEN_SCHEME};
use crate::{ApiError, App};

#[derive(OpenApi)]
#[openapi(
    info(title = "Choir"),
    servers((url = "/api/v1")),
    components(schemas(choir_api::ErrorReply, choir_api::Envelope))
)]
struct Description;

pub fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let domains = [
        sign_in::routes,
        account::routes,
        channels::routes,
        recovery::routes,
        users::routes,
        tasks::routes,
        models::routes,
        workspaces::routes,
        files::routes,
        terminals::routes,
        history::routes,
        exec::routes,
        git::routes,
        github::routes,
        runs::routes,
        threads::routes,
        experiments::routes,
        manage::routes,
        past::routes,
        drive::routes,
        previews::routes,
        verification::routes,
        frontends::routes,
        uploads::routes,
        desktop::routes,
        feeds::routes,
        sandboxes::routes,
        environments::routes,
        personal::routes,
        placement::routes,
        approvals::routes,
        audit::routes,
        events::routes,
    ];
    let api = Api::new(app.clone(), OpenApiRouter::with_openapi(Description::openapi()));
    let (router, description) =
        domains.into_iter().fold(api, |api, add| add(api)).router.split_for_parts();
    let refuse = |status, code| {
        async move || {
            ApiError::new(
                status,
                code,
                "No route takes this method and path. See /api/v1/openapi.json.",
            )
        }
    };
    router
        .route(
            "/openapi.json",
            get(([(header::CONTENT_TYPE, "application/json")], document(description))),
        )
        .method_not_allowed_fallback(refuse(
            StatusCode::METHOD_NOT_ALLOWED,
            ErrorCode::MethodNotAllowed,
        ))
        .fallback(refuse(StatusCode::NOT_FOUND, ErrorCode::NotFound))
}

fn document(mut description: utoipa::openapi::OpenApi) -> bytes::Bytes {
    description.info.license = None;
    let components = description.components.get_or_insert_default();
    components
        .add_security_scheme(TOKEN_SCHEME, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let cookie = ApiKey::Cookie(ApiKeyValue::new("__Host-choir_session"));
    components.add_security_scheme(SESSION_SCHEME, SecurityScheme::ApiKey(cookie));
    // OpenAPI has no spelling for a parameter that spans slashes.
    description
        .to_json()
        .expect("the description is plain data")
        .replace("{*path}", "{path}")
        .into()
}
