//! Where a request comes from.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use choir_auth::Visitor;
use ipnet::IpNet;

use super::{ApiError, ApiResult, App, header_text};

pub struct ClientInfo(pub Visitor);

impl FromRequestParts<Arc<App>> for ClientInfo {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> ApiResult<Self> {
        let peer = parts
            .extensions
            .get::<ConnectInfo<SocketAddr>>()
            .ok_or_else(|| ApiError::internal("a request has no address"))?;
        let address = address(peer.ip(), &parts.headers, &app.trusted_proxies);
        Ok(Self(Visitor { address, device: device(&parts.headers) }))
    }
}

/// From the right, since each proxy adds its own peer there and a client can write the rest.
fn address(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter();
    let mut hops =
        lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b',')).rev().map(|hop| {
            let hop = str::from_utf8(hop).ok()?.trim();
            hop.parse().or(hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        });
    let mut address = peer;
    while proxies.iter().any(|proxy| proxy.contains(&address.to_canonical()))
        && let Some(Some(earlier)) = hops.next()
    {
        address = earlier;
    }
    address
}

/// Such as "Firefox on Linux", to tell passkeys and sessions apart.
fn device(headers: &HeaderMap) -> String {
    // In this order, because each later name also appears in the earlier ones' agent strings.
    const BROWSERS: [(&str, &str); 4] =
        [("Edg", "Edge"), ("Firefox", "Firefox"), ("Chrome", "Chrome"), ("Safari", "Safari")];
    const SYSTEMS: [(&str, &str); 7] = [
        ("iPhone", "iPhone"),
        ("iPad", "iPad"),
        ("Android", "Android"),
        ("CrOS", "ChromeOS"),
        ("Mac", "macOS"),
        ("Windows", "Windows"),
        ("Linux", "Linux"),
    ];
    let agent = header_text(headers, header::USER_AGENT).unwrap_or_default();
    let named = |table: &[(&str, &'static str)]| {
        table.iter().find(|(sign, _)| agent.contains(sign)).map(|found| found.1)
    };
    format!(
        "{} on {}",
        named(&BROWSERS).unwrap_or("A browser"),
        named(&SYSTEMS).unwrap_or("an unknown system")
    )
}
