//! Carrying a request to its app, and the answer back.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, Version, header};
use axum::response::Response;
use choir_api::{FrontendRole, Hop};
use choir_base::splice;
use choir_daemon_rpc::{FaultKind, SandboxError};
use choir_frontends::{Frontend, InstanceLease};
use choir_workspaces::WorkspaceError;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use hyper_util::rt::TokioIo;
use tokio::time::timeout;

use crate::admission::{Destination, Visitor};
use crate::neighbours::{self, Caller};
use crate::{Failure, Previews, desktop, headers, scripts};

/// How many copies of a frontend may fail under one request that is safe to repeat.
const ATTEMPTS: usize = 3;
/// A connection breaks a moment before its server is known to have gone.
const FAILURE_KNOWN_WITHIN: Duration = Duration::from_secs(1);

impl Previews {
    /// `port` is set to the one that was tried.
    pub(crate) async fn forward(
        &self,
        visitor: &Arc<Visitor>,
        mut request: Request,
        port: &mut Option<u16>,
    ) -> Result<Response, Failure> {
        let caller = Caller::of(request.headers(), &visitor.origin, &self.services.hosts);
        if caller.is_none()
            && headers::is_from_elsewhere(request.headers(), request.method(), visitor)
        {
            return Err(Failure::from_elsewhere());
        } else if self.services.hosts.take_turns()
            && request.headers().contains_key("service-worker")
        {
            return Err(Failure::service_worker());
        } else if visitor.pass.desktop.is_some()
            && headers::text(request.headers(), "sec-fetch-dest") == Some("document")
        {
            return Err(Failure::unframed());
        }
        caller.iter().for_each(|caller| caller.inward(request.headers_mut()));
        let neighbour =
            visitor.has_neighbours().then(|| neighbours::take_port(&mut request)).flatten();
        let mut reply = match (neighbour, &visitor.destination) {
            (Some(number), _) | (None, &Destination::Port(number)) => {
                match self.send(visitor, *port.insert(number), None, request).await {
                    Err(failure) => {
                        return Err(failure.with_output(&visitor.workspace, number).await);
                    }
                    Ok(reply) => reply,
                }
            }
            (None, Destination::Frontend(frontend, role)) => {
                self.send_to_frontend(visitor, frontend, *role, request, port).await?
            }
        };
        caller.inspect(|caller| caller.outward(reply.headers_mut()));
        neighbour
            .inspect(|port| neighbours::keep_port(reply.headers_mut(), &visitor.origin, *port));
        Ok(reply)
    }

    async fn send_to_frontend(
        &self,
        visitor: &Arc<Visitor>,
        frontend: &Arc<Frontend>,
        role: FrontendRole,
        mut request: Request,
        port: &mut Option<u16>,
    ) -> Result<Response, Failure> {
        let is_repeatable = request.method().is_safe()
            && request.body().is_end_stream()
            && !request.headers().contains_key(header::UPGRADE);
        let mut attempts = 1..ATTEMPTS;
        loop {
            let lease = frontend
                .reach(role)
                .await
                .map_err(|error| Failure::not_serving(&frontend.name, role, error))?;
            let (instance, (head, body)) = (lease.instance.clone(), request.into_parts());
            let spare = attempts.next().filter(|_| is_repeatable).map(|_| head.clone());
            let number = *port.insert(instance.app.port);
            let sent = self.send(visitor, number, Some(lease), Request::from_parts(head, body));
            let mut failure = match instance.failed.run_until_cancelled(sent).await {
                Some(Ok(reply)) => return Ok(reply),
                Some(Err(failure)) => failure,
                None => Failure::cut_off(number),
            };
            // A server can stop listening while its wrapper lives on.
            let is_deaf = role == FrontendRole::Live && failure.diagnosis.hop == Hop::Port;
            let wait = if is_deaf { instance.app.noticed_within() } else { FAILURE_KNOWN_WITHIN };
            match spare {
                Some(head) if timeout(wait, instance.failed.cancelled()).await.is_ok() => {
                    request = Request::from_parts(head, Body::empty())
                }
                _ => {
                    if failure.diagnosis.hop != Hop::Sandbox {
                        failure.diagnosis.output = instance.app.output();
                    }
                    return Err(failure);
                }
            }
        }
    }

