//! HTTP between nodes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{Uri, Version};
use axum::response::Response;
use choir_api::{Host, NodeId};
use choir_base::FlushBeforeError;
use futures::TryFutureExt;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::time::Instant;
use tower_service::Service;

use crate::{Cluster, ClusterError, Identity, Result, tls};

/// A server closes a connection that has been quiet for longer than this.
const HEAD_WITHIN: Duration = Duration::from_secs(30);
const KEEP_IDLE: Duration = Duration::from_secs(10);
const IDLE_CONNECTIONS: usize = 256;

/// On each request that comes over the link: whose key made it. It may be no member's.
#[derive(Clone)]
pub struct Peer(pub NodeId);

/// The connections that are between requests, oldest first.
#[derive(Clone, Default)]
pub struct Client(Arc<Mutex<Vec<Idle>>>);

/// To whom, and since when.
type Idle = (NodeId, SendRequest<Body>, Instant);

pub async fn connect(
    identity: &Identity,
    node: &NodeId,
    address: &str,
) -> io::Result<SendRequest<Body>> {
    let stream = tls::dial(identity, node, address).await?;
    let (sender, connection) =
        http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

impl Client {
    fn take(&self, node: &NodeId) -> Option<SendRequest<Body>> {
        let mut idle = self.0.lock();
        idle.retain(|(_, sender, since)| sender.is_ready() && since.elapsed() < KEEP_IDLE);
        let newest = idle.iter().rposition(|(to, ..)| to == node)?;
        Some(idle.remove(newest).1)
    }

    /// Once the answer under way has been read.
    async fn put_back(self, node: NodeId, mut sender: SendRequest<Body>) {
        if sender.ready().await.is_ok() && self.0.lock().len() < IDLE_CONNECTIONS {
            self.0.lock().push((node, sender, Instant::now()));
        }
    }
}

impl Cluster {
    pub async fn send(&self, host: &Host, mut request: Request) -> Result<Response> {
        *request.uri_mut() =
            request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        *request.version_mut() = Version::HTTP_11;
        let exchange = async {
            let mut sender = match self.link.take(&host.id) {
                Some(sender) => sender,
                None => self.dial(&host.id).await?,
            };
            let reply = sender.send_request(request).await.map_err(io::Error::other)?;
            tokio::spawn(self.link.clone().put_back(host.id.clone(), sender));
            Ok(reply.map(Body::new))
        };
        let outcome: io::Result<Response> = tokio::select! {
            outcome = exchange => outcome,
            () = self.lost(&host.id) => Err(io::ErrorKind::TimedOut.into()),
        };
        outcome.map_err(|error| {
            tracing::debug!("the link to {} failed: {error}", host.name);
            ClusterError::Unreachable(host.clone())
        })
    }

    async fn dial(&self, id: &NodeId) -> io::Result<SendRequest<Body>> {
        let address = || self.node(id).map(|node| node.address).unwrap_or_default();
        let known = address();
        match connect(&self.identity, id, &known).await {
            // It may have started again on another port since the last beat.
            Err(_) if self.refresh().await.is_ok() && address() != known => {
                connect(&self.identity, id, &address()).await
            }
            outcome => outcome,
        }
    }
}

/// Never returns, unless TLS cannot be set up.
pub async fn serve(listener: TcpListener, identity: &Identity, router: Router) -> io::Result<()> {
    let acceptor = tls::acceptor(identity)?;
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (acceptor, router) = (acceptor.clone(), router.clone());
        tokio::spawn(async move {
            let Ok((stream, peer)) = tls::accept(&acceptor, stream).await else { return };
            let answer =
                hyper::service::service_fn(move |mut request: Request<hyper::body::Incoming>| {
                    request.extensions_mut().insert(Peer(peer.clone()));
                    router.clone().call(request).map_ok(|reply| reply.map(FlushBeforeError::new))
                });
            let mut http = hyper::server::conn::http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN);
            let _ = http.serve_connection(TokioIo::new(stream), answer).with_upgrades().await;
        });
    }
}
