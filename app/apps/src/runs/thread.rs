//! One thread: its conversation, its changes and its receipts, above one composer.

use choir_api::{CopyState, Step, ThreadId, endpoints};
use choir_browser::api;
use choir_browser::tasks::effect;
use choir_desktop::{Continued, PromptForm, WindowHandle};
use choir_ui::Show;
use leptos::prelude::*;

use super::comparison;
use super::conversation::{Conversation, WantedRun};
use super::copy;
use super::heading::{Heading, Usage};
use super::state::{Tab, ThreadState};
use crate::ui::{Loaded, Review, Tabs};

const TABS: [(Tab, &str); 3] =
    [(Tab::Conversation, "Conversation"), (Tab::Changes, "Changes"), (Tab::Receipt, "Receipt")];

#[component]
pub fn ThreadView(
    window: WindowHandle,
    id: ThreadId,
    wanted_run: WantedRun,
    is_listing: RwSignal<bool>,
) -> impl IntoView {
    let review = Review::new(window.space, id.as_str());
    let state = ThreadState::new(window, id);
    let tab = Memo::new(move |_| state.tab.get());
    // A run that ends before the person's eyes no longer waits in Inbox.
    let in_view = Memo::new(move |_| {
        let ended =
            state.newest.get().filter(|run| run.status.is_over() && run.driver.takes_prompts());
        ended.filter(|_| window.is_front.get() && !window.desktop.is_customised()).map(|run| run.id)
    });
    effect(move || {
        in_view.get().filter(|_| !document().hidden())?;
        state
            .tasks
            .spawn(async move { _ = api::call(endpoints::mark_thread_seen(state.id())).await });
        Some(())
    });
    let contenders = comparison::follow(state);
    let is_compared = Memo::new(move |_| contenders.read(|all| !all.is_empty()) == Some(true));
    let tabs = move || {
        let compare = is_compared.get().then_some((Tab::Compare, "Compare"));
        view! { <Tabs tabs={TABS.into_iter().chain(compare).collect::<Vec<_>>()} chosen=state.tab /> }
    };
    let is_published =
        move || state.newest.get().is_some_and(|run| run.copy == Some(CopyState::Published));
    view! {
        <Loaded from=state.thread>
            <Heading state is_listing />
            {move || state.newest.get().filter(|_| tab.get() != Tab::Compare).map(|run| copy::bar(window, run))}
            <div class="thread-bar">{tabs} <Usage state /></div>
            // It stays, so that it keeps its place and what it has loaded.
            <div class="conversation" hidden=move || tab.get() != Tab::Conversation><Conversation state wanted_run /></div>
            {move || match tab.get() {
                Tab::Conversation => ().into_any(),
                other => super::tabs::view_of(other, state, review, contenders),
            }}
            <Show when=move || !is_published() && tab.get() != Tab::Compare><Composer state /></Show>
        </Loaded>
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
