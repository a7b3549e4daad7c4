//! The proxy: tunnels, and plain HTTP requests.

use std::io;
use std::sync::Arc;

use choir_api::{Contact, ContactOutcome};
use choir_base::splice;
use choir_models::is_public;
use futures::future::{BoxFuture, select};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::dial::Route;
use crate::interception::Interception;
use crate::{EgressPermit, EgressPolicy, Gate, Refusal, Response, Target, whole};

const ONE_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

impl Gate {
    pub(crate) async fn tunnel(
        &self,
        policy: &Arc<impl EgressPolicy>,
        id: u32,
        request: Request<Incoming>,
        tasks: &TaskTracker,
    ) -> Result<Response, Refusal> {
        let target = target_of(&request, 443)?;
        let (route, revoked) = self.pass(&**policy, &target, "https").await?;
        if !policy.secrets_for(&target).await?.is_empty() {
            let acceptor = self
                .authority
                .acceptor(&target)
                .map_err(|error| Refusal::unreachable(&target, error))?;
            let interception = self.interception(policy, id, target, &route, revoked, tasks)?;
            tasks.spawn(interception.revoked.clone().run_until_cancelled_owned(async move {
                if let Ok(inside) = hyper::upgrade::on(request).await {
                    interception.serve(TokioIo::new(inside), acceptor).await;
                }
            }));
            return Ok(whole(StatusCode::OK, "text/plain", ""));
        }
        let outside =
            route.tunnel(&target).await.map_err(|error| Refusal::unreachable(&target, error))?;
        let carry = async move {
            if let Ok(inside) = hyper::upgrade::on(request).await {
                splice(TokioIo::new(inside), outside).await;
            }
        };
        tasks.spawn(async move { drop(select(Box::pin(carry), revoked).await) });
        Ok(whole(StatusCode::OK, "text/plain", ""))
    }

    pub(crate) async fn forward(
        &self,
        policy: &Arc<impl EgressPolicy>,
        id: u32,
        mut request: Request<Incoming>,
        tasks: &TaskTracker,
    ) -> Result<Response, Refusal> {
        if request.uri().scheme_str() != Some("http") {
            return Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "The gate passes on only http:// requests. Use CONNECT for others.",
            ));
        }
        let target = target_of(&request, 80)?;
        let (route, revoked) = self.pass(&**policy, &target, "http").await?;
        if !policy.secrets_for(&target).await?.is_empty() {
            let interception = self.interception(policy, id, target, &route, revoked, tasks)?;
            return interception.relay(request, "http").await;
        }
        let failed = |error: &dyn std::fmt::Display| Refusal::unreachable(&target, error);

        // The name that was checked is the one that the server and the proxy are told.
        let authority = if target.port == 80 {
            target.host.clone()
        } else {
            format!("{}:{}", target.host, target.port)
        };
        let mut uri = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
        drop_one_hop(request.headers_mut());
        request
            .headers_mut()
            .insert(header::HOST, authority.parse().map_err(|error| failed(&error))?);
        if let Route::Upstream(proxy) = &route {
            uri = format!("http://{authority}{uri}");
            request.headers_mut().extend(
                proxy.basic_auth().map(|login| (header::PROXY_AUTHORIZATION, login.clone())),
            );
        }
        *request.uri_mut() = uri.parse().map_err(|error| failed(&error))?;

        let outside = TokioIo::new(route.connect().await.map_err(|error| failed(&error))?);
        let handshake = hyper::client::conn::http1::Builder::new()
            .preserve_header_case(true)
            .handshake(outside)
            .await;
        let (mut sender, connection) = handshake.map_err(|error| failed(&error))?;
        tasks.spawn(async move { drop(select(connection, revoked).await) });
        let mut response = sender.send_request(request).await.map_err(|error| failed(&error))?;
        drop_one_hop(response.headers_mut());
        Ok(response.map(|body| body.map_err(io::Error::other).boxed_unsync()))
    }

    fn interception<K>(
        &self,
        policy: &Arc<K>,
        connection: u32,
        target: Target,
        route: &Route,
        revoked: BoxFuture<'static, ()>,
        tasks: &TaskTracker,
    ) -> Result<Interception<K>, Refusal> {
        let client = self
            .client(&target, route, "https:")
            .map_err(|error| Refusal::unreachable(&target, error))?;
        // A private address gets this far only by an admin's word, or as a preset's mirror.
        let trusts_plain = self.private_hosts.iter().any(|pattern| pattern.covers(&target))
            || (target.address().is_some_and(|address| !is_public(address))
                && self.preset_of(&target).is_none());
        let (ended, waiting) = (CancellationToken::new(), tasks.clone());
        let cut = ended.clone().drop_guard();
        tokio::spawn(async move {
            select(revoked, Box::pin(waiting.wait())).await;
            drop(cut);
        });
        let (policy, tasks) = (policy.clone(), tasks.clone());
        Ok(Interception { policy, connection, target, client, trusts_plain, tasks, revoked: ended })
    }

    /// A name is looked up only once it is allowed, because a lookup can itself carry data out.
    pub(crate) async fn pass(
        &self,
        policy: &impl EgressPolicy,
        target: &Target,
        scheme: &str,
    ) -> Result<(Route, BoxFuture<'static, ()>), Refusal> {
        let EgressPermit { may_be_private, revoked } = policy.admit(target).await?;
        let route = self.route(target, scheme, may_be_private).await;
        policy
            .record(Contact {
                host: target.to_string(),
                outcome: outcome_of(&route, ContactOutcome::Allowed),
            })
            .await?;
        Ok((route?, revoked))
    }
}

pub fn outcome_of(route: &Result<Route, Refusal>, intended: ContactOutcome) -> ContactOutcome {
    match route {
        Err(refusal) if refusal.status == StatusCode::FORBIDDEN => ContactOutcome::Denied,
        _ => intended,
    }
}

fn target_of(request: &Request<Incoming>, usual_port: u16) -> Result<Target, Refusal> {
    let target = request
        .uri()
        .host()
        .and_then(|host| Target::new(host, request.uri().port_u16().unwrap_or(usual_port)));
    target.ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "The request names no valid host. Check the URL.")
    })
}

pub fn drop_one_hop(headers: &mut HeaderMap) {
    ONE_HOP.into_iter().for_each(|name| drop(headers.remove(name)));
}
