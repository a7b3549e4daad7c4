//! Carrying a request to its app, over connections that are kept for the next.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, Uri, Version, header};
use axum::response::Response;
use choir_api::WorkspaceId;
use choir_daemon::mux::splice;
use choir_daemon::protocol::FaultKind;
use choir_sandbox::{PortStream, SandboxError};
use choir_workspaces::{Workspace, WorkspaceError};
use futures::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::admission::Visitor;
use crate::{Failure, Previews, headers};

/// Long enough for a dev server to restart.
const WAIT_FOR_PORT: Duration = Duration::from_secs(4);
/// Under the two seconds after which the quickest servers close their end.
const KEEP_IDLE: Duration = Duration::from_millis(1500);

#[derive(Default)]
pub struct Pools(Mutex<HashMap<WorkspaceId, Client<Dialler, Body>>>);

#[derive(Clone)]
struct Dialler(Weak<Workspace>);

struct Dialled(PortStream);

impl Pools {
    fn of(&self, workspace: &Arc<Workspace>) -> Client<Dialler, Body> {
        let new = || {
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(KEEP_IDLE)
                .build(Dialler(Arc::downgrade(workspace)))
        };
        self.0.lock().entry(workspace.info.id.clone()).or_insert_with(new).clone()
    }
}

impl tower_service::Service<Uri> for Dialler {
    type Response = TokioIo<Dialled>;
    type Error = WorkspaceError;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let workspace = self.0.upgrade();
        Box::pin(async move {
            let sandbox = workspace.ok_or(WorkspaceError::NotFound("workspace"))?.sandbox().await?;
            let began = Instant::now();
            loop {
                match sandbox.connect(uri.port_u16().unwrap_or(80)).await {
                    Err(SandboxError::Fault(_)) if began.elapsed() < WAIT_FOR_PORT => {
                        tokio::time::sleep(Duration::from_millis(100)).await
                    }
                    outcome => return Ok(TokioIo::new(Dialled(outcome?))),
                }
            }
        })
    }
}

impl Previews {
    pub(crate) async fn forward(
        &self,
        visitor: &Arc<Visitor>,
        mut request: Request,
    ) -> Result<Response, Failure> {
        let (hosts, port) = (&self.services.hosts, visitor.pass.port);
        if headers::is_from_elsewhere(request.headers(), request.method(), &visitor.origin, || {
            hosts.desktop()
        }) {
            return Err(Failure::from_elsewhere());
        } else if hosts.take_turns() && request.headers().contains_key("service-worker") {
            return Err(Failure::service_worker());
        }
        // A script's request may be a long poll, so only a page is held to a time.
        let is_page = request.method() == "GET"
            && headers::text(request.headers(), "sec-fetch-mode")
                .is_none_or(|mode| mode == "navigate");
        let (browser, local) =
            (hyper::upgrade::on(&mut request), format!("http://localhost:{port}"));
        headers::inward(request.headers_mut(), visitor, &local);
        let path = request
            .uri()
            .path_and_query()
            .map(|path| path.as_str())
            .filter(|path| path.starts_with('/'))
            .unwrap_or("/");
        *request.uri_mut() = format!("{local}{path}").parse().map_err(Failure::sandbox)?;
        *request.version_mut() = Version::HTTP_11;

        let answer = self.pools.of(&visitor.workspace).request(request);
        let within = if is_page { self.services.page_within } else { Duration::MAX };
        let failure = match tokio::time::timeout(within, answer).await {
            Ok(Ok(reply))
                if is_page && reply.status().is_server_error() && reply.body().is_end_stream() =>
            {
                Failure::blank(port, reply.status())
            }
            Ok(Ok(reply)) => return Ok(self.passed_on(reply, visitor, browser)),
            Ok(Err(error)) => diagnose(port, &error),
            Err(_) => Failure::silent(port, within),
        };
        Err(failure.with_output(&visitor.workspace, port).await)
    }

    fn passed_on(
        &self,
        mut reply: Response<hyper::body::Incoming>,
        visitor: &Arc<Visitor>,
        browser: hyper::upgrade::OnUpgrade,
    ) -> Response {
        let visitor = visitor.clone();
        if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
            let (app, visitor) = (hyper::upgrade::on(&mut reply), visitor.clone());
            tokio::spawn(async move {
                if let Ok((browser, app)) = tokio::try_join!(browser, app) {
                    visitor
                        .signed_out
                        .run_until_cancelled(splice(TokioIo::new(browser), TokioIo::new(app)))
                        .await;
                }
            });
        }
        headers::outward(reply.headers_mut(), &visitor, &self.framing());
        *reply.version_mut() = Version::HTTP_11;
        if reply.headers().contains_key(header::CONTENT_LENGTH) {
            return reply.map(Body::new);
        }
        // A stream can go on for ever, and must not outlast the sign-in.
        let signed_out = async move { visitor.signed_out.cancelled().await };
        reply.map(|body| {
            Body::from_stream(futures::StreamExt::take_until(body.into_data_stream(), signed_out))
        })
    }

    /// A policy that lets only the desktop, and the app itself, put a preview in a frame.
    pub fn framing(&self) -> HeaderValue {
        format!("frame-ancestors 'self' {}", self.services.hosts.desktop())
            .parse()
            .unwrap_or(HeaderValue::from_static("frame-ancestors 'self'"))
    }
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

impl Connection for Dialled {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl AsyncRead for Dialled {
    fn poll_read(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        std::pin::Pin::new(&mut self.0.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Dialled {
    fn poll_write(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        std::pin::Pin::new(&mut self.0.stream).poll_write(cx, bytes)
    }

    fn poll_flush(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<std::io::Result<()>> {
        std::pin::Pin::new(&mut self.0.stream).poll_flush(cx)
    }

    fn poll_shutdown(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<std::io::Result<()>> {
        std::pin::Pin::new(&mut self.0.stream).poll_shutdown(cx)
    }
}
