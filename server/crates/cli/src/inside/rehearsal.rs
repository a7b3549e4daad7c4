//! Choir's side of a customised desktop, for the browser verifier. No sandbox can reach the real
//! API, so the desktop boots with the real kit and an account that holds one empty workspace.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::routing::get;
use axum::{Json, Router};
use choir_api::http::API;
use choir_api::{ErrorCode, Isolation, ModelSettings, Page, SavedLayout, Session, User};
use choir_http::{ApiError, assets};
use futures::{StreamExt, stream};

const LISTS: [&str; 5] = [
    "/pins",
    "/workspaces/{id}/ports",
    "/workspaces/{id}/runs",
    "/workspaces/{id}/terminals",
    "/workspaces/{id}/threads",
];

pub async fn start() -> Result<SocketAddr> {
    let session = Session {
        user: User { id: choir_base::new_id(), name: "Verifier".into(), admin: false },
        cursor: 0,
        workspaces: vec![choir_workspaces::blank("Verification")?.info],
        model: ModelSettings { current: None, models: Vec::new() },
        isolation: Isolation {
            engine: None,
            tiers: Vec::new(),
            tier: String::new(),
            confined: true,
            limits: Vec::new(),
            problem: None,
        },
        appearance: Default::default(),
        custom: None,
        origin: String::new(),
    };
    let quiet = async || {
        Sse::new(
            stream::iter([Ok::<_, Infallible>(Event::default().comment(""))])
                .chain(stream::pending()),
        )
    };
    let refuse = async || {
        ApiError::new(
            StatusCode::FORBIDDEN,
            ErrorCode::Verifying,
            "The verifier’s desktop has no account behind it.",
        )
    };
    let api = LISTS
        .into_iter()
        .fold(Router::new(), |api, list| api.route(list, get(Json(Page::<()>::whole(Vec::new())))))
        .route("/session", get(Json(session)))
        .route("/events", get(quiet))
        .route(
            "/workspaces/{id}/layout",
            get(Json(SavedLayout { layout: Default::default() })).put(StatusCode::NO_CONTENT),
        )
        .method_not_allowed_fallback(refuse)
        .fallback(refuse);
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    tokio::spawn(
        axum::serve(listener, Router::new().nest(API, api).fallback(assets::kit)).into_future(),
    );
    Ok(address)
}
