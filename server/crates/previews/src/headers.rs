//! The few headers that change on the way. The app believes that it is on `localhost`.

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};

use crate::admission::Visitor;

pub const PASS_COOKIE: &str = "__Host-choir_preview";
/// On `http://*.localhost`, where WebKit keeps no `Secure` cookie. It works only in a tab.
pub const PLAIN_PASS_COOKIE: &str = "choir_preview";
pub const PARTITIONED: &str = "Secure; SameSite=None; Partitioned";
const OUR_COOKIES: [&[u8]; 3] = [b"__Host-choir_", b"choir_session_", b"choir_preview="];
const ONE_HOP: [&str; 5] =
    ["keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te"];
/// An outer proxy's. They would contradict the `Host` that the app is given.
const OUTER: [&str; 4] = ["forwarded", "x-forwarded-host", "x-forwarded-port", "x-forwarded-proto"];
/// These reach beyond the app's own host, or would keep it out of its window.
const WITHHELD: [&str; 4] =
    ["alt-svc", "clear-site-data", "strict-transport-security", "x-frame-options"];
const LOOPBACK: [&str; 5] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"];

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn is_framed(request: &HeaderMap) -> bool {
    text(request, "sec-fetch-dest") == Some("iframe")
}

/// By bytes, so that an app's cookie is never re-encoded.
fn parts(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| *byte == b';').map(<[u8]>::trim_ascii).filter(|part| !part.is_empty())
}

fn cookies(request: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    request.get_all(header::COOKIE).iter().flat_map(|all| parts(all.as_bytes()))
}

fn is_ours(cookie: &[u8]) -> bool {
    OUR_COOKIES.iter().any(|prefix| cookie.starts_with(prefix))
}

fn is_named(part: &[u8], names: &[&str]) -> bool {
    let name =
        part.split(|byte| *byte == b'=' || byte.is_ascii_whitespace()).next().unwrap_or_default();
    names.iter().any(|one| name.eq_ignore_ascii_case(one.as_bytes()))
}

pub fn pass_in(request: &HeaderMap) -> Option<&str> {
    [PASS_COOKIE, PLAIN_PASS_COOKIE].into_iter().find_map(|name| {
        cookies(request)
            .find_map(|cookie| str::from_utf8(cookie).ok()?.strip_prefix(name)?.strip_prefix('='))
    })
}

/// Whether a browser will show the answer as a page. A script or a tool gets the app's own bytes.
pub fn is_navigation(request: &HeaderMap) -> bool {
    match text(request, "sec-fetch-mode") {
        Some(mode) => mode == "navigate",
        None => request.contains_key(header::UPGRADE_INSECURE_REQUESTS),
    }
}

/// `Set-Cookie` values that remove each of the app's cookies in this request.
pub fn expiries(request: &HeaderMap) -> impl Iterator<Item = String> {
    let names = cookies(request)
        .filter(|cookie| !is_ours(cookie))
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.split_once('='));
    names.flat_map(|(name, _)| {
        ["Secure", PARTITIONED].map(|kind| format!("{name}=; Path=/; Max-Age=0; {kind}"))
    })
}

/// Every frame in the desktop shares one partition of cookies, so the pass alone proves too little.
/// As with `SameSite=Lax`, another site can only link to a page.
pub fn is_from_elsewhere(request: &HeaderMap, method: &Method, visitor: &Visitor) -> bool {
    let is_from_desktop = || {
        let referer = request.get(header::REFERER).map_or(&b""[..], HeaderValue::as_bytes);
        visitor.framers.iter().any(|desktop| rebased(referer, desktop, "").is_some())
    };
    match text(request, "sec-fetch-site") {
        Some("same-origin" | "none") => false,
        Some(_) if method != Method::GET => true,
        Some(_) if is_framed(request) => !is_from_desktop(),
        Some(_) => text(request, "sec-fetch-dest") != Some("document"),
        None => request.get(header::ORIGIN).is_some_and(|given| *given != visitor.origin),
    }
}

/// A policy that lets only these, and the app itself, put a preview in a frame.
pub fn framing(framers: &[String]) -> HeaderValue {
    format!("frame-ancestors 'self' {}", framers.join(" "))
        .parse()
        .unwrap_or(HeaderValue::from_static("frame-ancestors 'self'"))
}

/// `None` drops a value.
pub fn rewrite(
    headers: &mut HeaderMap,
    name: HeaderName,
    change: impl Fn(&[u8]) -> Option<Vec<u8>>,
) {
    let changed: Vec<_> = headers
        .get_all(&name)
        .iter()
        .filter_map(|value| HeaderValue::try_from(change(value.as_bytes())?).ok())
        .collect();
    headers.remove(&name);
    for value in changed {
        headers.append(&name, value);
    }
}

