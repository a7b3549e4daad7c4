//! Whether a site lets other pages frame it.

use choir_gate::Gate;
use reqwest::header::{CONTENT_SECURITY_POLICY, HeaderMap, X_FRAME_OPTIONS};

/// False if the site cannot be asked, since the person's browser may reach what the server may not.
pub async fn refuses_framing(gate: &Gate, url: &str, origin: &str) -> bool {
    let Ok(url) = url.parse() else { return false };
    gate.fetch(url).await.is_ok_and(|reply| refuses(reply.headers(), origin))
}

/// `frame-ancestors` wins over the older header.
fn refuses(headers: &HeaderMap, origin: &str) -> bool {
    let text = |name| {
        headers
            .get_all(name)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .collect::<Vec<_>>()
            .join(",")
            .to_lowercase()
    };
    let (policy, options) = (text(CONTENT_SECURITY_POLICY), text(X_FRAME_OPTIONS));
    let lists: Vec<&str> = policy
        .split([';', ','])
        .filter_map(|rule| rule.trim().strip_prefix("frame-ancestors"))
        .collect();
    let admits = |source: &str| {
        let (start, end) = source.split_once('*').unwrap_or((source, source));
        (source.ends_with(':') && origin.starts_with(source))
            || (origin.contains(start) && origin.ends_with(end))
    };
    match lists.is_empty() {
        true => options.contains("deny") || options.contains("sameorigin"),
        false => lists.iter().any(|list| !list.split_whitespace().any(admits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_that_names_us_wins_over_the_older_header() {
        for (policy, refused) in [
            ("", true),
            ("frame-ancestors 'self'", true),
            ("frame-ancestors *", false),
            ("a b; frame-ancestors https://*.example", false),
            ("frame-ancestors https:", false),
        ] {
            let headers = HeaderMap::from_iter([
                (CONTENT_SECURITY_POLICY, policy.parse().unwrap()),
                (X_FRAME_OPTIONS, "DENY".parse().unwrap()),
            ]);
            assert_eq!(refuses(&headers, "https://choir.example"), refused, "{policy}");
        }
        assert!(!refuses(&HeaderMap::new(), "https://choir.example"));
    }
}
