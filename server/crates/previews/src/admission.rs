//! Who may see a preview. A one-time ticket becomes a sealed cookie, which holds for one host and
//! for as long as the session or token that asked for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use choir_api::{CredentialId, FrontendRole, WorkspaceId};
use choir_auth::{Grant, SESSION_LIFETIME};
use choir_base::{Lease, Leases};
use choir_frontends::Frontend;
use choir_workspaces::Workspace;
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::headers::{self, PASS_COOKIE, PLAIN_PASS_COOKIE};
use crate::{Failure, PreviewError, Previews};

pub const ENTRANCE: &str = "/.choir/enter";
const TICKET_LIFETIME: Duration = Duration::from_secs(300);
const TICKETS_A_CREDENTIAL: usize = 100;
const PATH_BYTES: usize = 2000;
const FORGET_VISITOR_AFTER: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
pub struct Pass {
    pub credential: CredentialId,
    pub workspace: WorkspaceId,
    target: Target,
    /// What a customised desktop may use the API with.
    pub desktop: Option<CredentialId>,
    /// In a frame of another site, where a browser keeps only partitioned cookies.
    pub is_third_party: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Target {
    Port(u16),
    Frontend(String, FrontendRole),
}

pub enum Destination {
    Port(u16),
    Frontend(Arc<Frontend>, FrontendRole),
}

impl Pass {
    pub fn new(grant: &Grant, workspace: &WorkspaceId, target: Target) -> Self {
        Self {
            credential: grant.credential.clone(),
            workspace: workspace.clone(),
            target,
            desktop: None,
            is_third_party: false,
        }
    }
}

struct Ticket {
    secret: String,
    host: String,
    pass: Pass,
    path: String,
    issued: Instant,
}

pub struct Visitor {
    /// Those that are open. While there is one, its sign-in is watched.
    pub requests: Leases,
    pub pass: Pass,
    pub workspace: Arc<Workspace>,
    pub destination: Destination,
    pub origin: String,
    /// The built-in desktop, and the customised one if that opened it.
    pub framers: Vec<String>,
    pub framing: HeaderValue,
    pub signed_out: CancellationToken,
    host: String,
}

#[derive(Default)]
pub struct Admissions {
    tickets: Mutex<Vec<Ticket>>,
    /// By cookie, so that a request costs no query.
    visitors: Mutex<HashMap<String, Arc<Visitor>>>,
}

impl Visitor {
    /// Whether its app runs among the workspace's own programs, as a release and a desktop must not.
    pub fn has_neighbours(&self) -> bool {
        self.pass.desktop.is_none()
            && !matches!(self.destination, Destination::Frontend(_, FrontendRole::Live))
    }
}

impl Admissions {
    fn forget(&self, cookie: &str, visitor: &Arc<Visitor>) {
        let mut visitors = self.visitors.lock();
        if visitors.get(cookie).is_some_and(|listed| Arc::ptr_eq(listed, visitor)) {
            visitors.remove(cookie);
        }
    }
}

fn purpose(host: &str) -> String {
    format!("preview {host}")
}

fn ticket_purpose(host: &str) -> String {
    format!("ticket for {host}")
}

impl Previews {
    /// Which workspace a request is for, so that it can be passed to the node that holds it.
    pub fn workspace_of(
        &self,
        host: &str,
        request: &axum::extract::Request,
    ) -> Option<WorkspaceId> {
        if request.uri().path() == ENTRANCE {
            let named =
                self.services.vault.unseal(request.uri().query()?, &ticket_purpose(host))?;
            return Some(WorkspaceId(named.expose_secret().into()));
        }
        Some(self.unseal(host, headers::pass_in(request.headers())?)?.workspace)
    }
    /// Returns the link.
    pub(crate) fn issue(
        &self,
        host: String,
        pass: Pass,
        path: Option<String>,
    ) -> Result<String, PreviewError> {
        let path = path.unwrap_or("/".into());
        if !path.starts_with('/') || path.len() > PATH_BYTES {
            return Err(PreviewError::BadPath);
        }
        let origin = self.services.hosts.origin(&host);
        let page = url::Url::parse(&format!("{origin}{path}")).or(Err(PreviewError::BadPath))?;
        // Two slashes would name another host.
        let path = format!("/{}", page[url::Position::BeforePath..].trim_start_matches('/'));
        // The seal's nonce makes each one new.
        let secret =
            self.services.vault.seal(&pass.workspace.as_str().into(), &ticket_purpose(&host));
        let url = format!("{origin}{ENTRANCE}?{secret}");

        let mut tickets = self.admissions.tickets.lock();
        let is_own = |ticket: &Ticket| ticket.pass.credential == pass.credential;
        let mut excess = (tickets.iter().filter(|ticket| is_own(ticket)).count() + 1)
            .saturating_sub(TICKETS_A_CREDENTIAL);
        tickets.retain(|ticket| {
            let gives_way = excess > 0 && is_own(ticket);
            excess -= usize::from(gives_way);
            !gives_way && ticket.issued.elapsed() < TICKET_LIFETIME
        });

        tickets.push(Ticket { secret, host, pass, path, issued: Instant::now() });
        Ok(url)
    }

