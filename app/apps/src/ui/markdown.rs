//! Markdown that a model may have written. It may have been steered by a file that it read, so it
//! gets no HTML, no image from outside (fetching one would send data out) and only links to
//! the web or to the workspace's files.

use choir_api::WsPath;
use choir_desktop::apps::opening;
use leptos::ev::MouseEvent;
use leptos::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::FileLinks;
use super::file_links::Mention;

/// `images` is the URL of the folder that relative images are in. Without it, none is shown.
/// With `links`, the path of a file that exists opens it.
#[component]
pub fn Markdown(
    text: String,
    #[prop(optional)] images: Option<String>,
    #[prop(optional_no_strip)] links: Option<FileLinks>,
) -> impl IntoView {
    let url_of = move |path: &WsPath| {
        links.filter(|links| links.exists(path)).map(|links| opening::file_url(links.space, path))
    };
    let open = move |event: MouseEvent| {
        let link = event_target::<web_sys::Element>(&event).closest("a[data-path]").ok()??;
        let (space, path) = (links?.space, WsPath::decode(&link.get_attribute("data-path")?).ok()?);
        event.prevent_default();
        match link.get_attribute("data-line").and_then(|line| line.parse().ok()) {
            Some(line) => opening::open_at_line(space, &path, line),
            None => opening::open(space, &path, false),
        }
        Some(())
    };
    view! { <div class="markdown" inner_html=move || to_html(&text, images.as_deref(), &url_of) on:click=move |event| _ = open(event)></div> }
}

/// The start of a link to the file, if there is one.
fn file_link(
    mention: &Mention,
    url_of: &dyn Fn(&WsPath) -> Option<String>,
) -> Option<Event<'static>> {
    // Both are percent-encoded, so neither can end its attribute.
    let (url, path) = (url_of(&mention.path)?, mention.path.encoded());
    let line = mention.line.map(|line| line.to_string()).unwrap_or_default();
    let tag = format!(r#"<a data-path="{path}" data-line="{line}" href="{url}">"#);
    Some(Event::InlineHtml(tag.into()))
}

/// The address of an image, if it stays among the workspace's files.
fn image_url(folder: &str, relative: &str) -> Option<String> {
    let (files, within) = folder.split_once("/files/")?;
    let mut parts: Vec<&str> = within.split_terminator('/').collect();
    for part in relative.split('/') {
        match part.to_lowercase().replace("%2e", ".").as_str() {
            "" => return None,
            "." => {}
            ".." => drop(parts.pop()?),
            name if name.contains([':', '\\', '?', '#']) => return None,
            _ => parts.push(part),
        }
    }
    Some(format!("{files}/files/{}", parts.join("/")))
}

/// Plain text, with a link around each path in it.
fn linked(text: &str, url_of: &dyn Fn(&WsPath) -> Option<String>) -> Vec<Event<'static>> {
    let plain = |part: &str| Event::Text(part.to_owned().into());
    let (mut events, mut done) = (Vec::new(), 0);
    for (range, mention) in Mention::all_in(text) {
        let Some(start) = file_link(&mention, url_of) else { continue };
        let before = plain(&text[done..range.start]);
        done = range.end;
        events.extend([before, start, plain(&text[range]), Event::End(TagEnd::Link)]);
    }
    events.push(plain(&text[done..]));
    events
}

fn to_html(text: &str, images: Option<&str>, url_of: &dyn Fn(&WsPath) -> Option<String>) -> String {
    let parser = Parser::new_ext(
        text,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    );
    let link_to = |text: &str| file_link(&Mention::parse(text)?, url_of);
    let (link_end, mut events) = (Event::End(TagEnd::Link), Vec::new());
    // For each open link, image and code block: whether its tags are kept.
    let mut open = Vec::new();
    for event in TextMergeStream::new(parser) {
        let start = match event {
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => images
                .and_then(|folder| image_url(folder, &dest_url))
                .map(|url| Event::Start(Tag::Image { link_type, dest_url: url.into(), title, id })),
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                let file = || link_to(&dest_url.replace("%20", " "));
                if is_web { Some(event) } else { file() }
            }
            Event::Start(Tag::CodeBlock(_)) => Some(event),
            other => {
                match other {
                    Event::End(TagEnd::Link | TagEnd::Image | TagEnd::CodeBlock) => {
                        events.extend((open.pop() == Some(true)).then_some(other))
                    }
                    Event::Html(html) | Event::InlineHtml(html) => events.push(Event::Text(html)),
                    Event::Code(ref code) if open.is_empty() => match link_to(code) {
                        Some(start) => events.extend([start, other, link_end.clone()]),
                        None => events.push(other),
                    },
                    Event::Text(text) if open.is_empty() => events.extend(linked(&text, url_of)),
                    _ => events.push(other),
                }
                continue;
            }
        };
        open.push(start.is_some());
        events.extend(start);
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    // Text is escaped by now, so these match only the tags made above. Code scrolls, also by keys.
    html.replace("<a href=", "<a target=\"_blank\" rel=\"noreferrer\" href=")
        .replace("<input ", "<input aria-label=\"Done\" ")
        .replace("<pre>", "<pre tabindex=\"0\">")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_comes_only_from_the_workspace() {
        let found = ["a.png", "./../b/a.png", "../../a", "../%2E%2e/a", "//x.example/a", "data:a"]
            .map(|relative| image_url("/w/files/docs/", relative));
        assert_eq!(
            found.each_ref().map(Option::as_deref),
            [Some("/w/files/docs/a.png"), Some("/w/files/b/a.png"), None, None, None, None]
        );
    }

    #[test]
    fn only_the_path_of_a_file_that_exists_is_a_link() {
        let url_of = |path: &WsPath| (path.to_string() == "a_b/c.rs").then(|| "/url".into());
        let text = "a_b/c.rs:3, `a_b/c.rs`, [it](/workspace/a_b/c.rs#L7), `no.rs` [no](no.rs)\n```\na_b/c.rs\n```";
        let link = |line| format!(r#"<a data-path="a_b/c.rs" data-line="{line}" href="/url">"#);
        let expected = format!(
            "<p>{}a_b/c.rs:3</a>, {}<code>a_b/c.rs</code></a>, {}it</a>, <code>no.rs</code> no</p>\n<pre tabindex=\"0\"><code>a_b/c.rs\n</code></pre>\n",
            link("3"),
            link(""),
            link("7")
        );
        assert_eq!(to_html(text, None, &url_of), expected);
    }

    #[test]
    fn a_task_list_has_boxes() {
        let html = to_html("- [x] a\n- [ ] b", None, &|_| None);
        assert_eq!(
            (html.matches("<input aria-label").count(), html.matches("checked").count()),
            (2, 1)
        );
    }

    #[test]
    fn a_models_text_cannot_run_or_fetch_anything() {
        let html = to_html(
            "<img src=x onerror=a()>\n\n![alt](https://x.example/a.png) [js](javascript:a()) **b** [ok](https://x.example)",
            Some("/w/files/"),
            &|_| None,
        );
        assert!(!html.contains("<img") && !html.contains("javascript:"), "{html}");
        assert!(html.contains("&lt;img") && html.contains("<strong>b</strong>"), "{html}");
        assert_eq!((html.matches("<a target=").count(), html.matches("</a>").count()), (1, 1));
    }
}
