//! Passing a request on to another node, over the link. Every node runs the same routes, and checks
//! the request anew.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::extract::{ConnectInfo, OriginalUri, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use choir_api::Host;
use choir_cluster::Cluster;
use choir_workspaces::WorkspaceError;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;

use crate::extract::incomplete_body;
use crate::spans::RequestId;
use crate::{ApiResult, App, header_text};

/// Holds the hops so far, the client's address and the request's id. Only a request that was passed
/// on has it.
const PASSED_ON: &str = "x-choir-passed-on";
/// To a node that has just given the workspace up, and on to the one that took it.
const MOST_HOPS: u8 = 3;

#[derive(Clone, Copy)]
struct Hops(u8);

/// Nothing of the request's body may have been read.
pub async fn send(app: &App, host: &Host, request: Request) -> ApiResult<Response> {
    let is_cut = Arc::new(AtomicBool::new(false));
    let noted = is_cut.clone();
    let request = request.map(|body| {
        Body::new(body.map_err(move |error| {
            noted.store(true, Ordering::Relaxed);
            error
        }))
    });
    let reply = match &app.cluster {
        Some(cluster) => exchange(cluster, host, request).await,
        None => None,
    };
    reply.ok_or_else(|| match is_cut.load(Ordering::Relaxed) {
        true => incomplete_body(),
        false => WorkspaceError::Elsewhere(host.clone()).into(),
    })
}

/// `None` if that node cannot be reached.
async fn exchange(cluster: &Arc<Cluster>, host: &Host, mut request: Request) -> Option<Response> {
    let known = request.extensions();
    let hops = known.get().map_or(0, |Hops(hops)| *hops) + 1;
    let ConnectInfo(client) =
        known.get::<ConnectInfo<SocketAddr>>().filter(|_| host.up && hops <= MOST_HOPS)?;
    let id = known.get().map_or("-", |RequestId(id)| id);
    let mark = HeaderValue::try_from(format!("{hops} {client} {id}")).ok()?;
    if let Some(OriginalUri(whole)) = known.get().cloned() {
        *request.uri_mut() = whole;
    }
    request.headers_mut().insert(PASSED_ON, mark);
    request.headers_mut().remove(header::EXPECT);
    let browser = hyper::upgrade::on(&mut request);
    let mut reply = cluster.send(host, request).await.ok()?;
    if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
        let (node, cluster, id) =
            (hyper::upgrade::on(&mut reply), cluster.clone(), host.id.clone());
        tokio::spawn(async move {
            let Ok((browser, node)) = tokio::try_join!(browser, node) else { return };
            tokio::select! {
                () = choir_base::splice(TokioIo::new(browser), TokioIo::new(node)) => {}
                () = cluster.lost(&id) => {}
            }
        });
    }
    Some(reply)
}

/// Whether a request on the link is a client's, and not a node's own. If so, it is made to look as
/// it did where it arrived.
pub fn take_in(request: &mut Request) -> bool {
    let read = |mark: &str| {
        let mut parts = mark.split(' ');
        let (hops, client) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some((Hops(hops), ConnectInfo::<SocketAddr>(client), RequestId(parts.next()?.into())))
    };
    if let Some((hops, client, id)) = header_text(request.headers(), PASSED_ON).and_then(read) {
        let known = request.extensions_mut();
        let _ = (known.insert(hops), known.insert(client), known.insert(id));
    }
    request.headers_mut().remove(PASSED_ON).is_some()
}
