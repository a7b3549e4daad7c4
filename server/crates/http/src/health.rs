//! What a supervisor and a balancer ask: readiness, and metrics. Liveness is just an answer.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, MatchedPath, Request};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use choir_api::Scope;
use choir_base::Build;
use choir_workspaces::WorkspaceError;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use super::extract::Query;
use super::{ApiError, ApiResult, App, AppState, access, site};

const DATABASE_WITHIN: Duration = Duration::from_secs(2);
const LEAST_FREE_BYTES: u64 = 16 << 20;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// No label holds anything that a client chose, so there is a bound on how many there are.
pub struct Traffic {
    requests: Family<[Label; 2], Counter>,
    seconds: Family<[Label; 1], Histogram>,
}

type Label = (&'static str, String);

impl Default for Traffic {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
        }
    }
}

pub async fn count(app: AppState, request: Request, next: Next) -> Response {
    let route = match request.extensions().get::<MatchedPath>() {
        _ if app.previews.answers_for(&site::host_of(request.headers())) => "preview",
        Some(matched) => matched.as_str(),
        None => "other",
    };
    let (route, began) = (("route", route.to_owned()), Instant::now());
    let response = next.run(request).await;
    let by_route = [route.clone()];
    app.traffic.seconds.get_or_create(&by_route).observe(began.elapsed().as_secs_f64());
    app.traffic
        .requests
        .get_or_create(&[route, ("status", format!("{}xx", response.status().as_u16() / 100))])
        .inc();
    response
}

/// Anyone may ask, so it names no cause beyond the part that fails.
pub async fn ready(app: AppState) -> (StatusCode, &'static str) {
    let has_database = tokio::time::timeout(DATABASE_WITHIN, app.store.has_users())
        .await
        .is_ok_and(|read| read.is_ok());
    let problem = if !has_database {
        "The database does not answer.\n"
    } else if app.cluster.as_ref().is_some_and(|cluster| cluster.me().is_none_or(|me| !me.up)) {
        "The other nodes count this one as down.\n"
    } else if app.workspaces.free_bytes() < LEAST_FREE_BYTES {
        "The data folder's disk is full.\n"
    } else {
        return (StatusCode::OK, "ready\n");
    };
    (StatusCode::SERVICE_UNAVAILABLE, problem)
}

pub async fn metrics(
    app: AppState,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    query: Query,
    request: Request,
) -> ApiResult<Response> {
    let headers = request.headers().clone();
    // A proxy on this machine also comes from loopback, but with the public name or a forwarded address.
    let is_local = peer.ip().to_canonical().is_loopback()
        && site::is_loopback(&site::host_of(&headers))
        && !["x-forwarded-for", "forwarded"].iter().any(|name| headers.contains_key(*name));
    if !is_local {
        let grant =
            access::authenticate(&app, &headers).await?.ok_or_else(access::unauthenticated)?;
        (grant.user.admin && grant.scope != Scope::Mcp)
            .then_some(())
            .ok_or(choir_auth::AuthError::NotAdmin)?;
    }
    if let Some(name) = query.text("node") {
        let node = app
            .cluster
            .iter()
            .flat_map(|cluster| cluster.nodes())
            .find(|node| node.name == name)
            .ok_or(WorkspaceError::NotFound("node"))?;
        if Some(&node.id) != app.workspaces.node() {
            return crate::forwarding::send(&app, &node.host(), request).await;
        }
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry(&app))
        .map_err(ApiError::internal)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

fn registry(app: &App) -> Registry {
    let mut registry = Registry::with_prefix("choir");
    registry.register(
        "build",
        "Which Choir this is",
        Info::new([("version", Build::current().version)]),
    );
    registry.register(
        "http_requests",
        "Requests that have been answered",
        app.traffic.requests.clone(),
    );
    registry.register(
        "http_response_seconds",
        "Until an answer begins",
        app.traffic.seconds.clone(),
    );
    let mut gauge =
        |name, help, value: u64| registry.register(name, help, ConstGauge::new(value as i64));
    gauge(
        "sandboxes",
        "Workspaces whose sandboxes run on this node",
        app.workspaces.running_count() as u64,
    );
    gauge(
        "runs",
        "Runs that are queued or at work on this node",
        app.runs.unfinished_count() as u64,
    );
    gauge(
        "event_subscribers",
        "Streams of events that are open on this node",
        app.events.subscriber_count() as u64,
    );
    gauge("data_free_bytes", "Free space in the data folder", app.workspaces.free_bytes());
    gauge(
        "memory_bytes",
        "This process's resident memory",
        choir_config::memory_in("/proc/self/status", "VmRSS:"),
    );
    if let Some(cluster) = &app.cluster {
        gauge(
            "nodes_down",
            "Servers and workers that are not answering",
            cluster.nodes().iter().filter(|node| !node.up).count() as u64,
        );
    }
    registry
}
