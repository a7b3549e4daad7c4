//! The only way out of a sandbox, which has no route and no resolver.
//!
//! It is an HTTP proxy that checks the name, resolves it once, and tunnels TLS without opening
//! it, but for a host that has a secret. It also has plain endpoints for the workspace's repository
//! and the user's model, which add the credential that the sandbox never sees.

mod allowlist;
mod authority;
mod dial;
mod fetching;
mod git;
mod go;
mod host_setup;
mod interception;
mod lookups;
mod model;
mod proxy;
mod secrets;
mod shared;
mod target;
mod variables;

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use choir_api::Contact;
use choir_base::FlushBeforeError;
use choir_models::{ModelClient, PricedCall, Usage};
use futures::future::BoxFuture;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode, header};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::TaskTracker;

pub use allowlist::HostVerdict;
pub use git::{Login, Repository};
pub use model::HELD_BYTES;
pub use secrets::Secret;
pub use target::{BadHost, HOST_ALIAS, Pattern, Target};

use crate::authority::Authority;
use crate::host_setup::HostSetup;

const HEAD_WITHIN: Duration = Duration::from_secs(30);

type Body = UnsyncBoxBody<Bytes, io::Error>;
type Response = hyper::Response<Body>;

pub struct Gate {
    /// Hosts that an admin lets resolve to private addresses.
    private_hosts: Vec<Pattern>,
    setup: HostSetup,
    upstream: Matcher,
    authority: Authority,
    lookups: lookups::Lookups,
}

/// Leave to reach one host.
pub struct EgressPermit {
    pub may_be_private: bool,
    /// Held for as long as the connection, which is cut if this ever finishes.
    pub revoked: BoxFuture<'static, ()>,
}

/// Why a request goes no further, with the next step.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    pub message: String,
}

/// One sandbox's rules, questions and records.
pub trait EgressPolicy: Send + Sync + 'static {
    /// A part of a spending cap, held for one model call.
    type Reservation: Send;

    fn admit(&self, target: &Target) -> impl Future<Output = Result<EgressPermit, Refusal>> + Send;

    /// Nothing goes through unless it has been recorded.
    fn record(&self, contact: Contact) -> impl Future<Output = Result<(), Refusal>> + Send;

    /// Many programs show only a proxy's status, so the reason gets another way to the person.
    fn explain(&self, refusal: &Refusal) -> impl Future<Output = ()> + Send;

    fn repository(&self) -> Option<&Repository>;

    /// The owner's own token for the site that it is on.
    fn account_token(
        &self,
        repository: &Repository,
    ) -> impl Future<Output = Option<secrecy::SecretString>> + Send;

    /// `connection` is what [`Gate::serve`] was given.
    fn admit_push(
        &self,
        connection: u32,
        to: &str,
    ) -> impl Future<Output = Result<(), Refusal>> + Send;

    fn secrets_for(
        &self,
        target: &Target,
    ) -> impl Future<Output = Result<Vec<Secret>, Refusal>> + Send;

    /// None is sent unless that has been recorded.
    fn record_secret(
        &self,
        name: &str,
        target: &Target,
    ) -> impl Future<Output = Result<(), Refusal>> + Send;

    /// What the sandbox has in place of the model key. It is worth nothing anywhere else.
    fn placeholder_key(&self) -> &str;

    /// Starts with [`HELD_BYTES`] permits.
    fn room(&self) -> &tokio::sync::Semaphore;

    /// `name` is the one that the call asks for.
    fn model(
        &self,
        name: Option<&str>,
    ) -> impl Future<Output = Result<ModelClient, Refusal>> + Send;

    /// It may wait for other calls to end, and may shorten the reply.
    fn reserve(
        &self,
        call: &mut PricedCall,
    ) -> impl Future<Output = Result<Self::Reservation, Refusal>> + Send;

    /// With no usage, the call was refused and cost nothing.
    fn settle(
        &self,
        held: Self::Reservation,
        call: &PricedCall,
        usage: Option<Usage>,
    ) -> impl Future<Output = ()> + Send;
}

impl Gate {
    /// Reads the host's proxy, mirror and CA settings, and fills the folder that sandboxes share.
    pub fn new(private_hosts: Vec<Pattern>, shared: &Path, authority: &Path) -> io::Result<Self> {
        let (setup, authority) = (HostSetup::discover(), Authority::open(authority)?);
        shared::write(shared, &setup, &authority)?;
        Ok(Self {
            private_hosts,
            setup,
            upstream: Matcher::from_env(),
            authority,
            lookups: Default::default(),
        })
    }

    /// Lasts until the connection, and any tunnel that it became, has ended.
    pub async fn serve<K: EgressPolicy>(
        &self,
        policy: &Arc<K>,
        id: u32,
        connection: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) {
        let tasks = TaskTracker::new();
        let answer = |request: Request<Incoming>| async {
            let answered = match (request.method(), request.uri().host(), request.uri().path()) {
                (&Method::CONNECT, ..) => self.tunnel(policy, id, request, &tasks).await,
                (_, Some(_), _) => self.forward(policy, id, request, &tasks).await,
                (.., path) if path.starts_with(git::ROUTE) => {
                    self.git(&**policy, id, request).await
                }
                (&Method::GET, _, path) if path.starts_with(go::ROUTE) => {
                    self.go_module(&**policy, request).await
                }
                (.., path) if path.starts_with(model::ROUTE) => {
                    Ok(model::relay(policy, request, &tasks).await)
                }
                _ => Err(Refusal::new(
                    StatusCode::NOT_FOUND,
                    "This is Choir's gate. Use it as an HTTP proxy.",
                )),
            };
            let response = match answered {
                Ok(response) => response,
                Err(refusal) => {
                    policy.explain(&refusal).await;
                    refusal.into_response()
                }
            };
            Ok::<_, Infallible>(response.map(FlushBeforeError::new))
        };
        let mut server = hyper::server::conn::http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN).preserve_header_case(true);
        let _ = server
            .serve_connection(TokioIo::new(connection), hyper::service::service_fn(answer))
            .with_upgrades()
            .await;
        tasks.close();
        tasks.wait().await;
    }
}

impl Refusal {
    fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    fn unreachable(target: &Target, cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            format!(
                "The gate could not reach {target}: {cause}. Check the name, and the server's own network."
            ),
        )
    }

    fn into_response(self) -> Response {
        let mut response =
            whole(self.status, "text/plain; charset=utf-8", format!("{}\n", self.message));
        // Python, among others, shows this phrase and not the body.
        if let Ok(phrase) = hyper::ext::ReasonPhrase::try_from(self.message) {
            response.extensions_mut().insert(phrase);
        }
        response
    }
}

fn whole(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response =
        Response::new(Full::new(body.into()).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(kind));
    response
}

/// Only these headers, so that nothing else of a sandbox's or a server's travels with a credential.
fn only(headers: &header::HeaderMap, starts: &[&str]) -> header::HeaderMap {
    let kept = headers
        .iter()
        .filter(|(name, _)| starts.iter().any(|start| name.as_str().starts_with(start)));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn root_cause(error: &reqwest::Error) -> String {
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
