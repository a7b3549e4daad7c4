//! From a feed's bytes to its items.

use std::collections::HashSet;
use std::sync::LazyLock;

use ammonia::UrlRelative;
use choir_api::FeedItem;
use feed_rs::model::{Entry, Text};
use regex::Regex;
use sha2::{Digest, Sha256};
use url::Url;

use super::{shape, tidy};
use crate::pattern;

pub const NOT_A_FEED: &str =
    "It is not RSS, Atom or a JSON feed, or it is damaged. Check the address.";
const MAX_ITEMS: usize = 500;
const HTML_BYTES: usize = 64 * 1024;
const URL_BYTES: usize = 2000;
const TITLE_CHARS: usize = 300;
const AUDIO_ENDINGS: [&str; 7] = [".mp3", ".m4a", ".aac", ".ogg", ".opus", ".wav", ".flac"];

static FEED_LINK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)<link\s[^>]*application/(?:rss\+xml|atom\+xml|feed\+json)[^>]*>")
});
static HREF: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)\shref\s*=\s*["']?([^"'\s>]+)"#));
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)</?(?:a|b|i|p|br|em|strong|span|code|div)\b[^>]*>"));

pub enum Found {
    Feed {
        title: String,
        items: Vec<FeedItem>,
    },
    /// It is a page, which names its feed.
    Link(Url),
}

pub fn parse(bytes: &[u8], content_type: &str, base: &Url) -> Result<Found, String> {
    let text = tidy::decoded(bytes, content_type);
    let is_json = text.trim_start().starts_with('{');
    let source = if is_json { text.clone() } else { tidy::well_formed(&text) };
    // Its own fallback is a random id, which would make each item new at every refresh.
    let parser = feed_rs::parser::Builder::new()
        .base_uri(Some(base))
        .id_generator(|_, _, _| String::new())
        .build();
    let checked = if is_json { Ok(()) } else { shape::check(&source) };
    let mut feed = match checked.and_then(|()| parser.parse(source.as_bytes()).or(Err(NOT_A_FEED)))
    {
        Ok(feed) => feed,
        Err(why) => return named_feed(&text, base).map(Found::Link).ok_or(why.into()),
    };
    // Some list their oldest first. A date that is missing says nothing of the order.
    let dates = || feed.entries.iter().filter_map(|entry| entry.published.or(entry.updated));
    if dates().next() < dates().next_back() {
        feed.entries.reverse();
    }
    let (mut seen, newest) = (HashSet::new(), feed.entries.iter().take(2 * MAX_ITEMS));
    let items = newest
        .map(|entry| item(entry, base))
        .filter(|item| seen.insert(item.key.clone()))
        .take(MAX_ITEMS)
        .collect();
    Ok(Found::Feed {
        title: plain(feed.title.as_ref()).unwrap_or(base.host_str().unwrap_or_default().into()),
        items,
    })
}

fn named_feed(page: &str, base: &Url) -> Option<Url> {
    let address = &HREF.captures(FEED_LINK.find(page)?.as_str())?[1];
    web_url(base, &html_escape::decode_html_entities(address))
}

fn web_url(base: &Url, address: &str) -> Option<Url> {
    let url = base.join(address.trim()).ok()?;
    (["http", "https"].contains(&url.scheme()) && url.as_str().len() <= URL_BYTES).then_some(url)
}

fn sanitised(body: &str, base: Url) -> String {
    let clean = |relative| {
        ammonia::Builder::default()
            // Fetching an image would tell its host what the person reads.
            .rm_tags(["img", "map", "area"])
            .url_schemes(["http", "https", "mailto"].into())
            .url_relative(relative)
            .set_tag_attribute_value("a", "target", "_blank")
            .clean(&body[..body.floor_char_boundary(HTML_BYTES)])
            .to_string()
    };
    // Each relative link grows by the length of the base.
    Some(clean(UrlRelative::RewriteWithBase(base)))
        .filter(|html| html.len() <= 4 * HTML_BYTES)
        .unwrap_or_else(|| clean(UrlRelative::Deny))
}

fn plain(text: Option<&Text>) -> Option<String> {
    let bare = MARKUP.replace_all(&text?.content, "");
    let words =
        html_escape::decode_html_entities(&bare).split_whitespace().collect::<Vec<_>>().join(" ");
    Some(words.chars().take(TITLE_CHARS).collect()).filter(|words: &String| !words.is_empty())
}

