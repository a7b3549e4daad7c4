//! Markdown that a model may have written. It may have been steered by a file that it read, so it
//! gets no HTML, no image from outside (fetching one would send data out) and only web links.

use leptos::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// `images` is the URL of the folder that relative images are in. Without it, none is shown.
#[component]
pub fn Markdown(text: String, #[prop(optional)] images: Option<String>) -> impl IntoView {
    view! { <div class="markdown" inner_html=to_html(&text, images.as_deref())></div> }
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

fn to_html(text: &str, images: Option<&str>) -> String {
    let mut open_links = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| match event {
            Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
            Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
                let url = images.and_then(|folder| image_url(folder, &dest_url));
                open_links.push(url.is_some());
                Some(Event::Start(Tag::Image { link_type, dest_url: url?.into(), title, id }))
            }
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                open_links.push(is_web);
                is_web.then_some(event)
            }
            Event::End(TagEnd::Link | TagEnd::Image) => open_links.pop()?.then_some(event),
            other => Some(other),
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    // Text is escaped by now, so this matches only the links made above.
    html.replace("<a href=", "<a target=\"_blank\" rel=\"noreferrer\" href=")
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
    fn a_models_text_cannot_run_or_fetch_anything() {
        let html = to_html(
            "<img src=x onerror=a()>\n\n![alt](https://x.example/a.png) [js](javascript:a()) **b** [ok](https://x.example)",
            Some("/w/files/"),
        );
        assert!(!html.contains("<img") && !html.contains("javascript:"), "{html}");
        assert!(html.contains("&lt;img") && html.contains("<strong>b</strong>"), "{html}");
        assert_eq!((html.matches("<a target=").count(), html.matches("</a>").count()), (1, 1));
    }
}
