//! A port in a sandbox or a frontend, on a host name of its own and behind the sign-in.

mod admission;
mod desktop;
mod dialling;
mod failure;
mod headers;
mod hosts;
mod links;
mod neighbours;
mod scripts;
mod upstream;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::response::Response;
use choir_api::{FrontendRole, PreviewVisit, WorkspaceId, limits};
use choir_auth::Accounts;
use choir_base::{Vault, random_bytes};
use choir_store::Store;
use choir_workspaces::Workspaces;
use parking_lot::Mutex;

use crate::admission::{Admissions, Destination, ENTRANCE, Visitor};
pub use crate::desktop::DesktopCall;
use crate::dialling::Pools;
pub use crate::failure::Failure;
pub use crate::hosts::{Hosts, Naming};

#[derive(Debug, thiserror::Error)]
pub enum PreviewError {
    #[error(
        "Previews need host names of their own. Set `preview_domain` or `preview_hosts` on the server."
    )]
    NoHosts,
    #[error("A port is a number from 1 to 65535.")]
    BadPort,
    #[error("A preview's path starts with `/`, and is at most 2,000 bytes.")]
    BadPath,
    #[error(
        "A customised desktop needs a fresh host name for each release. Set `preview_domain` on the server."
    )]
    NoDesktopHosts,
    #[error(transparent)]
    Frontend(#[from] choir_frontends::FrontendError),
}

const VISITED_WORKSPACES: usize = 10_000;

/// A request that got no answer from its app.
pub struct Unserved {
    pub failure: Failure,
    /// Its id in the log.
    pub request: String,
    /// The policy on who may frame the page that says so.
    pub framing: axum::http::HeaderValue,
}

pub struct Services {
    pub store: Store,
    pub accounts: Accounts,
    pub workspaces: Arc<Workspaces>,
    pub frontends: Arc<choir_frontends::Frontends>,
    pub vault: Arc<Vault>,
    pub hosts: Hosts,
    /// How long an app has to begin a page.
    pub page_within: Duration,
}

pub struct Previews {
    services: Services,
    admissions: Arc<Admissions>,
    pools: Pools,
    visits: Mutex<HashMap<WorkspaceId, Vec<PreviewVisit>>>,
    next_request: AtomicU64,
}

impl Previews {
    pub fn new(services: Services) -> Self {
        Self {
            services,
            admissions: Arc::default(),
            pools: Pools::default(),
            visits: Mutex::default(),
            next_request: u64::from_ne_bytes(random_bytes()).into(),
        }
    }

    /// `host` is in lower case, with no port.
    pub fn answers_for(&self, host: &str) -> bool {
        self.services.hosts.includes(host)
    }

    /// Newest first.
    pub fn visits(&self, workspace: &WorkspaceId) -> Vec<PreviewVisit> {
        self.visits.lock().get(workspace).cloned().unwrap_or_default()
    }

    /// For a request that could not be passed to its workspace's node.
    pub fn unreached(&self, cause: String) -> Unserved {
        let request = format!("{:016x}", self.next_request.fetch_add(1, Ordering::Relaxed));
        Unserved {
            failure: Failure::sandbox(cause),
            request,
            framing: headers::framing(&[self.services.hosts.desktop()]),
        }
    }

    pub async fn serve(&self, host: &str, request: Request) -> Result<Response, Unserved> {
        let (id, began, method, uri) = (
            self.next_request.fetch_add(1, Ordering::Relaxed),
            Instant::now(),
            request.method().clone(),
            request.uri().clone(),
        );
        let (mut port, mut admitted) = (None, None);
        let outcome = async {
            if uri.path() == ENTRANCE {
                return self.enter(host, request.into_parts().0).await;
            }
            let hosts = &self.services.hosts;
            let is_options = request.method() == "OPTIONS";
            let caller = is_options
                .then(|| neighbours::Caller::of(request.headers(), &hosts.origin(host), hosts));
            if let Some(answer) = caller.flatten().and_then(|caller| caller.preflight(&request)) {
                return Ok(answer);
            }
            let (visitor, _open) = self.admit(host, request.headers()).await?;
            let visitor = admitted.insert(visitor);
            if uri.path() == choir_api::PREVIEW_CHECK_PATH {
                return Ok(Response::default());
            }
            let is_framed_page = headers::is_framed(request.headers()) && method == "GET";
            let outcome = self.forward(visitor, request, &mut port).await;
            if is_framed_page && let Destination::Port(port) = visitor.destination {
                self.note_visit(visitor, port, uri.to_string(), &outcome);
            }
            outcome
        }
        .await;
        let status =
            outcome.as_ref().map_or_else(|failure| failure.status, Response::status).as_u16();
        let (id, took) = (format!("{id:016x}"), began.elapsed());
        // A bare port follows the working files.
        let role = match admitted.as_ref().map(|visitor| &visitor.destination) {
            Some(Destination::Frontend(_, role)) => *role,
            _ => FrontendRole::Dev,
        };
        tracing::info!(request = %id, role = %role.name(), port, status, ?took, %method, path = uri.path(), "preview");
        let framing = || {
            admitted.map_or_else(
                || headers::framing(&[self.services.hosts.desktop()]),
                |visitor| visitor.framing.clone(),
            )
        };
        outcome.map_err(|failure| Unserved { failure, request: id, framing: framing() })
    }

    fn note_visit(
        &self,
        visitor: &Visitor,
        port: u16,
        path: String,
        outcome: &Result<Response, Failure>,
    ) {
        if outcome.as_ref().is_ok_and(|reply| headers::is_download(reply.headers())) {
            return;
        }
        let mut all = self.visits.lock();
        // Each page that loads brings its entry back.
        if all.len() >= VISITED_WORKSPACES && !all.contains_key(&visitor.pass.workspace) {
            all.clear();
        }
        let visits = all.entry(visitor.pass.workspace.clone()).or_default();
        visits.retain(|visit| visit.port != port);
        visits.insert(
            0,
            PreviewVisit {
                port,
                path,
                status: outcome.as_ref().ok().map(|reply| reply.status().as_u16()),
            },
        );
        visits.truncate(limits::OFFERED_PORTS);
    }
}
