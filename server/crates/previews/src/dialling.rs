//! Connections to a port in a sandbox, which are kept for the next request.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Uri;
use choir_daemon_rpc::{RawStream, Sandbox, SandboxError};
use choir_frontends::Instance;
use choir_workspaces::{Workspace, WorkspaceError};
use futures::future::BoxFuture;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Long enough for a dev server to restart.
const WAIT_FOR_PORT: Duration = Duration::from_secs(4);
/// Under the two seconds after which the quickest servers close their end.
const KEEP_IDLE: Duration = Duration::from_millis(1500);

/// By the address of what is dialled, which its dialler keeps from being used again.
#[derive(Default)]
pub struct Pools(Mutex<HashMap<usize, Pool>>);

type Pool = (Dialler, Client<Dialler, Body>);

#[derive(Clone)]
pub enum Dialler {
    /// Its own sandbox, which is started if need be.
    Workspace(Weak<Workspace>),
    Sandbox(Weak<Sandbox>),
}

pub struct Dialled(RawStream);

impl Pools {
    pub fn of(
        &self,
        workspace: &Arc<Workspace>,
        instance: Option<&Instance>,
    ) -> Client<Dialler, Body> {
        let (address, dialler) = match instance.map(|instance| &instance.app.sandbox) {
            Some(sandbox) => {
                (Arc::as_ptr(sandbox).addr(), Dialler::Sandbox(Arc::downgrade(sandbox)))
            }
            None => (Arc::as_ptr(workspace).addr(), Dialler::Workspace(Arc::downgrade(workspace))),
        };
        let mut all = self.0.lock();
        if let Some((_, client)) = all.get(&address) {
            return client.clone();
        }
        all.retain(|_, (dialler, _)| match dialler {
            Dialler::Workspace(workspace) => workspace.strong_count() > 0,
            Dialler::Sandbox(sandbox) => sandbox.strong_count() > 0,
        });
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(KEEP_IDLE)
            .build(dialler.clone());
        all.insert(address, (dialler, client.clone()));
        client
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
        let dialler = self.clone();
        Box::pin(async move {
            let lease;
            let sandbox = match dialler {
                Self::Workspace(workspace) => {
                    let workspace =
                        workspace.upgrade().ok_or(WorkspaceError::NotFound("workspace"))?;
                    lease = workspace.sandbox().await?;
                    lease.client()
                }
                Self::Sandbox(sandbox) => sandbox.upgrade().ok_or(SandboxError::Lost)?,
            };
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

impl Connection for Dialled {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl AsyncRead for Dialled {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        Pin::new(&mut self.0.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Dialled {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        Pin::new(&mut self.0.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Pin::new(&mut self.0.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Pin::new(&mut self.0.stream).poll_shutdown(cx)
    }
}
