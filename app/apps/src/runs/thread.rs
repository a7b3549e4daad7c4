//! One thread: its conversation, its changes and its receipts, above one composer.

use choir_api::{CopyState, Diff, RunId, Step, ThreadId, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::{Continued, PromptForm, WindowHandle};
use leptos::prelude::*;

use super::conversation::Conversation;
use super::copy;
use super::heading::{Heading, Usage};
use super::receipt::Receipts;
use super::state::{Tab, ThreadState};
use crate::ui::{DiffView, Loaded, Tabs};

const TABS: [(Tab, &str); 3] =
    [(Tab::Conversation, "Conversation"), (Tab::Changes, "Changes"), (Tab::Receipt, "Receipt")];

/// `wanted_run` is one to scroll to.
#[component]
pub fn ThreadView(
    window: WindowHandle,
    id: ThreadId,
    wanted_run: RwSignal<Option<RunId>>,
    is_listing: RwSignal<bool>,
) -> impl IntoView {
    let state = ThreadState::new(window, id);
    let tab = Memo::new(move |_| state.tab.get());
    let is_published =
        move || state.newest.get().is_some_and(|run| run.copy == Some(CopyState::Published));
    view! {
        <Loaded from=state.thread>
            <Heading state is_listing />
            {move || state.newest.get().map(|run| copy::bar(window, run))}
            <div class="thread-bar"><Tabs tabs=TABS chosen=state.tab /> <Usage state /></div>
            // It stays, so that it keeps its place and what it has loaded.
            <div class="conversation" hidden=move || tab.get() != Tab::Conversation><Conversation state wanted_run /></div>
            {move || match tab.get() {
                Tab::Conversation => ().into_any(),
                Tab::Changes => view! { <Changes state /> }.into_any(),
                Tab::Receipt => view! { <Receipts state /> }.into_any(),
            }}
            <Show when=move || !is_published()><Composer state /></Show>
        </Loaded>
    }
}

#[component]
fn Changes(state: ThreadState) -> impl IntoView {
    let diff = Fetched::new(move || {
        state.progressed.track();
        let here = state.window.space.id.get_value();
        let is_here = state.newest.get().is_none_or(|run| run.workspace_id == here);
        // What a diff offers to do with a version is done in this desktop's workspace.
        let shown =
            move |diff: Diff| if is_here { diff } else { Diff { old: None, new: None, ..diff } };
        async move { api::call(endpoints::thread_diff(state.id())).await.map(shown) }
    });
    view! {
        <section class="scroll padded" aria-label="The thread’s changes" tabindex="0">
            <Loaded from=diff>{move || diff.read(|diff| view! { <DiffView diff=diff.clone() /> })}</Loaded>
        </section>
    }
}

#[component]
fn Composer(state: ThreadState) -> impl IntoView {
    let is_asked = move || {
        state.latest(|transcript| {
            let said = |step: &&Step| matches!(step, Step::Question { .. } | Step::Steered { .. });
            Some(matches!(transcript.steps.iter().rfind(said), Some(Step::Question { .. })))
        })
    };
    let placeholder = Memo::new(move |_| match state.steerable.get() {
        Some(_) if is_asked() == Some(true) => "Answer the agent",
        Some(_) => "Steer the agent while it works",
        None => "Follow up, with @ for files and / for commands",
    });
    let commands = move || {
        state.newest.get()?.agent?;
        Some(state.latest(|transcript| transcript.commands.clone()).unwrap_or_default())
    };
    let thread = Continued {
        id: state.id,
        newest: state.newest,
        steerable: state.steerable,
        messages: Signal::derive(move || state.messages()),
        commands: Signal::derive(commands),
        model: state.model,
        on_sent: Callback::new(move |run| state.note_sent(run)),
    };
    view! { <PromptForm label="Follow-up" placeholder thread /> }
}
