//! Passing a request on to the node that holds its workspace.
//!
//! Every node runs the same routes. A handler that finds its workspace elsewhere fails before it has
//! changed anything, and the request is played again over the link, where it is checked anew.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use choir_api::{Host, limits};
use choir_cluster::Cluster;
use hyper::body::{Frame, SizeHint};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::{AppState, header_text};

/// Holds the hops so far and the client's address. Only a request that was passed on has it.
const PASSED_ON: &str = "x-choir-passed-on";
/// To a node that has just given the workspace up, and on to the one that took it.
const MOST_HOPS: u8 = 3;
const TAPE_FRAMES: usize = 4096;
const TAPE_BYTES: usize = 2 * limits::JSON_BODY_BYTES;

/// On a response: the node that should answer instead.
#[derive(Clone)]
pub struct Elsewhere(pub Host);

#[derive(Clone, Copy)]
struct Hops(u8);

pub async fn pass_on(app: AppState, request: Request, next: Next) -> Response {
    let Some(cluster) = &app.cluster else { return next.run(request).await };
    let (head, body) = request.into_parts();
    let tape = Arc::new(Mutex::new(Tape { rest: body, heard: Some(Vec::new()), is_cut: false }));
    let own = next
        .run(Request::from_parts(
            head.clone(),
            Body::new(Player { tape: tape.clone(), replayed: Vec::new() }),
        ))
        .await;
    let replayed = own.extensions().get::<Elsewhere>().and_then(|_| tape.lock().heard.take());
    let (Some(Elsewhere(host)), Some(mut replayed)) = (own.extensions().get().cloned(), replayed)
    else {
        return own;
    };
    replayed.reverse();
    match send(
        cluster,
        &host,
        Request::from_parts(head, Body::new(Player { tape: tape.clone(), replayed })),
    )
    .await
    {
        Some(reply) => reply,
        None if tape.lock().is_cut => super::extract::incomplete_body().into_response(),
        None => own,
    }
}

/// `None` if that node cannot be reached.
pub async fn send(cluster: &Arc<Cluster>, host: &Host, mut request: Request) -> Option<Response> {
    let hops = request.extensions().get().map_or(0, |Hops(hops)| *hops) + 1;
    let ConnectInfo(client) = request
        .extensions()
        .get::<ConnectInfo<SocketAddr>>()
        .filter(|_| host.up && hops <= MOST_HOPS)?;
    let mark = HeaderValue::try_from(format!("{hops} {client}")).ok()?;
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
                () = choir_daemon::mux::splice(TokioIo::new(browser), TokioIo::new(node)) => {}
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
        mark.split_once(' ')
            .and_then(|(hops, client)| hops.parse().ok().zip(client.parse::<SocketAddr>().ok()))
    };
    if let Some((hops, client)) = header_text(request.headers(), PASSED_ON).and_then(read) {
        request.extensions_mut().insert(Hops(hops));
        request.extensions_mut().insert(ConnectInfo(client));
    }
    request.headers_mut().remove(PASSED_ON).is_some()
}

/// A body, with what has been read of it for as long as that is little.
struct Tape {
    rest: Body,
    heard: Option<Vec<Bytes>>,
    is_cut: bool,
}

struct Player {
    tape: Arc<Mutex<Tape>>,
    /// To give before the rest, last first.
    replayed: Vec<Bytes>,
}

impl HttpBody for Player {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if let Some(bytes) = self.replayed.pop() {
            return Poll::Ready(Some(Ok(Frame::data(bytes))));
        }
        let Tape { rest, heard, is_cut } = &mut *self.tape.lock();
        let frame = ready!(Pin::new(rest).poll_frame(cx));
        if let (Some(Ok(frame)), Some(all)) = (&frame, heard.as_mut()) {
            all.extend(frame.data_ref().cloned());
        }
        *is_cut |= matches!(frame, Some(Err(_)));
        heard.take_if(|all| {
            all.len() > TAPE_FRAMES || all.iter().map(Bytes::len).sum::<usize>() > TAPE_BYTES
        });
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.replayed.is_empty() && self.tape.lock().rest.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let replayed: usize = self.replayed.iter().map(Bytes::len).sum();
        self.tape
            .lock()
            .rest
            .size_hint()
            .exact()
            .map_or_else(SizeHint::default, |rest| SizeHint::with_exact(rest + replayed as u64))
    }
}
