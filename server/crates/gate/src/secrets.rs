//! Putting secrets in a request's headers, and keeping them out of its reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hyper::header::{HeaderMap, HeaderValue};
use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};

use crate::{Pattern, Target};

/// A shorter one would be found by chance in any download.
const SHORTEST_MASKED: usize = 6;

pub struct Secret {
    pub name: String,
    /// What the sandbox has in its place.
    pub placeholder: String,
    pub value: SecretString,
    pub hosts: Vec<Pattern>,
}

impl Secret {
    pub fn is_for(&self, target: &Target) -> bool {
        self.hosts.iter().any(|host| host.matches(target))
    }

    pub(crate) fn is_in(&self, headers: &HeaderMap) -> bool {
        headers.values().any(|value| self.substituted(value).is_some())
    }

    /// git, pip and registries' clients send a password in base64, so that is looked into.
    fn substituted(&self, value: &HeaderValue) -> Option<String> {
        let text = str::from_utf8(value.as_bytes()).ok()?;
        let swap = |text: &str| {
            text.contains(&self.placeholder)
                .then(|| text.replace(&self.placeholder, self.value.expose_secret()))
        };
        swap(text).or_else(|| {
            let (scheme, login) =
                text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
            let login = String::from_utf8(BASE64_STANDARD.decode(login.trim()).ok()?).ok()?;
            Some(format!("{scheme} {}", BASE64_STANDARD.encode(swap(&login)?)))
        })
    }
}

/// As it is, and as it stands inside any base64 text, such as an earlier Basic login.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let encoded = move |before: usize| {
        let text = BASE64_STANDARD.encode(" ".repeat(before) + value);
        text[(before * 4).div_ceil(3)..(before + value.len()) * 4 / 3].to_owned()
    };
    (0..3).map(encoded).chain([value.into()])
}

/// Returns what must not come back.
pub fn substitute(secrets: &[Secret], headers: &mut HeaderMap) -> Mask {
    let values = secrets.iter().map(|secret| secret.value.expose_secret());
    let mut hidden: Vec<String> =
        values.filter(|value| value.len() >= SHORTEST_MASKED).flat_map(spellings).collect();
    for value in headers.values_mut() {
        for secret in secrets {
            let Some(text) = secret.substituted(value) else { continue };
            let is_encoded = !text.contains(secret.value.expose_secret());
            hidden
                .extend(text.split_once(' ').filter(|_| is_encoded).map(|(_, login)| login.into()));
            if let Ok(filled) = HeaderValue::from_bytes(text.as_bytes()) {
                *value = filled;
                value.set_sensitive(true);
            }
        }
    }
    hidden.retain(|text| text.len() >= SHORTEST_MASKED);
    // So that one which holds another is hidden whole.
    hidden.sort_by_key(|text| std::cmp::Reverse(text.len()));
    Mask { hidden, held: Vec::new() }
}

/// Writes stars over secrets, since a server may quote a request. Lengths stay as they were.
pub struct Mask {
    hidden: Vec<String>,
    /// An end that may be a secret's start.
    held: Vec<u8>,
}

impl Mask {
    pub fn headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut() {
            let mut bytes = value.as_bytes().to_vec();
            self.cover(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// All that is safe to pass on so far.
    pub fn push(&mut self, chunk: &[u8]) -> Bytes {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(chunk);
        self.cover(&mut bytes);
        let begun = |secret: &String| {
            (1..secret.len()).rfind(|length| bytes.ends_with(&secret.as_bytes()[..*length]))
        };
        let unsure = self.hidden.iter().filter_map(begun).max().unwrap_or(0);
        self.held = bytes.split_off(bytes.len() - unsure);
        bytes.into()
    }

    pub fn finish(self) -> Bytes {
        self.held.into()
    }

    fn cover(&self, bytes: &mut [u8]) {
        for secret in &self.hidden {
            for at in memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes[at..at + secret.len()].fill(b'*');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(values: &[&str]) -> (Vec<String>, Mask) {
        let secret = Secret {
            name: "A".into(),
            placeholder: "stand-in".into(),
            value: "real-key".into(),
            hosts: Vec::new(),
        };
        let mut headers = HeaderMap::new();
        values.iter().for_each(|value| _ = headers.append("x", value.parse().unwrap()));
        let mask = substitute(&[secret], &mut headers);
        (headers.values().map(|value| value.to_str().unwrap().into()).collect(), mask)
    }

    #[test]
    fn a_placeholder_is_replaced_in_the_clear_and_in_a_basic_login() {
        let basic = |login| format!("Basic {}", BASE64_STANDARD.encode(login));
        let (values, mut mask) =
            sent(&["Bearer stand-in", &basic("me:stand-in"), &basic("me:other"), "Basic ?"]);
        assert_eq!(
            values,
            ["Bearer real-key", &basic("me:real-key"), &basic("me:other"), "Basic ?"]
        );
        assert_eq!(mask.push(format!("{}.", values[1]).as_bytes()), "Basic ****************.");
    }

    #[test]
    fn an_earlier_basic_login_is_masked_whatever_its_name() {
        for name in ["a", "ab", "abc"] {
            let seen = sent(&[])
                .1
                .push((BASE64_STANDARD.encode(format!("{name}:real-key")) + ".").as_bytes());
            assert!(seen.iter().filter(|byte| **byte == b'*').count() >= 10, "{seen:?}");
        }
    }

    #[test]
    fn a_secret_is_masked_wherever_the_reply_is_cut_and_nothing_else_is_held_back() {
        let reply = b"a real-key, rereal-keyreal-key, real-ke";
        for size in 1..=reply.len() {
            let mut mask = sent(&[]).1;
            let mut seen: Vec<u8> = reply.chunks(size).flat_map(|chunk| mask.push(chunk)).collect();
            seen.extend(mask.finish());
            assert_eq!(seen, b"a ********, re****************, real-ke", "{size}");
        }
        assert_eq!(sent(&[]).1.push(b"data: 1\n\n"), "data: 1\n\n");
    }
}
