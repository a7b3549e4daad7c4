//! Runs: the workspace's threads, each a conversation. The subject is the id of any run of one,
//! and may end in `@` and a turn of that run.

mod branches;
mod changes;
mod comparison;
mod contender_preview;
mod conversation;
mod copy;
mod environment_offer;
mod heading;
mod message;
mod proof;
mod pull_request;
mod receipt;
mod run_section;
mod scope;
mod state;
mod tabs;
mod thread;

use choir_api::{Event, RunId, ThreadId, ThreadSummary, endpoints};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, focus_prompt_bar};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use self::thread::ThreadView;
use crate::ui::transcript::look_of;
use crate::ui::{Empty, Icon, Loaded, ShowMore};

#[component]
pub fn Runs(window: WindowHandle) -> impl IntoView {
    let pages = RwSignal::new(1);
    let threads = Fetched::new(move || {
        let (route, pages) = (endpoints::list_threads(window.space.id()), pages.get());
        async move { api::list(&route, pages).await }
    });
    window.desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::RunChanged { .. } | Event::ThreadRenamed { .. }) {
            threads.refresh();
        }
    });
    let listed = move || threads.read(|page| page.items.clone()).unwrap_or_default();
    // A narrow window shows the list or a thread, not both.
    let is_listing = RwSignal::new(false);
    let (selected, wanted_run) = (RwSignal::new(None::<ThreadId>), RwSignal::new(None));
    let subject = Fetched::new(move || {
        let subject = window.subject.get();
        let is_thread = untrack(listed).iter().any(|one| Some(&one.id.0) == subject.as_ref());
        async move {
            let Some(subject) = subject else { return Ok(None) };
            let (id, turn) = subject.split_once('@').unwrap_or((&subject, ""));
            let (id, turn) = (id.to_owned(), turn.parse().ok());
            let thread = match is_thread {
                true => ThreadId(id.clone()),
                false => api::call(endpoints::get_run(&id)).await?.thread_id,
            };
            if window.subject.get_untracked().as_ref() == Some(&subject) {
                (id != thread.0 || turn.is_some()).then(|| wanted_run.set(Some((RunId(id), turn))));
                window.set_subject(Some(thread.0.clone()));
                is_listing.set(false);
                selected.set(Some(thread.clone()));
            }
            Ok(Some(thread))
        }
    });
    // Once shown, the newest stays, whichever thread becomes active next.
    effect(move || {
        let newest = listed().into_iter().next().filter(|_| window.subject.get().is_none())?;
        window.set_subject(Some(newest.id.0));
        Some(())
    });
    let row = move |ThreadSummary { id, title, last_run: run }| {
        let ((tone, icon, status), own) = (look_of(&run), id.clone());
        let choose = move |_| {
            window.set_subject(Some(id.0.clone()));
            wanted_run.set(None);
            is_listing.set(false);
        };
        view! {
            <button class="entry" aria-current=move || (selected.read().as_ref() == Some(&own)).to_string() on:click=choose>
                <span class=format!("mark {tone}")><Icon icon /></span>
                <strong>{title}</strong>
                <small>{run.agent.map(|agent| agent + " · ")} {status} " · " <time>{glue::time(run.created_at)}</time></small>
            </button>
        }
    };
    let key = |one: &ThreadSummary| {
        (one.last_run.id.clone(), one.title.clone(), look_of(&one.last_run).2)
    };
    let nothing = || view! { <Empty icon=icons::LuSparkles title="No threads yet" text="Give the agent a task in the prompt bar, or type `$` and a command to run one that you can undo." /> };
    view! {
        <Loaded from=threads>
            <Show when=move || window.subject.with(Option::is_some) || !listed().is_empty() fallback=nothing>
                <div class="split threads" class:listing=move || is_listing.get() || subject.value.with(|found| matches!(found, Some(Err(_))))>
                    <nav class="sidebar" aria-label="Threads">
                        <button class="button" on:click=|_| focus_prompt_bar()><Icon icon=icons::LuSquarePen /> "New thread"</button>
                        <For each=listed key=key children=row />
                        <ShowMore of=threads pages />
                    </nav>
                    <div class="detail">
                        <Loaded from=subject>
                            <For each=move || selected.get() key=Clone::clone let:id>
                                <ThreadView window id wanted_run is_listing />
                            </For>
                        </Loaded>
                    </div>
                </div>
            </Show>
        </Loaded>
    }
}