fn item(entry: &Entry, base: &Url) -> FeedItem {
    let is_audio = |kind: &str, url: &Url| {
        kind.starts_with("audio/")
            || AUDIO_ENDINGS.iter().any(|ending| url.path().to_lowercase().ends_with(ending))
    };
    let enclosed = entry.media.iter().flat_map(|media| &media.content).filter_map(|content| {
        Some((
            content.content_type.as_ref().map(ToString::to_string).unwrap_or_default(),
            web_url(base, content.url.as_ref()?.as_str())?,
        ))
    });
    let links = |relation: &'static str| {
        entry
            .links
            .iter()
            .filter(move |link| link.rel.as_deref().unwrap_or("alternate") == relation)
    };
    let linked = links("enclosure").filter_map(|link| {
        Some((link.media_type.clone().unwrap_or_default(), web_url(base, &link.href)?))
    });
    let audio = enclosed.chain(linked).find(|(kind, url)| is_audio(kind, url)).map(|(_, url)| url);
    let link = links("alternate").find_map(|link| web_url(base, &link.href));

    let described =
        entry.summary.as_ref().or(entry.media.iter().find_map(|media| media.description.as_ref()));
    let body = entry
        .content
        .as_ref()
        .and_then(|content| content.body.as_deref())
        .or(described.map(|text| &*text.content))
        .unwrap_or_default();
    let html = sanitised(body, link.clone().unwrap_or(base.clone()));
    let title = plain(entry.title.as_ref());

    // A host's query often carries a token that changes at each fetch.
    let places = [&link, &audio].map(|url| {
        url.as_ref()
            .map_or("", |url| if Some(url) == audio.as_ref() { url.path() } else { url.as_str() })
    });
    let identity = [&entry.id, title.as_ref().unwrap_or(&html), places[0], places[1]].join("\n");
    FeedItem {
        key: hex::encode(&Sha256::digest(identity)[..12]),
        title: title
            .or_else(|| plain(described).map(|text| choir_api::headline(&text)))
            .unwrap_or("Untitled".into()),
        link: link.map(Into::into),
        published_at: entry.published.or(entry.updated).map(|at| at.timestamp_millis()),
        html,
        audio: audio.map(Into::into),
        read: false,
        position_seconds: 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rss version=\"2.0\"><channel><title>Café &amp; tides</title>\n\
        <item><guid>1</guid><title>Ebb flow</title><link>https://sea.example/a?x=1&amp;y=2</link><pubDate>Tue, 02 Jan 2024 10:00:00 GMT</pubDate>\
        <description><![CDATA[<p>Slack &amp; still</p>]]></description><enclosure url=\"https://sea.example/show/a.mp3\" type=\"audio/mpeg\" length=\"1\"/></item>\n\
        <item><guid>1</guid><title>Neap</title></item></channel></rss>";

    fn read(bytes: &[u8]) -> (String, Vec<FeedItem>) {
        match parse(bytes, "text/xml", &"https://sea.example/show/feed".parse().unwrap()) {
            Ok(Found::Feed { title, items }) => (title, items),
            _ => panic!("not a feed: {}", String::from_utf8_lossy(bytes)),
        }
    }

    #[test]
    fn an_untidy_feed_reads_as_the_clean_one() {
        let clean = read(CLEAN.as_bytes());
        assert_eq!(
            (clean.0.as_str(), clean.1.len(), clean.1[0].published_at),
            ("Café & tides", 2, Some(1_704_189_600_000))
        );
        assert_eq!(
            (clean.1[0].audio.as_deref(), clean.1[0].html.as_str()),
            (Some("https://sea.example/show/a.mp3"), "<p>Slack &amp; still</p>")
        );

        let changed = |from, to| CLEAN.replace(from, to).into_bytes();
        let latin = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
        let second = "<item><guid>1</guid><title>Neap</title></item>";
        for untidy in [
            changed("Ebb flow", "Ebb&nbsp;flow"),
            changed("Ebb flow", "\n  <![CDATA[<b>Ebb</b> flow]]> "),
            changed("Ebb flow", "Ebb \u{b}flow"),
            changed("é &amp;", "&eacute; &"),
            changed("&amp;y", "&y"),
            changed("https://sea.example/show/a.mp3", "a.mp3"),
            changed(" type=\"audio/mpeg\" length=\"1\"", " length=\"\""),
            changed("\n", "\r\n"),
            changed("<?xml", "\u{feff}\n <?xml"),
            changed("<?xml", "<b>Warning</b>: on line 3\n<?xml"),
            changed("UTF-8", "ISO-8859-1"),
            changed("<title>Neap</title>", "<title>Neap</title><pubDate>last Tuesday</pubDate>"),
            changed(second, &second.repeat(2)),
            latin(CLEAN),
            latin(&CLEAN.replace("UTF-8", "ISO-8859-1")),
            format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            assert_eq!(read(&untidy), clean, "{}", String::from_utf8_lossy(&untidy));
        }
    }

    #[test]
    fn a_small_feed_cannot_take_the_stack_or_the_memory() {
        let feed = |inside: String| {
            format!(
                r#"<rss version="2.0" xmlns:m="http://search.yahoo.com/mrss/"><channel><item>{inside}</item></channel></rss>"#
            )
        };
        let base = "https://sea.example/".parse().unwrap();
        for inside in [
            "<m:group>".repeat(60_000),
            "<a>".repeat(60_000),
            "<item/><m:group><m:content url='a'/></m:group>".repeat(9),
            "<a/>".repeat(250_000),
            format!("<a xml:base='{}/'>", "a".repeat(99)).repeat(6),
        ] {
            let refusal = parse(feed(inside).as_bytes(), "", &base).err();
            assert!(refusal.is_some_and(|why| why.contains("too complex")));
        }
        assert!(parse(feed("<![CDATA[&".repeat(100_000)).as_bytes(), "", &base).is_err());
        let links = format!(
            "<link>https://sea.example/{}</link><description><![CDATA[{}]]></description>",
            "a".repeat(1900),
            "<a href=#>".repeat(2000)
        );
        assert!(read(feed(links).as_bytes()).1[0].html.len() < 4 * HTML_BYTES);
    }

    #[test]
    fn an_item_can_neither_run_nor_fetch_anything() {
        let atom = r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>a</title><link href="javascript:a()"/><link rel="enclosure" href="/b.ogg"/>
            <content type="html">&lt;img src=//x onerror=a()>&lt;script>a()&lt;/script>&lt;a href="/c" onclick="a()">c&lt;/a></content></entry></feed>"#;
        let item = read(atom.as_bytes()).1.remove(0);
        assert_eq!((item.link, item.audio.as_deref()), (None, Some("https://sea.example/b.ogg")));
        assert!(
            item.html.starts_with("<a href=\"https://sea.example/c\"")
                && !item.html.contains("a()"),
            "{}",
            item.html
        );
    }
}