    async fn send(
        &self,
        visitor: &Arc<Visitor>,
        port: u16,
        lease: Option<InstanceLease>,
        mut request: Request,
    ) -> Result<Response, Failure> {
        let instance = lease.as_ref().map(|lease| lease.instance.clone());
        // A script's request may be a long poll, so only a page is held to a time.
        let is_page = request.method() == "GET"
            && headers::text(request.headers(), "sec-fetch-mode")
                .is_none_or(|mode| mode == "navigate");
        let (browser, local) =
            (hyper::upgrade::on(&mut request), format!("http://localhost:{port}"));
        let is_forced =
            instance.as_ref().and_then(|it| it.release.as_ref()).is_some_and(|it| it.forced);
        let script = match headers::is_navigation(request.headers()) {
            _ if is_forced && is_page && headers::is_framed(request.headers()) => {
                Some(scripts::WATCHER)
            }
            // A link with `download` has no destination.
            true if headers::text(request.headers(), "sec-fetch-dest") == Some("empty") => None,
            true if visitor.has_neighbours() => Some(scripts::PORTS),
            _ => None,
        };
        if script.is_some() {
            scripts::ask_for_plain_page(request.headers_mut());
        }
        // A call to a neighbour still comes from the page's own port.
        let own = if let Destination::Port(own) = visitor.destination { own } else { port };
        headers::inward(request.headers_mut(), visitor, &format!("http://localhost:{own}"));
        let path = request
            .uri()
            .path_and_query()
            .map(|path| path.as_str())
            .filter(|path| path.starts_with('/'))
            .unwrap_or("/");
        *request.uri_mut() = format!("{local}{path}").parse().map_err(Failure::sandbox)?;
        *request.version_mut() = Version::HTTP_11;

        let answer = self.pools.of(&visitor.workspace, instance.as_deref()).request(request);
        let within = if is_page { self.services.page_within } else { Duration::MAX };
        match timeout(within, answer).await {
            Ok(Ok(reply))
                if is_page && reply.status().is_server_error() && reply.body().is_end_stream() =>
            {
                Err(Failure::blank(port, reply.status()))
            }
            Ok(Ok(mut reply)) => {
                headers::outward(reply.headers_mut(), visitor, port);
                let reply = passed_on(reply, visitor.clone(), lease, browser);
                match script.filter(|_| is_forced || scripts::are_allowed_in(reply.headers())) {
                    Some(script) => Ok(scripts::added_to(reply, script)),
                    None => Ok(reply),
                }
            }
            Ok(Err(error)) => Err(diagnose(port, &error)),
            Err(_) => Err(Failure::silent(port, within)),
        }
    }
}

/// `lease` is held to the answer's end, so that a promotion waits for it.
fn passed_on(
    mut reply: Response<hyper::body::Incoming>,
    visitor: Arc<Visitor>,
    lease: Option<InstanceLease>,
    browser: hyper::upgrade::OnUpgrade,
) -> Response {
    let mut leases = Some((lease, visitor.requests.take()));
    if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
        let (app, visitor, held) = (hyper::upgrade::on(&mut reply), visitor.clone(), leases.take());
        tokio::spawn(async move {
            if let Ok((browser, app)) = tokio::try_join!(browser, app) {
                visitor
                    .signed_out
                    .run_until_cancelled(splice(TokioIo::new(browser), TokioIo::new(app)))
                    .await;
            }
            drop(held);
        });
    }
    if visitor.pass.desktop.is_some() {
        desktop::confine(reply.headers_mut(), &visitor.origin);
    }
    *reply.version_mut() = Version::HTTP_11;
    let reply = reply.map(|body| {
        body.map_err(move |error| {
            let _held = &leases;
            error
        })
    });
    if reply.headers().contains_key(header::CONTENT_LENGTH) {
        return reply.map(Body::new);
    }
    // A stream can go on for ever, and must not outlast the sign-in.
    let signed_out = async move { visitor.signed_out.cancelled().await };
    reply.map(|body| {
        Body::from_stream(futures::StreamExt::take_until(body.into_data_stream(), signed_out))
    })
}

fn diagnose(port: u16, error: &(dyn std::error::Error + 'static)) -> Failure {
    let causes = || std::iter::successors(Some(error), |error| error.source());
    match causes().find_map(|cause| cause.downcast_ref()) {
        Some(WorkspaceError::Sandbox(SandboxError::Fault(fault)))
            if fault.kind == FaultKind::NotFound =>
        {
            Failure::closed(port)
        }
        Some(error) => Failure::sandbox(error),
        None if causes().filter_map(|cause| cause.downcast_ref()).any(hyper::Error::is_parse) => {
            Failure::not_http(port)
        }
        None => Failure::cut_off(port),
    }
}
