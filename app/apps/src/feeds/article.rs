//! One item of a feed. Opening it marks it read, and playing it keeps the place.

use choir_api::endpoints::Route;
use choir_api::{FeedItem, FeedMark, Page};
use choir_browser::api::{self, problem};
use choir_browser::glue;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::Desktop;
use leptos::prelude::*;

use crate::ui::{Alert, Played, Player};

const KEEP_PLACE_EVERY_SECONDS: u32 = 5;

#[component]
pub fn Article(
    desktop: Desktop,
    route: Route<FeedMark, ()>,
    items: Fetched<Page<FeedItem>>,
    item: FeedItem,
) -> impl IntoView {
    let FeedItem { key, title, link, published_at, html, audio, read, position_seconds } = item;
    let (kept, failure) = (StoredValue::new(position_seconds), RwSignal::new(None));
    let mark = Callback::new(move |position_seconds: u32| {
        kept.set_value(position_seconds);
        items.value.update(|page| {
            let own = page
                .iter_mut()
                .flatten()
                .flat_map(|page| &mut page.items)
                .filter(|item| item.key == key);
            own.for_each(|item| (item.read, item.position_seconds) = (true, position_seconds));
        });
        let (route, mark) =
            (route.clone(), FeedMark { key: key.clone(), read: true, position_seconds });
        desktop.tasks.spawn(async move { drop(api::submit(&route, &mark).await) });
    });
    effect(move || (!read).then(|| untrack(|| mark.run(position_seconds))));
    let report = Callback::new(move |played| match played {
        Played::To(at) if (at as u32).abs_diff(kept.get_value()) < KEEP_PLACE_EVERY_SECONDS => {}
        Played::To(at) | Played::Paused(at) => mark.run(at as u32),
        Played::Ended => mark.run(0),
        Played::Failed => failure.set(Some(problem(
            "This episode cannot be reached, or this browser cannot play it. Try downloading it.",
        ))),
    });
    let outside = |(label, href): (&'static str, Option<String>)| {
        href.map(|href| view! { <a href=href target="_blank" rel="noreferrer">{label}</a> })
    };
    let (names, links) = (
        Signal::stored((title.clone(), String::new())),
        [("Open the page", link), ("Download", audio.clone())].map(outside),
    );
    view! {
        <article class="scroll padded article" tabindex="0">
            <h2>{title}</h2>
            <p class="byline">{published_at.map(|at| view! { <time class="muted">{glue::time(at)}</time> })} {links}</p>
            {audio.map(|src| view! { <Player src names speed=RwSignal::new(1.0) start=position_seconds.into() report /> })}
            <Alert problem=failure />
            // The server has sanitised it.
            <div class="markdown" inner_html=html></div>
        </article>
    }
}