    pub(crate) async fn enter(&self, host: &str, request: Parts) -> Result<Response, Failure> {
        let is_given = |ticket: &mut Ticket| {
            Some(ticket.secret.as_str()) == request.uri.query() && ticket.host == host
        };
        let ticket = self.admissions.tickets.lock().extract_if(.., is_given).next();
        let Ticket { mut pass, path, .. } = ticket
            .filter(|ticket| ticket.issued.elapsed() < TICKET_LIFETIME)
            .ok_or_else(Failure::used_link)?;
        pass.is_third_party = headers::is_framed(&request.headers)
            && headers::text(&request.headers, "sec-fetch-site") == Some("cross-site");

        let mut added: Vec<(HeaderName, String)> =
            vec![(header::LOCATION, path), (header::CACHE_CONTROL, "no-store".into())];
        let earlier =
            headers::pass_in(&request.headers).and_then(|cookie| self.unseal(host, cookie));
        if self.services.hosts.take_turns()
            && earlier.is_none_or(|earlier| {
                (&earlier.workspace, &earlier.target) != (&pass.workspace, &pass.target)
            })
        {
            // Not "cookies", which would clear the whole domain's, the desktop's among them.
            added.push((
                HeaderName::from_static("clear-site-data"),
                "\"cache\", \"storage\"".into(),
            ));
            added.extend(
                headers::expiries(&request.headers).map(|expiry| (header::SET_COOKIE, expiry)),
            );
        }
        let sealed = self
            .services
            .vault
            .seal(&serde_json::to_string(&pass).map_err(Failure::sandbox)?.into(), &purpose(host));
        let seconds = SESSION_LIFETIME.as_secs();
        if !self.services.hosts.are_secure() && !pass.is_third_party {
            let plain = format!(
                "{PLAIN_PASS_COOKIE}={sealed}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax"
            );
            added.push((header::SET_COOKIE, plain));
        }
        added.push((
            header::SET_COOKIE,
            format!(
                "{PASS_COOKIE}={sealed}; Path=/; Max-Age={seconds}; HttpOnly; {}",
                headers::PARTITIONED
            ),
        ));
        Ok((StatusCode::SEE_OTHER, AppendHeaders(added)).into_response())
    }

    pub(crate) fn unseal(&self, host: &str, cookie: &str) -> Option<Pass> {
        serde_json::from_str(self.services.vault.unseal(cookie, &purpose(host))?.expose_secret())
            .ok()
    }

    pub(crate) async fn admit(
        &self,
        host: &str,
        request: &HeaderMap,
    ) -> Result<(Arc<Visitor>, Lease), Failure> {
        let cookie = headers::pass_in(request).ok_or_else(Failure::cookieless)?;
        let leased = |visitor: &Arc<Visitor>| (visitor.clone(), visitor.requests.take());
        let known = self
            .admissions
            .visitors
            .lock()
            .get(cookie)
            .filter(|known| known.host == host)
            .map(leased);
        match known {
            Some(known) if !known.0.workspace.is_closed() => return Ok(known),
            Some((outdated, _)) => self.admissions.forget(cookie, &outdated),
            None => {}
        }
        let (services, pass) =
            (&self.services, self.unseal(host, cookie).ok_or_else(Failure::signed_out)?);
        let grant = services
            .store
            .grant_of(&pass.credential)
            .await
            .map_err(Failure::sandbox)?
            .ok_or_else(Failure::signed_out)?;
        let workspace = services
            .workspaces
            .get(&grant.user.id, &pass.workspace)
            .await
            .map_err(Failure::sandbox)?;
        let destination = match &pass.target {
            Target::Port(port) => Destination::Port(*port),
            Target::Frontend(name, role) => Destination::Frontend(
                services.frontends.get(workspace.clone(), name).await.map_err(Failure::sandbox)?,
                *role,
            ),
        };
        let framers: Vec<String> = [services.hosts.desktop()]
            .into_iter()
            .chain(grant.reach.as_ref().map(|reach| reach.origin.clone()))
            .collect();
        let visitor = Arc::new(Visitor {
            requests: Leases::default(),
            destination,
            framing: headers::framing(&framers),
            framers,
            pass,
            workspace,
            origin: services.hosts.origin(host),
            signed_out: CancellationToken::new(),
            host: host.into(),
        });
        let first =
            leased(self.admissions.visitors.lock().entry(cookie.into()).or_insert(visitor.clone()));
        if !Arc::ptr_eq(&first.0, &visitor) {
            return Ok(first);
        }

        let (accounts, admissions, cookie, watched) = (
            services.accounts.clone(),
            self.admissions.clone(),
            cookie.to_owned(),
            visitor.clone(),
        );
        tokio::spawn(async move {
            while tokio::time::timeout(FORGET_VISITOR_AFTER, accounts.lapsed(&grant)).await.is_err()
            {
                let mut visitors = admissions.visitors.lock();
                let is_listed =
                    visitors.get(&cookie).is_some_and(|listed| Arc::ptr_eq(listed, &watched));
                if !watched.requests.is_held() {
                    return drop(is_listed.then(|| visitors.remove(&cookie)));
                }
            }
            admissions.forget(&cookie, &watched);
            watched.signed_out.cancel();
        });
        Ok(first)
    }
}
