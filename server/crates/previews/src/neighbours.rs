//! A page that calls another port of its own workspace, as a front end calls its API.
//!
//! Either its own host is asked, with the port in the query, or the host of that port's preview is.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::{Hosts, headers};

/// frontend/js/preview/ports.ts puts it last.
const PARAMETER: &str = "choir-port=";

/// Takes it out of the address. A link cannot name a port.
pub fn take_port(request: &mut Request) -> Option<u16> {
    let address = request.uri().path_and_query().filter(|it| it.query().is_some())?.as_str();
    let (rest, port) =
        address.rsplit_once(PARAMETER).filter(|_| !headers::is_navigation(request.headers()))?;
    let (rest, port) = (rest.strip_suffix(['?', '&'])?.parse().ok()?, port.parse().ok()?);
    *request.uri_mut() = rest;
    Some(port)
}

/// So that a redirect within that port stays there.
pub fn keep_port(reply: &mut HeaderMap, own_origin: &str, port: u16) {
    headers::rewrite(reply, header::LOCATION, |url| {
        let is_absolute = url.starts_with(b"//")
            || str::from_utf8(url).is_ok_and(|url| url::Url::parse(url).is_ok());
        if is_absolute && headers::rebased(url, own_origin, "").is_none() {
            return Some(url.into());
        }
        let url = url.split(|byte| *byte == b'#').next()?;
        let joint = if url.contains(&b'?') { '&' } else { '?' };
        Some([url, format!("{joint}{PARAMETER}{port}").as_bytes()].concat())
    });
}

/// The preview of another port of the same workspace, which sent this request.
pub struct Caller {
    origin: String,
    /// What the app takes it for.
    local: String,
}

impl Caller {
    pub fn of(request: &HeaderMap, own_origin: &str, hosts: &Hosts) -> Option<Self> {
        let origin = headers::text(request, "origin").filter(|origin| *origin != own_origin)?;
        let ((port, workspace), (_, own)) = hosts.port_at(origin).zip(hosts.port_at(own_origin))?;
        (workspace == own)
            .then(|| Self { origin: origin.into(), local: format!("http://localhost:{port}") })
    }

    /// A browser sends it with no cookie, so the app cannot be asked. Its answer to the call still decides.
    pub fn preflight(&self, request: &Request) -> Option<Response> {
        let asked = |name| request.headers().get(name).cloned();
        let method = asked(header::ACCESS_CONTROL_REQUEST_METHOD)
            .filter(|_| request.method() == Method::OPTIONS)?;
        let mut reply = HeaderMap::from_iter([(header::ACCESS_CONTROL_ALLOW_METHODS, method)]);
        reply.extend(
            asked(header::ACCESS_CONTROL_REQUEST_HEADERS)
                .map(|all| (header::ACCESS_CONTROL_ALLOW_HEADERS, all)),
        );
        self.allow(&mut reply);
        Some((StatusCode::NO_CONTENT, reply).into_response())
    }

    pub fn inward(&self, request: &mut HeaderMap) {
        for name in [header::ORIGIN, header::REFERER] {
            headers::rewrite(request, name, |url| headers::rebased(url, &self.origin, &self.local));
        }
    }

    pub fn outward(&self, reply: &mut HeaderMap) {
        if headers::text(reply, "access-control-allow-origin")
            .is_some_and(|it| it == "*" || it == self.local)
        {
            self.allow(reply);
        }
    }

    fn allow(&self, reply: &mut HeaderMap) {
        if let Ok(origin) = self.origin.parse() {
            reply.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        }
        reply.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        reply.append(header::VARY, HeaderValue::from_static("origin"));
    }
}
