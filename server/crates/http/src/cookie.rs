//! The cookies of a session, and of a request to recover an account.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};

use super::Site;

const SESSION: &str = "session";
const TICKET: &str = "recovery";
/// Longer than a request can wait for an admin. The request itself expires sooner.
const TICKET_LASTS: Duration = Duration::from_secs(60 * 24 * 60 * 60);

/// `__Host-` stops another host from planting one, but needs HTTPS in some browsers. Cookies
/// ignore ports, so without it the port keeps two servers on localhost apart.
fn name(site: &Site, kind: &str) -> String {
    match site.is_https() {
        true => format!("__Host-choir_{kind}"),
        false => format!("choir_{kind}_{}", site.url.port().unwrap_or(80)),
    }
}

pub fn read<'a>(site: &Site, headers: &'a HeaderMap) -> Option<&'a str> {
    find(&name(site, SESSION), headers)
}

pub fn ticket<'a>(site: &Site, headers: &'a HeaderMap) -> &'a str {
    find(&name(site, TICKET), headers).unwrap_or_default()
}

fn find<'a>(name: &str, headers: &'a HeaderMap) -> Option<&'a str> {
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
    write(site, SESSION, session, lifetime)
}

pub fn set_ticket(site: &Site, ticket: &str) -> [(HeaderName, String); 1] {
    write(site, TICKET, ticket, TICKET_LASTS)
}

fn write(site: &Site, kind: &str, secret: &str, lifetime: Duration) -> [(HeaderName, String); 1] {
    let (name, seconds) = (name(site, kind), lifetime.as_secs());
    let secure = if site.is_https() { "; Secure" } else { "" };
    [(
        header::SET_COOKIE,
        format!("{name}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
    )]
}
