//! A model's Markdown. It may have been steered by a file that it read, so it gets no HTML, no
//! images (fetching one would send data out) and only web links.

use leptos::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[component]
pub fn Markdown(text: String) -> impl IntoView {
    view! { <div class="markdown" inner_html=to_html(&text)></div> }
}

fn to_html(text: &str) -> String {
    let mut open_links = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| match event {
            Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
                open_links.push(is_web);
                is_web.then_some(event)
            }
            Event::End(TagEnd::Link) => open_links.pop()?.then_some(event),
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
    fn a_models_text_cannot_run_or_fetch_anything() {
        let html = to_html(
            "<img src=x onerror=a()>\n\n![alt](https://x.example/a.png) [js](javascript:a()) **b** [ok](https://x.example)",
        );
        assert!(!html.contains("<img") && !html.contains("javascript:"), "{html}");
        assert!(html.contains("&lt;img") && html.contains("<strong>b</strong>"), "{html}");
        assert_eq!((html.matches("<a target=").count(), html.matches("</a>").count()), (1, 1));
    }
}
