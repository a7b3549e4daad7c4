//! Puts a script of ours at the start of an app's page.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use futures::{StreamExt, stream};

use crate::headers;

/// Judges the boot of a forced release. Nothing else has looked at such a release, and the person
/// was promised that it is rolled back if it fails.
pub const WATCHER: &str = r#"<script src="/.choir/kit/watch.js"></script>"#;
/// Sends a page's calls to `localhost` to its sandbox.
pub const PORTS: &str = r#"<script src="/.choir/kit/ports.js"></script>"#;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Enough for a doctype, and for a comment before it.
const OPENING_BYTES: usize = 1024;

/// So that the app sends the whole page, as it is.
pub fn ask_for_plain_page(request: &mut HeaderMap) {
    for name in [header::ACCEPT_ENCODING, header::IF_NONE_MATCH, header::IF_MODIFIED_SINCE] {
        request.remove(name);
    }
}

/// Whether the page's own policy lets it load one.
pub fn are_allowed_in(reply: &HeaderMap) -> bool {
    reply.get_all(header::CONTENT_SECURITY_POLICY).iter().all(|policy| {
        let rules = || policy.to_str().unwrap_or_default().split(';').map(str::trim);
        let rule = ["script-src-elem", "script-src", "default-src"]
            .into_iter()
            .find_map(|name| rules().find(|it| it.split_whitespace().next() == Some(name)));
        rule.is_none_or(|rule| rule.contains("'self'") && !rule.contains("'strict-dynamic'"))
    })
}

pub fn added_to(mut reply: Response, script: &'static str) -> Response {
    let is_page = headers::text(reply.headers(), "content-type")
        .is_some_and(|it| it.starts_with("text/html"));
    if !is_page
        || reply.status() != StatusCode::OK
        || headers::is_download(reply.headers())
        || reply.headers().contains_key(header::CONTENT_ENCODING)
    {
        return reply;
    }
    for name in [header::CONTENT_LENGTH, header::ETAG] {
        reply.headers_mut().remove(name);
    }
    reply.map(|body| {
        let page = async move {
            let (mut rest, mut opening) = (body.into_data_stream().fuse(), Vec::new());
            let mut failure = None;
            while opening.len() < OPENING_BYTES
                && place_in(&opening).is_none()
                && !has_begun(&opening)
            {
                match rest.next().await {
                    Some(Ok(chunk)) => opening.extend(chunk),
                    end => {
                        failure = end;
                        break;
                    }
                }
            }
            let start =
                if opening.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            let (before, after) = opening.split_at(place_in(&opening).unwrap_or(start));
            // A page in UTF-16 is left alone.
            let script = if opening.contains(&0) { "" } else { script };
            let opening = Bytes::from([before, script.as_bytes(), after].concat());
            stream::iter([Ok(opening)].into_iter().chain(failure)).chain(rest)
        };
        Body::from_stream(stream::once(page).flatten())
    })
}

/// After the doctype, since anything before that would change how the page is laid out.
fn place_in(opening: &[u8]) -> Option<usize> {
    let opening = &opening[..opening.len().min(OPENING_BYTES)];
    let start = opening.windows(9).position(|word| word.eq_ignore_ascii_case(b"<!doctype"))?;
    Some(start + opening[start..].iter().position(|byte| *byte == b'>')? + 1)
}

/// Whether it has an element, so that no doctype can follow.
fn has_begun(opening: &[u8]) -> bool {
    opening.windows(2).any(|pair| pair[0] == b'<' && pair[1].is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_that_counts_is_the_one_for_script_elements() {
        let allows = |policy: &'static str| {
            let value = header::HeaderValue::from_static(policy);
            are_allowed_in(&HeaderMap::from_iter([(header::CONTENT_SECURITY_POLICY, value)]))
        };
        assert!(allows("script-src-attr 'none'; script-src 'self'"));
        assert!(allows("script-src 'none'; script-src-elem 'self'"));
        assert!(!allows("default-src 'self'; script-src 'none'"));
    }
}
