//! Requests to a host that has a secret. The gate is the server to the sandbox, and the client outside.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use choir_base::{FlushBeforeError, splice};
use futures::future::select;
use futures::{TryStreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::proxy::drop_one_hop;
use crate::secrets::{Mask, substitute};
use crate::{Body, EgressPolicy, HEAD_WITHIN, Refusal, Response, Target, root_cause};

const TLS_HANDSHAKE: u8 = 0x16;

pub struct Interception<K> {
    pub policy: Arc<K>,
    pub connection: u32,
    pub target: Target,
    pub client: reqwest::Client,
    /// Whether an admin has listed it as private, so that it may get a secret without TLS.
    pub trusts_plain: bool,
    pub tasks: TaskTracker,
    pub revoked: CancellationToken,
}

impl<K: EgressPolicy> Interception<K> {
    /// Some clients ask for a tunnel even for plain HTTP.
    pub async fn serve(
        self,
        tunnel: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        acceptor: TlsAcceptor,
    ) {
        let mut tunnel = BufReader::new(tunnel);
        if !tunnel.fill_buf().await.is_ok_and(|begun| begun.first() == Some(&TLS_HANDSHAKE)) {
            self.serve_http(tunnel, "http").await;
        } else if let Ok(opened) = acceptor.accept(tunnel).await {
            self.serve_http(opened, "https").await;
        } else {
            let why = format!(
                "{} has a secret, so the gate opens its TLS, and a program refused the gate. It must use HTTP/1.1, and trust the certificates in $SSL_CERT_FILE.",
                self.target
            );
            self.policy.explain(&Refusal::forbidden(why)).await;
        }
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        scheme: &str,
    ) {
        let answer = |request| async {
            let response = match self.relay(request, scheme).await {
                Ok(response) => response,
                Err(refusal) => {
                    self.policy.explain(&refusal).await;
                    refusal.into_response()
                }
            };
            Ok::<_, Infallible>(response.map(FlushBeforeError::new))
        };
        let mut server = hyper::server::conn::http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN);
        let service = hyper::service::service_fn(answer);
        let _ = server.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }

    pub async fn relay(
        &self,
        mut request: Request<Incoming>,
        scheme: &str,
    ) -> Result<Response, Refusal> {
        let (Self { policy, target, .. }, upgraded) = (self, hyper::upgrade::on(&mut request));
        let (mut head, body) = request.into_parts();
        // Read for each request, so that one which was deleted is not sent again.
        let mut secrets = policy.secrets_for(target).await?;
        let mut used: Vec<_> =
            secrets.iter().filter(|it| it.is_in(&head.headers)).map(|it| it.name.clone()).collect();
        if scheme == "http" && !self.trusts_plain {
            for name in used.drain(..) {
                let why = format!(
                    "The secret {name} was not added, since the request to {target} is not HTTPS."
                );
                policy.explain(&Refusal::forbidden(why)).await;
            }
            secrets.clear();
        }
        // Whatever the request says, it goes to the host that was checked, under that name.
        let path = head
            .uri
            .path_and_query()
            .map(|path| path.as_str())
            .filter(|path| path.starts_with('/'));
        let url = format!("{scheme}://{}:{}{}", target.host, target.port, path.unwrap_or("/"));
        if !used.is_empty() && is_push(&head) {
            policy.admit_push(self.connection, &target.to_string()).await?;
        }
        for name in &used {
            policy.record_secret(name, target).await?;
        }
        let upgrade = head
            .headers
            .remove(header::UPGRADE)
            .filter(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"));
        drop_one_hop(&mut head.headers);
        head.headers.remove(header::HOST);
        let mask = substitute(&secrets, &mut head.headers);
        // Also with none in this request, since the reply may quote an earlier one.
        if !secrets.is_empty() {
            head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        if let Some(protocol) = upgrade {
            head.headers.insert(header::UPGRADE, protocol);
            head.headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        }
        let onward = self
            .client
            .request(head.method, url)
            .headers(head.headers)
            .body(reqwest::Body::wrap(body));
        let reply = onward
            .send()
            .await
            .map_err(|error| Refusal::unreachable(target, root_cause(&error)))?;

        let (status, mut headers) = (reply.status(), reply.headers().clone());
        mask.headers(&mut headers);
        let is_encoded =
            headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity");
        let body = if status == StatusCode::SWITCHING_PROTOCOLS {
            let carry = async {
                if let (Ok(inside), Ok(outside)) = tokio::join!(upgraded, reply.upgrade()) {
                    splice(TokioIo::new(inside), outside).await;
                }
            };
            let revoked = Box::pin(self.revoked.clone().cancelled_owned());
            self.tasks.spawn(async { drop(select(Box::pin(carry), revoked).await) });
            Body::default()
        } else if is_encoded && !secrets.is_empty() {
            let why = format!(
                "{target} compressed its reply unasked, so the gate cannot keep the secret out of it. Use a variable for that host."
            );
            return Err(Refusal::new(StatusCode::BAD_GATEWAY, why));
        } else {
            drop_one_hop(&mut headers);
            masked(reply, mask)
        };
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

/// Before a large push git sends an empty one, of four bytes, to try the login.
fn is_push(head: &hyper::http::request::Parts) -> bool {
    let path =
        percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy().to_lowercase();
    let is_probe = head.headers.get(header::CONTENT_LENGTH).is_some_and(|length| length == "4")
        && !head.headers.contains_key(header::TRANSFER_ENCODING);
    head.method != Method::GET && path.contains("git-receive-pack") && !is_probe
}

fn masked(reply: reqwest::Response, mask: Mask) -> Body {
    let chunks = stream::try_unfold(Some((reply, mask)), async |state| {
        let Some((mut reply, mut mask)) = state else { return Ok(None) };
        Ok(Some(match reply.chunk().await.map_err(io::Error::other)? {
            Some(chunk) => (mask.push(&chunk), Some((reply, mask))),
            None => (mask.finish(), None),
        }))
    });
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}
