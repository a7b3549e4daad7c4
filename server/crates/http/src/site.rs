//! Where the desktop lives, and the checks of Host and Origin against it.

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use choir_api::ErrorCode;
use url::Url;

pub use choir_api::http::is_loopback;

use super::{API, ApiError, ApiResult, AppState, header_text};

pub struct Site {
    pub url: Url,
    /// As a browser writes it in `Origin`.
    pub origin: String,
    hosts: Vec<String>,
}

impl Site {
    pub fn new(url: Url, public_url: Option<&Url>) -> Self {
        let hosts = public_url
            .into_iter()
            .chain([&url])
            .filter_map(Url::host_str)
            .map(Into::into)
            .collect();
        Self { origin: url.origin().ascii_serialization(), url, hosts }
    }

    pub fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn allows_passkeys(&self) -> bool {
        self.is_https()
            || self.url.host_str().is_some_and(|host| host.rsplit('.').next() == Some("localhost"))
    }

    /// `required` is for requests that ride on the cookie, which another site can cause.
    pub fn check_origin(&self, headers: &HeaderMap, required: bool) -> ApiResult<()> {
        let ours = &self.origin;
        let message = match headers
            .get(header::ORIGIN)
            .map(|origin| String::from_utf8_lossy(origin.as_bytes()))
        {
            Some(origin) if origin == *ours => return Ok(()),
            None if !required => return Ok(()),
            None => format!(
                "A write with the session cookie needs `Origin: {ours}`. Scripts should use a token."
            ),
            Some(origin) => format!(
                "This request came from {origin}, but Choir is set up for {ours}. Open that address, \
                 or start the server with the right --public-url."
            ),
        };
        Err(ApiError::new(StatusCode::FORBIDDEN, ErrorCode::WrongOrigin, message))
    }
}

/// In lower case, with no port.
pub fn host_of(headers: &HeaderMap) -> String {
    let authority =
        header_text(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok());
    authority.map(|authority| authority.host().to_lowercase()).unwrap_or_default()
}

/// Refuses names that are not ours, which is how DNS rebinding would arrive.
pub async fn check_host(app: AppState, request: Request, next: Next) -> Response {
    let host = host_of(request.headers());
    let loopback_address = is_loopback(&host) && host != "localhost";
    let path = request.uri().path();
    if loopback_address
        && ["/", "/join", "/recover", "/safe", "/dev"].contains(&path)
        && app.site.url.host_str() == Some("localhost")
    {
        return Redirect::temporary(&format!("{}{path}", app.site.origin)).into_response();
    }
    // Only a customised desktop's call has a grant this early.
    let is_desktops = request.extensions().get::<choir_auth::Grant>().is_some();
    // A balancer asks these by address, and they tell nothing.
    let is_probe = ["/healthz", "/readyz"].contains(&path);
    if is_desktops || is_probe || is_loopback(&host) || app.site.hosts.contains(&host) {
        return next.run(request).await;
    }
    let (origin, port) = (&app.site.origin, app.site.url.port().unwrap_or(9090));
    let message = format!(
        "You reached Choir as {host}, but it is set up for {origin}. Passkeys work only on HTTPS or \
         on localhost. Either tunnel to it with `ssh -L {port}:localhost:{port} {host}` and open \
         http://localhost:{port}, or put a TLS proxy in front and start Choir with `--public-url \
         https://YOUR-NAME`."
    );
    if path.starts_with(API) {
        return ApiError::new(StatusCode::FORBIDDEN, ErrorCode::WrongHost, message).into_response();
    }
    choir_pages::notice(StatusCode::FORBIDDEN, "Choir is not at this address", message)
}

/// The secret is in the fragment, which browsers never send, so no log can hold it.
pub fn join_link(origin: &Url, secret: &str) -> String {
    format!("{origin}join#{secret}")
}
