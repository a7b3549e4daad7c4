//! The session cookie.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};

use super::Site;

/// `__Host-` stops another host from planting one, but needs HTTPS in some browsers. Cookies
/// ignore ports, so without it the port keeps two servers on localhost apart.
fn name(site: &Site) -> String {
    match site.is_https() {
        true => "__Host-choir_session".into(),
        false => format!("choir_session_{}", site.url.port().unwrap_or(80)),
    }
}

pub fn read<'a>(site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
    let name = name(site);
    // By bytes: another program on this host may have set a cookie that is not ASCII.
    let pairs = headers
        .get_all(header::COOKIE)
        .iter()
        .flat_map(|all| all.as_bytes().split(|byte| *byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
        .find(|pair| pair.0 == name)
        .map(|pair| pair.1)
}

pub fn set(site: &Site, session: &str, lifetime: Duration) -> [(HeaderName, String); 1] {
    let (name, seconds) = (name(site), lifetime.as_secs());
    let secure = if site.is_https() { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{name}={session}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )]
}
