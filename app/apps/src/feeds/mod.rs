//! Feeds: RSS, Atom and podcasts. The subject is the feed, and then the item that is open.

mod article;

use choir_api::{Feed, FeedItem, Page, WebAddress, endpoints};
use choir_browser::tasks::{Fetched, Tasks, effect};
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Alert, Empty, Icon, IconButton, Loaded, Question};

const STALE_AFTER_MS: i64 = 15 * 60 * 1000;

fn subject_part(window: WindowHandle, place: usize) -> Option<String> {
    window.subject.get()?.split('/').nth(place).map(Into::into)
}

#[component]
pub fn Feeds(window: WindowHandle) -> impl IntoView {
    let (feeds, tasks) = (Fetched::new(|| api::call(endpoints::list_feeds())), Tasks::new());
    let (typed, failure, is_busy) =
        (RwSignal::new(String::new()), RwSignal::new(None), RwSignal::new(false));
    let all = Memo::new(move |_| feeds.read(|page| page.items.clone()).unwrap_or_default());
    let selected = Memo::new(move |_| {
        let chosen = subject_part(window, 0);
        all.with(|all| {
            all.iter().find(|feed| Some(&feed.id.0) == chosen.as_ref()).or(all.first()).cloned()
        })
    });
    let subscribe = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        is_busy.set(true);
        tasks.spawn(async move {
            let added =
                api::submit(endpoints::add_feed(), &WebAddress { url: typed.get_untracked() })
                    .await;
            is_busy.set(false);
            failure.set(added.as_ref().err().cloned());
            if let Ok(feed) = added {
                typed.set(String::new());
                window.set_subject(Some(feed.id.0));
                feeds.refresh();
            }
        });
    };
    let row = move |Feed { id, title, url, .. }| {
        let (subject, host) = (id.0.clone(), url.split('/').nth(2).unwrap_or_default().to_owned());
        view! {
            <button class="entry" aria-current=move || selected.with(|feed| feed.as_ref().is_some_and(|feed| feed.id == id)).to_string() on:click=move |_| window.set_subject(Some(subject.clone()))>
                <span class="mark warning"><Icon icon=icons::LuRss /></span> <strong>{title}</strong> <small>{host}</small>
            </button>
        }
    };
    let nothing = || view! { <Empty icon=icons::LuRss title="No subscriptions yet" text="Paste the address of a feed, a podcast, or a site that has one." /> };
    view! {
        <form class="toolbar address" on:submit=subscribe>
            <input class="input" required data-focus aria-label="Feed address" placeholder="The address of a feed or a site" inputmode="url" spellcheck="false" autocapitalize="off" bind:value=typed />
            <button class="button" disabled=is_busy>"Subscribe"</button>
        </form>
        <Alert problem=failure dismiss=Callback::new(move |()| failure.set(None)) />
        <Loaded from=feeds>
            <Show when=move || selected.with(Option::is_some) fallback=nothing>
                <div class="split">
                    <nav class="sidebar" aria-label="Subscriptions"><For each=move || all.get() key=|feed| (feed.id.clone(), feed.title.clone()) children=row /></nav>
                    <For each=move || selected.get() key=|feed| feed.id.clone() let:feed><FeedView window feeds feed /></For>
                </div>
            </Show>
        </Loaded>
    }
}

#[component]
fn FeedView(window: WindowHandle, feeds: Fetched<Page<Feed>>, feed: Feed) -> impl IntoView {
    let (dialogs, tasks, failure) = (window.desktop.dialogs, Tasks::new(), RwSignal::new(None));
    let (id, title) = (StoredValue::new(feed.id.0), StoredValue::new(feed.title));

    let items =
        Fetched::new(move || async move { api::call(endpoints::list_items(id.get_value())).await });
    let refresh = move || {
        tasks.spawn(async move {
            failure.set(api::call(endpoints::refresh_feed(id.get_value())).await.err());
            items.refresh();
            feeds.refresh();
        });
    };
    effect(move || (js_sys::Date::now() as i64 - feed.fetched_at > STALE_AFTER_MS).then(refresh));
    let remove = move |_| {
        tasks.spawn(async move {
            let question = Question::danger(
                format!("Unsubscribe from {}?", title.get_value()),
                "What you have read and played is forgotten.",
                "Unsubscribe",
            );
            if dialogs.ask(question).await.is_some() {
                failure.set(api::call(endpoints::remove_feed(id.get_value())).await.err());
                feeds.refresh();
            }
        });
    };
    let all = move || items.read(|page| page.items.clone()).unwrap_or_default();
    let open = Memo::new(move |_| {
        subject_part(window, 1).and_then(|key| all().into_iter().find(|item| item.key == key))
    });
    let row = move |item: FeedItem| {
        let FeedItem { key, title, published_at, audio, read, position_seconds, .. } = item;
        let progress = (position_seconds > 0)
            .then(|| format!(" · {} played", choir_api::format::span(position_seconds.into())));
        view! {
            <button class="entry" class:unread=!read on:click=move |_| window.set_subject(Some(format!("{}/{key}", id.read_value())))>
                <span class=if read { "mark neutral" } else { "mark accent" }><Icon icon=if audio.is_some() { icons::LuHeadphones } else { icons::LuNewspaper } /></span>
                <strong>{title}</strong>
                <small>{if read { "Read" } else { "New" }} {published_at.map(|at| view! { " · " <time>{glue::time(at)}</time> })} {progress}</small>
            </button>
        }
    };
    let back = move |_| window.set_subject(Some(id.get_value()));
    view! {
        <div class="detail">
            <header class="detail-head">
                <Show when=move || open.with(Option::is_some)><IconButton icon=icons::LuChevronLeft label="All items" on:click=back /></Show>
                <h3>{title.get_value()}</h3>
                <IconButton icon=icons::LuRefreshCw label="Refresh" on:click=move |_| refresh() />
                <IconButton icon=icons::LuTrash2 label="Unsubscribe" on:click=remove />
            </header>
            <Alert problem=failure />
            <Loaded from=items>
                <div class="scroll feed-items" hidden=move || open.with(Option::is_some)>
                    <For each=all key=|item| (item.key.clone(), item.read, item.position_seconds) children=row />
                    <Show when=move || all().is_empty()><Empty icon=icons::LuRss title="This feed has no items" text="Refresh it later." /></Show>
                </div>
                <For each=move || open.get() key=|item| item.key.clone() let:item><article::Article desktop=window.desktop route=endpoints::mark_item(id.get_value()) items item /></For>
            </Loaded>
        </div>
    }
}
