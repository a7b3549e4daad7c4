//! The top of a thread: its title, its status, what it has cost and how full its context is.

use choir_api::{ContextUse, Run, Thread, ThreadTitle, endpoints};
use choir_browser::api;
use choir_desktop::apps;
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::ThreadState;
use crate::ui::transcript::look_of;
use crate::ui::{Icon, IconButton, Question, format};

const NEARLY_FULL_PERCENT: u64 = 80;

#[component]
pub fn Heading(state: ThreadState, is_listing: RwSignal<bool>) -> impl IntoView {
    let dialogs = state.window.desktop.dialogs;
    let title = Memo::new(move |_| state.thread.read(|thread| thread.title.clone()));
    let rename = move |_| {
        let question =
            Question::name("Rename the thread", &title.get().unwrap_or_default(), "Rename");
        state.tasks.spawn(async move {
            let Some(title) = dialogs.ask(question).await else { return };
            dialogs.report(
                api::submit(endpoints::rename_thread(state.id()), &ThreadTitle { title }).await,
            );
        });
    };
    // The oldest that is not over, since later ones only wait for it.
    let shown = Memo::new(move |_| {
        state.unfinished().last().and_then(|id| state.run(id)).or_else(|| state.newest.get())
    });
    let actions = move |run: Run| {
        let (tone, icon, status) = look_of(&run);
        let cancel = move |_| state.tasks.spawn(async move { _ = state.cancel().await });
        let undo = move |_| state.undo("Undo this thread?", endpoints::undo_thread(state.id()));
        let action = match run.status.is_over() {
            false => view! { <button class="button" on:click=cancel><Icon icon=icons::LuBan /> "Cancel"</button> }.into_any(),
            true if state.can_undo(&run) => view! { <button class="button" on:click=undo><Icon icon=icons::LuUndo2 /> "Undo"</button> }.into_any(),
            true => ().into_any(),
        };
        view! {
            <span class=format!("badge {tone}") role="status"><Icon icon /> {status}</span>
            <IconButton icon=apps::REPLAY.icon label="Replay" on:click=move |_| shown.get_untracked().iter().for_each(|run| state.replay(run)) />
            {action}
        }
    };
    view! {
        <header class="thread-head">
            <IconButton icon=icons::LuChevronLeft label="All threads" on:click=move |_| is_listing.set(true) />
            <h3><button title="Rename the thread" on:click=rename><span>{title}</span> <Icon icon=icons::LuPencil /></button></h3>
            {move || shown.get().map(actions)}
        </header>
    }
}

/// For calls that were made. Those to a local model cost nothing.
pub fn cost(amount: f64, unpriced: bool) -> String {
    if amount == 0.0 && !unpriced { "Free".into() } else { format::cost(amount, unpriced) }
}

#[component]
pub fn Usage(state: ThreadState) -> impl IntoView {
    let mode = Memo::new(move |_| state.latest(|transcript| transcript.mode.clone()));
    let has_called = Memo::new(move |_| {
        state.latest(|transcript| (transcript.tokens.total() > 0).then_some(())).is_some()
    });
    let spent = move |thread: &Thread| {
        (has_called.get() || thread.cost_usd > 0.0 || thread.unpriced)
            .then(|| view! { <span class="cost" title="The thread’s estimated cost">{cost(thread.cost_usd, thread.unpriced)}</span> })
    };
    let meter = |ContextUse { used, size }| {
        let percent = used.saturating_mul(100).div_ceil(size.max(1)).min(100);
        let tokens = format!("{} of {} tokens", format::thousands(used), format::thousands(size));
        view! {
            <span class="context-use" class:full={percent >= NEARLY_FULL_PERCENT} style=format!("--used:{percent}%") title=format!("Context: {tokens}")
                role="meter" aria-label="Context" aria-valuenow=percent aria-valuetext=tokens.clone()>
                {format!("{percent}%")}
            </span>
        }
    };
    view! {
        <div class="thread-usage">
            {move || mode.get().map(|mode| view! { <span class="badge neutral" title="The agent’s mode">{mode}</span> })}
            {move || state.thread.read(spent)}
            {move || state.thread.read(|thread| thread.context.map(meter))}
        </div>
    }
}
