//! A tracing span for each request. Its id goes with it to another node, and back in the reply.

use std::time::Instant;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

#[derive(Clone)]
pub struct RequestId(pub String);

pub async fn trace(mut request: Request, next: Next) -> Response {
    let new_id = || RequestId(hex::encode(choir_base::random_bytes::<8>()));
    let RequestId(id) = request.extensions_mut().get_or_insert_with(new_id).clone();
    let (method, uri, began) = (request.method().clone(), request.uri().clone(), Instant::now());
    let span = tracing::info_span!("request", id);
    let mut response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    tracing::debug!(parent: &span, %method, path = uri.path(), status, took = ?began.elapsed());
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert("x-request-id", id);
    }
    response
}
