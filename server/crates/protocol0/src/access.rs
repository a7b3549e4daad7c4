//! Who may call: tokens, their scopes, and CORS.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;

use crate::Daemon;
use crate::config::Config;
use crate::routes::Refusal;

#[derive(Deserialize)]
struct Claims {
    scope: String,
    exp: f64,
}

/// When the caller's token expires, in seconds since the Unix epoch. A stream ends then.
#[derive(Clone, Copy)]
pub struct Expiry(pub f64);

pub async fn guard(
    State(daemon): State<Arc<Daemon>>,
    mut request: Request,
    next: Next,
) -> Response {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let allowed = origin
        .clone()
        .filter(|origin| daemon.allowed_origins.lock().iter().any(|allowed| origin == allowed));
    let checked = match &daemon.config.jwt_secret {
        Some(secret) => check_token(&daemon.config, secret, &request),
        None => check_local(request.headers(), origin.is_some() && allowed.is_none()),
    };
    let mut response = match checked {
        _ if request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Err(refusal) => refusal.into_response(),
        Ok(expiry) => {
            request.extensions_mut().insert(expiry);
            next.run(request).await
        }
    };
    let headers = response.headers_mut();
    headers.insert(header::VARY, HeaderValue::from_static("origin"));
    if let Some(origin) = allowed {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            HeaderValue::from_static("authorization, content-type"),
        );
        headers.insert(
            header::ACCESS_CONTROL_ALLOW_METHODS,
            HeaderValue::from_static("GET,POST,OPTIONS"),
        );
    }
    response
}

/// With no tokens, any web page could otherwise reach loopback through its visitor's browser.
fn check_local(headers: &HeaderMap, is_from_elsewhere: bool) -> Result<Expiry, Refusal> {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local = host.is_some_and(|host| choir_api::http::is_loopback(host.host()));
    let detail = "With no JWT secret, only programs on this machine may call, and pages whose origin `/init` has allowed.";
    (is_local && !is_from_elsewhere)
        .then_some(Expiry(f64::INFINITY))
        .ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "wrong_origin", detail))
}

fn check_token(config: &Config, secret: &str, request: &Request) -> Result<Expiry, Refusal> {
    let header = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, token)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    else {
        return Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "missing_auth",
            "Send `Authorization: Bearer JWT`.",
        ));
    };
    let mut rules = Validation::new(Algorithm::HS256);
    (rules.leeway, rules.validate_aud, rules.validate_nbf) = (0, false, true);
    rules.set_required_spec_claims(&["exp", "sub"]);
    if let Some(issuer) = &config.jwt_issuer {
        rules.set_issuer(&[issuer]);
        rules.required_spec_claims.insert("iss".into());
    }
    let invalid = |why: String| {
        Refusal::new(
            StatusCode::UNAUTHORIZED,
            "invalid_auth",
            format!("The token was refused: {why}. Make a new one."),
        )
    };
    let decoded = DecodingKey::from_secret(secret.as_bytes())
        .and_then(|key| jsonwebtoken::decode(token.trim(), &key, &rules));
    let Claims { scope, exp } = decoded.map_err(|error| invalid(error.to_string()))?.claims;
    if exp <= jsonwebtoken::get_current_timestamp() as f64 {
        return Err(invalid("it has expired".into()));
    }
    match (scope.as_str(), request.uri().path()) {
        ("control" | "admin", _)
        | ("user", "/prompt" | "/abort")
        | ("user" | "observer", "/stream" | "/health") => Ok(Expiry(exp)),
        ("user" | "observer", _) => Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "insufficient_scope",
            "Use a token with the scope `control`.",
        )),
        _ => Err(invalid("its scope is not `control`, `admin`, `user` or `observer`".into())),
    }
}
