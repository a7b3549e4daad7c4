//! A thread's runs as one scrolling conversation. Earlier ones load as the person scrolls up.

use choir_api::{RunId, plural};
use choir_browser::glue;
use choir_browser::tasks::effect;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::branches::Entry;
use super::environment_offer::EnvironmentOffer;
use super::proof::ClosingProof;
use super::pull_request::PullCard;
use super::run_section::{RunSection, section_id, turn_id};
use super::state::{Tab, ThreadState};
use crate::ui::{Icon, IconButton, nearness};

const RUNS_AT_ONCE: usize = 3;

/// One to scroll to, and perhaps a turn of it.
pub type WantedRun = RwSignal<Option<(RunId, Option<u32>)>>;

#[component]
pub fn Conversation(state: ThreadState, wanted_run: WantedRun) -> impl IntoView {
    let (top, end) = (NodeRef::<html::Div>::new(), NodeRef::<html::Div>::new());
    let [is_near_top, is_near_end] = [(top, false), (end, true)]
        .map(|(edge, at_first)| nearness(move || edge.get().map(Into::into), 300, at_first));
    // How many entries are left out. Going back can leave fewer than that.
    let skipped = RwSignal::new(state.entries.read_untracked().len().saturating_sub(RUNS_AT_ONCE));
    let first = Memo::new(move |_| {
        skipped.get().min(state.entries.read().len().saturating_sub(RUNS_AT_ONCE))
    });
    let shown = move || state.entries.get().into_iter().skip(first.get());
    let is_loaded = Memo::new(move |_| {
        let transcripts = state.transcripts.read();
        shown().all(|entry| entry.run_id().is_none_or(|id| transcripts.contains_key(id)))
    });
    let show_earlier = move || skipped.set(first.get_untracked().saturating_sub(RUNS_AT_ONCE));
    // Not before a wanted run is in view: what loads above it would push it away.
    let is_settled = move || is_loaded.get() && wanted_run.read().is_none();
    effect(move || (is_near_top.get() && first.get() > 0 && is_settled()).then(show_earlier));
    let to_the_end = move || end.get_untracked().inspect(|end| glue::reveal_element(end));
    Effect::watch(move || state.spoke.track(), move |_, _, _| drop(to_the_end()), false);
    effect(move || {
        let ((id, turn), entries) = (wanted_run.get()?, state.entries.get());
        let place = entries.iter().position(|entry| match entry {
            Entry::Run { id: own, .. } => *own == id,
            Entry::Abandoned(ids) => ids.contains(&id),
        })?;
        state.tab.set(Tab::Conversation);
        let is_last = place + 1 == entries.len() && turn.is_none();
        // With those above it, or being at the top would load them and move the view.
        let from = if is_last { place } else { place.saturating_sub(RUNS_AT_ONCE) };
        if from < first.get() {
            skipped.set(from);
        } else if is_loaded.get() {
            request_animation_frame(move || {
                let mark = turn.and_then(|turn| document().get_element_by_id(&turn_id(&id, turn)));
                match (mark, end.try_get_untracked().flatten().filter(|_| is_last)) {
                    (Some(mark), _) => glue::point_out(&mark),
                    (_, Some(end)) => glue::reveal_element(&end),
                    _ => glue::reveal(&section_id(&id)),
                }
                wanted_run.try_update(|wanted| wanted.take_if(|wanted| wanted.0 == id));
            });
        }
        Some(())
    });
    let entry = move |entry| match entry {
        Entry::Run { id, cut } => view! { <RunSection state id cut is_current=true /> }.into_any(),
        Entry::Abandoned(ids) => view! { <Abandoned state ids wanted_run /> }.into_any(),
    };
    let offered_in = Memo::new(move |_| {
        let run =
            state.newest.get().filter(|run| run.status.is_over() && run.driver.takes_prompts());
        run.filter(|_| !state.window.desktop.is_customised()).map(|run| run.workspace_id)
    });
    let is_copy_gone = move || {
        state.newest.get().is_some_and(|run| {
            matches!(
                run.copy,
                Some(choir_api::CopyState::Dropped | choir_api::CopyState::Published)
            )
        })
    };
    view! {
        // Reversed, so that the browser keeps it at the end while it grows.
        <div class="scroll padded from-end" tabindex="0">
            <div class="transcript" role="log" aria-label="Conversation" aria-live="off">
                <div class="edge" node_ref=top></div>
                <Show when=move || { first.get() > 0 }>
                    <button class="button show-more" on:click=move |_| show_earlier()>"Show earlier messages"</button>
                </Show>
                <For each=shown key=Clone::clone children=entry />
                <ClosingProof state />
                {move || offered_in.get().map(|id| view! { <EnvironmentOffer window=state.window id /> })}
                <Show when=move || offered_in.read().is_some() && !is_copy_gone()><PullCard state /></Show>
                <div class="edge" node_ref=end></div>
            </div>
        </div>
        <Show when=move || !is_near_end.get()>
            <IconButton icon=icons::LuArrowDown label="Go to the end" on:click=move |_| drop(to_the_end()) />
        </Show>
    }
}

#[component]
fn Abandoned(state: ThreadState, ids: Vec<RunId>, wanted_run: WantedRun) -> impl IntoView {
    let is_wanted = wanted_run.get_untracked().is_some_and(|(id, _)| ids.contains(&id));
    let (was_opened, count) = (RwSignal::new(is_wanted), ids.len());
    let runs = move || if was_opened.get() { ids.clone() } else { Vec::new() };
    view! {
        <details class="abandoned" open=is_wanted>
            <summary on:click=move |_| was_opened.set(true)><Icon icon=icons::LuCornerUpLeft /> {format!("You went back on {}", plural(count, "message"))}</summary>
            <div class="transcript"><For each=runs key=Clone::clone let:id><RunSection state id cut=None is_current=false /></For></div>
        </details>
    }
}
