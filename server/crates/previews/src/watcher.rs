//! Puts the script that judges a page's boot into the pages of a forced release. Nothing else has
//! looked at such a release, and the person was promised that it is rolled back if it fails.

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use futures::{StreamExt, stream};

use crate::headers;

const SCRIPT: &[u8] = br#"<script src="/.choir/kit/watch.js"></script>"#;
/// Enough for a doctype, and for a comment before it.
const OPENING_BYTES: usize = 1024;

/// So that the app sends the whole page, as it is.
pub fn ask_for_plain_page(request: &mut HeaderMap) {
    for name in [header::ACCEPT_ENCODING, header::IF_NONE_MATCH, header::IF_MODIFIED_SINCE] {
        request.remove(name);
    }
}

pub fn added_to(mut reply: Response) -> Response {
    let is_page = headers::text(reply.headers(), "content-type")
        .is_some_and(|it| it.starts_with("text/html"));
    if !is_page
        || !reply.status().is_success()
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
            while opening.len() < OPENING_BYTES && place_in(&opening).is_none() {
                match rest.next().await {
                    Some(Ok(chunk)) => opening.extend(chunk),
                    end => {
                        failure = end;
                        break;
                    }
                }
            }
            let (before, after) = opening.split_at(place_in(&opening).unwrap_or(0));
            let opening = Bytes::from([before, SCRIPT, after].concat());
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
