//! The server: what every request passes through, the routes, and the wiring of all the parts.

// As deep as the futures of its handlers.
#![recursion_limit = "256"]

mod access;
pub mod assets;
mod cookie;
mod dav;
mod error;
mod extract;
mod forwarding;
mod handlers;
mod health;
mod hooks;
mod installable;
mod listening;
pub mod machines;
mod mcp;
mod pages;
mod previews;
mod reach;
mod routes;
mod routing;
pub mod serve;
mod site;
mod spans;
mod under_way;
mod unknown_keys;
mod visitor;
pub mod wiring;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::header::{self, HeaderValue};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use choir_api::http::API;
use choir_auth::{Accounts, Passkeys};
use choir_base::Build;
use choir_events::Events;
use choir_models::Models;
use choir_runs::Runs;
use choir_store::Store;
use choir_workspaces::Workspaces;
use tracing::Instrument;

pub use self::error::{ApiError, ApiResult};
pub use self::listening::listen;
pub use self::site::{Site, join_link};

const BODY_SILENCE: std::time::Duration = std::time::Duration::from_secs(60);

pub struct App {
    pub site: Site,
    pub assets_folder: Option<std::path::PathBuf>,
    pub store: Store,
    pub cluster: Option<Arc<choir_cluster::Cluster>>,
    pub tiers: Arc<choir_sandbox::Tiers>,
    pub events: Events,
    pub accounts: Accounts,
    pub passkeys: Passkeys,
    pub recoveries: Arc<choir_auth::Recoveries>,
    pub trusted_proxies: Vec<ipnet::IpNet>,
    pub tasks: Arc<choir_tasks::Tasks>,
    pub own_pulls: choir_tasks::OwnPulls,
    pub chat: Arc<choir_tasks::Chat>,
    pub workspaces: Arc<Workspaces>,
    pub models: Arc<Models>,
    pub personal: Arc<choir_environments::Personal>,
    pub experiments: Arc<choir_proof::Experiments>,
    pub runs: Arc<Runs>,
    pub gate: Arc<choir_gate::Gate>,
    pub frontends: Arc<choir_frontends::Frontends>,
    pub previews: choir_previews::Previews,
    pub drives: choir_drive::Drives,
    pub traffic: health::Traffic,
    pub under_way: tokio_util::task::TaskTracker,
    pub feeds: choir_feeds::Feeds,
    pub push: Arc<choir_push::Push>,
    pub approvals: Arc<choir_approvals::Approvals>,
}

impl App {
    pub async fn session(&self, grant: &choir_auth::Grant) -> ApiResult<choir_api::Session> {
        let user = grant.user.clone();
        Ok(choir_api::Session {
            // Read first: an event that the state below already shows does no harm, a missed one does.
            cursor: self.store.event_cursor(&user.id).await?,
            workspaces: self.workspaces_of(grant).await?,
            model: self.models.settings(&user.id).await?,
            appearance: self.store.appearance(&user.id).await?,
            isolation: self.workspaces.isolation().await,
            custom: if grant.reach.is_some() {
                None
            } else {
                self.frontends.desktop(&user.id).await?
            },
            origin: self.site.origin.clone(),
            user,
        })
    }

    /// Gives the user's running sandboxes, on every node, their changed model, variables or set-up.
    pub async fn provision_anew(&self, user: &choir_api::UserId) {
        self.workspaces.provision_anew(user).await;
        self.tell_others(choir_cluster::Call::ProvisionAnew(user.clone())).await;
    }

    /// Has every other node do it too.
    pub async fn tell_others(&self, call: choir_cluster::Call) {
        if let Some(cluster) = &self.cluster {
            cluster.ask_others::<()>(call).await;
        }
    }

    pub async fn workspaces_of(
        &self,
        grant: &choir_auth::Grant,
    ) -> ApiResult<Vec<choir_api::Workspace>> {
        Ok(self
            .workspaces
            .list(&grant.user.id)
            .await?
            .into_iter()
            .filter(|one| grant.reaches(&one.id))
            .collect())
    }
}

pub type AppState = axum::extract::State<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    installable::ROUTES
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route, get(installable::serve)))
        .nest(API, crate::routes::router(&app))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(health::ready))
        .route("/metrics", get(health::metrics))
        .route("/", get(pages::desktop).options(dav::advertise))
        .route("/dav/{*rest}", any(dav::serve))
        .route("/mcp", any(crate::mcp::serve))
        .route("/safe", get(pages::desktop))
        .route("/dev", get(pages::desktop))
        .route("/join", get(pages::join))
        .route("/recover", get(pages::recover))
        .route(
            hooks::TELEGRAM,
            post(hooks::telegram).layer(DefaultBodyLimit::max(hooks::BODY_BYTES)),
        )
        .route(
            hooks::WHATSAPP,
            get(hooks::subscribe_whatsapp)
                .post(hooks::whatsapp)
                .layer(DefaultBodyLimit::max(hooks::BODY_BYTES)),
        )
        .route("/offline", get(choir_pages::offline))
        .route("/assets/{build}/{name}", get(assets::serve))
        .fallback(pages::not_found)
        .layer(tower_http::timeout::RequestBodyTimeoutLayer::new(BODY_SILENCE))
        .layer(middleware::from_fn(finish_writes))
        .layer(middleware::from_fn_with_state(app.clone(), site::check_host))
        .layer(middleware::from_fn(harden))
        .layer(middleware::from_fn(spans::trace))
        .layer(middleware::from_fn_with_state(app.clone(), previews::divert))
        .layer(middleware::from_fn_with_state(app.clone(), health::count))
        .layer(middleware::from_fn_with_state(app.clone(), under_way::track))
        .with_state(app)
}

/// A write runs to its end even if its client goes away, so none is left half recorded.
async fn finish_writes(request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    tokio::spawn(next.run(request).in_current_span())
        .await
        .unwrap_or_else(|panic| ApiError::internal(panic).into_response())
}

async fn harden(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let unless_set = [
        (header::CACHE_CONTROL, "no-store"),
        // Only pages run anything. A workspace's HTML or SVG gets an origin of its own.
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'; img-src data:; media-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'self'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // An open desktop reloads when this is not its own.
        (header::HeaderName::from_static("x-choir-build"), Build::current().id),
        (header::REFERRER_POLICY, "same-origin"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    for (name, value) in unless_set {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub fn header_text(headers: &header::HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
