//! What a search finds beneath a folder, by name and by content.

use std::time::Duration;

use choir_api::{Hit, Hits, WsPath, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Fetched, sleep};
use choir_desktop::apps::opening;
use leptos::prelude::*;

use super::Browser;
use crate::ui::{Icon, Loaded};

const TYPING_PAUSE: Duration = Duration::from_millis(200);

#[component]
pub fn Results(browser: Browser, folder: WsPath) -> impl IntoView {
    let (space, folder) = (browser.window.space, StoredValue::new(folder.encoded()));
    let row = move |hit: Hit| {
        let Hit { encoded_path: path, is_folder, line, text } = hit;
        let (icon, shown) = (
            opening::icon_of(&path, is_folder),
            format!("{path}{}", line.map(|line| format!(":{line}")).unwrap_or_default()),
        );
        let open = move |_| match line {
            Some(line) => opening::open_at_line(space, &path, line),
            None => browser.open(&path, is_folder),
        };
        view! { <button class="hit" on:click=open><Icon icon /> <span>{shown}</span> <span class="path muted">{text}</span></button> }
    };
    let group = move |(title, in_contents): (&'static str, bool)| {
        let found = Fetched::new(move || {
            let text = browser.query.get();
            async move {
                sleep(TYPING_PAUSE).await;
                if browser.query.get_untracked() != text {
                    return Ok(Hits::default());
                }
                api::call(endpoints::search(space.id()).query(format!(
                    "path={}&contents={in_contents}&q={}",
                    folder.get_value(),
                    api::encoded(text.trim())
                )))
                .await
            }
        });
        let list = move |hits: &Hits| {
            let remark = if hits.more {
                "There are more. Narrow the search."
            } else if hits.items.is_empty() {
                "Nothing matches."
            } else {
                ""
            };
            view! { <div>{hits.items.iter().cloned().map(row).collect_view()} <p class="muted">{remark}</p></div> }
        };
        view! { <section aria-label=title><h4>{title}</h4> <Loaded from=found>{move || found.read(list)}</Loaded></section> }
    };
    view! { <div class="scroll padded sections">{[("Names", false), ("Contents", true)].map(group)}</div> }
}