pub fn rebased(url: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
    let rest = url
        .strip_prefix(from.as_bytes())
        .filter(|rest| rest.first().is_none_or(|next| b"/?#".contains(next)))?;
    Some([to.as_bytes(), rest].concat())
}

fn drop_one_hop(headers: &mut HeaderMap, others: [&str; 4]) {
    ONE_HOP.into_iter().chain(others).for_each(|name| drop(headers.remove(name)));
    if !headers.contains_key(header::UPGRADE) {
        headers.remove(header::CONNECTION);
    }
}

pub fn inward(request: &mut HeaderMap, visitor: &Visitor, local_origin: &str) {
    drop_one_hop(request, OUTER);
    request.remove(header::HOST);
    let theirs =
        cookies(request).filter(|cookie| !is_ours(cookie)).collect::<Vec<_>>().join(&b"; "[..]);
    request.remove(header::COOKIE);
    request.extend(
        HeaderValue::try_from(theirs)
            .ok()
            .filter(|all| !all.is_empty())
            .map(|all| (header::COOKIE, all)),
    );
    for name in [header::ORIGIN, header::REFERER] {
        rewrite(request, name, |url| {
            rebased(url, &visitor.origin, local_origin).or(Some(url.into()))
        });
    }
}

pub fn is_download(reply: &HeaderMap) -> bool {
    text(reply, "content-disposition").is_some_and(|kind| kind.starts_with("attachment"))
}

pub fn outward(reply: &mut HeaderMap, visitor: &Visitor, port: u16) {
    drop_one_hop(reply, WITHHELD);
    if !reply.contains_key(header::EXPIRES) {
        // Left to guess, a browser would show an old file long after it was edited.
        reply.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    }
    rewrite(reply, header::LOCATION, |url| {
        let from = |host| rebased(url, &format!("http://{host}:{port}"), &visitor.origin);
        LOOPBACK.into_iter().find_map(from).or(Some(url.into()))
    });
    rewrite(reply, header::SET_COOKIE, |cookie| {
        kept_to_its_host(cookie, visitor.pass.is_third_party)
    });
    rewrite(reply, header::CONTENT_SECURITY_POLICY, |policy| {
        Some(
            parts(policy)
                .filter(|part| !is_named(part, &["frame-ancestors"]))
                .collect::<Vec<_>>()
                .join(&b"; "[..]),
        )
        .filter(|rest| !rest.is_empty())
    });
    reply.append(header::CONTENT_SECURITY_POLICY, visitor.framing.clone());
}

fn kept_to_its_host(cookie: &[u8], is_third_party: bool) -> Option<Vec<u8>> {
    let dropped: &[&str] =
        if is_third_party { &["domain", "secure", "samesite", "partitioned"] } else { &["domain"] };
    let mut all = parts(cookie);
    let pair = all.next().filter(|pair| !is_ours(pair))?;
    let attributes = all
        .filter(|part| !is_named(part, dropped))
        .chain(is_third_party.then_some(PARTITIONED.as_bytes()));
    Some(std::iter::once(pair).chain(attributes).collect::<Vec<_>>().join(&b"; "[..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apps_cookie_stays_on_its_host_and_cannot_pass_for_ours() {
        let kept = |cookie: &str, is_third_party| {
            kept_to_its_host(cookie.as_bytes(), is_third_party)
                .map(|it| String::from_utf8(it).unwrap())
        };
        let cookie = "id=1; DOMAIN = example.com; Path=/; SameSite=Lax";
        assert_eq!(kept(cookie, false).unwrap(), "id=1; Path=/; SameSite=Lax");
        assert_eq!(kept(cookie, true).unwrap(), format!("id=1; Path=/; {PARTITIONED}"));
        assert_eq!(kept("domain=x", false).unwrap(), "domain=x");
        assert_eq!(kept(&format!(" {PASS_COOKIE}=forged"), false), None);
    }

    #[test]
    fn the_pass_is_found_among_the_apps_cookies_and_outlives_them() {
        let mut request = HeaderMap::new();
        for line in [format!("{PASS_COOKIE}x=1"), format!("id=2; {PASS_COOKIE}=3")] {
            request.append(header::COOKIE, line.parse().unwrap());
        }
        assert_eq!(pass_in(&request), Some("3"));
        let expired: Vec<_> = expiries(&request).collect();
        assert_eq!(expired.len(), 2);
        assert!(expired.iter().all(|cookie| cookie.starts_with("id=;")));
    }

    #[test]
    fn only_a_whole_origin_is_rebased() {
        let moved = |url: &str| rebased(url.as_bytes(), "http://localhost:80", "https://a");
        assert_eq!(moved("http://localhost:80?q").unwrap(), b"https://a?q");
        assert_eq!(moved("http://localhost:80").unwrap(), b"https://a");
        assert_eq!(moved("http://localhost:8080/"), None);
        assert_eq!(moved("http://localhost:80@example.com/"), None);
    }
}
