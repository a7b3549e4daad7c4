//! The server of a frontend that is only a folder.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tower_http::services::ServeDir;

pub async fn serve_folder(folder: PathBuf) -> Result<()> {
    ensure!(
        folder.join("index.html").is_file(),
        "There is no index.html in {}. Check `folder` and `build` in choir.toml.",
        folder.display()
    );
    let port: u16 = super::variable(choir_verify::PORT_VARIABLE)?.parse()?;
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await?
        .tap_io(|connection| drop(connection.set_nodelay(true)));
    let files = Router::new().fallback_service(ServeDir::new(folder));
    // Around the router, so that it can send a request in a second time.
    let router = Router::new().fallback_service(files).layer(middleware::from_fn(answer));
    Ok(axum::serve(listener, router).await?)
}

async fn answer(request: Request, next: Next) -> Response {
    let (mut head, _) = request.into_parts();
    let path =
        percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy().into_owned();
    if path.contains("/.") && !path.starts_with("/.well-known/") {
        return StatusCode::NOT_FOUND.into_response();
    }
    // Times are kept to the second, and a roll-back takes them backwards.
    for condition in [header::IF_MODIFIED_SINCE, header::IF_NONE_MATCH] {
        head.headers.remove(condition);
    }
    let reply = next.clone().run(Request::from_parts(head.clone(), Default::default())).await;
    let is_route = head.headers.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate")
        && !path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    if reply.status() != StatusCode::NOT_FOUND || !is_route {
        return reply;
    }
    // A single-page app has routes of its own.
    head.uri = Default::default();
    next.run(Request::from_parts(head, Default::default())).await
}
