//! Accepting connections. `axum::serve` would wait for ever on a request's head.

use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use choir_base::FlushBeforeError;
use futures::TryFutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// It also ends an idle connection, so it is longer than proxies keep one.
const HEAD_WITHIN: Duration = Duration::from_secs(130);

/// Dropping it closes the port, and each connection once it has been answered.
pub async fn listen(mut listener: TcpListener, router: Router) -> ! {
    let closing = CancellationToken::new();
    let _on_drop = closing.clone().drop_guard();
    loop {
        let (stream, peer) = Listener::accept(&mut listener).await;
        // Without this, a key's echo can wait for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        let (router, closing) = (router.clone(), closing.clone());
        let answer = hyper::service::service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.clone().oneshot(request).map_ok(|reply| reply.map(FlushBeforeError::new))
        });
        tokio::spawn(async move {
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN);
            let mut connection =
                std::pin::pin!(http.serve_connection(TokioIo::new(stream), answer).with_upgrades());
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_reply_that_is_cut_brings_all_that_came_before_and_does_not_look_whole() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client =
            tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").await.unwrap();
        let cut =
            async || axum::body::Body::from_stream(futures::stream::iter([Ok("Half"), Err("cut")]));
        tokio::spawn(listen(listener, Router::new().fallback(cut)));
        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 200") && reply.ends_with("Half\r\n"), "{reply:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn half_a_head_does_not_hold_a_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client =
            tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: a").await.unwrap();
        tokio::spawn(listen(listener, Router::new()));
        // Paused time jumps to the next timer, so small steps let the sockets keep up.
        for _ in 0..10 * HEAD_WITHIN.as_secs() {
            if tokio::time::timeout(Duration::from_secs(1), client.read(&mut [0; 99])).await.is_ok()
            {
                return;
            }
        }
        panic!("it is still open");
    }
}
