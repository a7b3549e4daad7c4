//! Turns a feed as publishers really write it into well-formed UTF-8 XML.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use regex::{Captures, Regex};

use crate::pattern;

static CHARSET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(?:encoding|charset)\s*=\s*["']?([\w-]+)"#));
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)^.*?<\?xml\s.*?\?>"));
static AMPERSAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)<!\[CDATA\[.*?(?:\]\]>|\z)|&(#\d+;|#[xX][0-9a-fA-F]+;|\w+;)?"));

/// Labels are often wrong, and bytes that are valid UTF-8 hardly ever mean anything else.
pub fn decoded(bytes: &[u8], content_type: &str) -> String {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let labelled = [content_type, &head]
        .into_iter()
        .filter_map(|text| Encoding::for_label(CHARSET.captures(text)?[1].as_bytes()));
    let encoding = match str::from_utf8(bytes) {
        Ok(_) => UTF_8,
        Err(_) => labelled.into_iter().find(|encoding| *encoding != UTF_8).unwrap_or(WINDOWS_1252),
    };
    // This also heeds a byte order mark.
    encoding.decode(bytes).0.replace(
        |character: char| character.is_ascii_control() && !"\t\r\n".contains(character),
        "",
    )
}

pub fn well_formed(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(1000)];
    let body = &text[DECLARATION.find(head).map_or(0, |declaration| declaration.end())..];
    let fix = |found: &Captures| match (&found[0], found.get(1).map(|name| name.as_str())) {
        ("&", _) => "&amp;".into(),
        (section, None) | (section, Some("amp;" | "lt;" | "gt;" | "quot;" | "apos;")) => {
            section.into()
        }
        (entity, _) => {
            html_escape::encode_safe(&html_escape::decode_html_entities(entity)).into_owned()
        }
    };
    AMPERSAND.replace_all(body.trim_start(), fix).into()
}
