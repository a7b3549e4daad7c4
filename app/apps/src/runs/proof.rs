//! A run's or a thread's proof, with what can be done about it.

use choir_api::endpoints::{self, Route};
use choir_api::{
    CopyState, ExperimentStatus, NewProof, NewRun, NewVerifier, Proof, Verification, plural,
};
use choir_browser::tasks::Fetched;
use choir_browser::{api, storage};
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::state::{Tab, ThreadState};
use crate::ui::proof::ProofLines;
use crate::ui::{Icon, IconButton, format};

type ProveRoute = Route<NewProof, Proof>;

fn is_idle(state: ThreadState) -> bool {
    let is_gone = |copy| matches!(copy, Some(CopyState::Dropped | CopyState::Published));
    state.newest.get().is_some_and(|run| run.status.is_over() && !is_gone(run.copy))
}

async fn prove(state: ThreadState, route: ProveRoute) {
    state.window.desktop.dialogs.report(api::submit(route, &NewProof { again: true }).await);
}

#[component]
pub fn ThreadProof(state: ThreadState) -> impl IntoView {
    let proof = Signal::derive(move || state.proof.read(Clone::clone).flatten());
    view! { <Show when=move || state.proof.read(|_| ()).is_some()><ProofCard state proof route=endpoints::prove_thread(state.id()) /></Show> }
}

/// At the end of a conversation: the proof if there is one, or else the offer of a first verifier.
#[component]
pub fn ClosingProof(state: ThreadState) -> impl IntoView {
    let key = StoredValue::new(format!("choir.no-verifier.{}", state.window.space.id()));
    let is_declined = RwSignal::new(storage::recall(&key.read_value()).unwrap_or(false));
    let has_proof = Memo::new(move |_| state.proof.read(Option::is_some));
    let suggested = Fetched::new(move || {
        let run = state
            .newest
            .get()
            .filter(|_| has_proof.get() == Some(false) && is_idle(state) && !is_declined.get());
        async move {
            let Some(run) = run.filter(|run| run.driver.is_agent()) else { return Ok(None) };
            let command =
                api::call(endpoints::get_verification(&run.workspace_id)).await?.suggested_command;
            let has_changes = command.is_some()
                && !api::call(endpoints::run_receipt(&run.id)).await?.files.is_empty();
            Ok(command.filter(|_| has_changes))
        }
    });
    let decline = move |_| {
        storage::remember(&key.read_value(), &true);
        is_declined.set(true);
    };
    let offer = move |command| {
        view! {
            <section class="proof" aria-label="Proof">
                <header><h4><Icon icon=icons::LuFlaskConical /> "Proof"</h4> <IconButton icon=icons::LuX label="Do not offer this here again" on:click=decline /></header>
                <FirstVerifier state command route=endpoints::prove_thread(state.id()) />
            </section>
        }
    };
    let is_shown =
        Memo::new(move |_| has_proof.get() == Some(true) && state.unfinished().is_empty());
    move || match is_shown.get() {
        true => view! { <ThreadProof state /> }.into_any(),
        false => suggested.read(Clone::clone).flatten().map(offer).into_any(),
    }
}

#[component]
pub fn ProofCard(
    state: ThreadState,
    proof: Signal<Option<Proof>>,
    route: ProveRoute,
) -> impl IntoView {
    let (route, shown) =
        (StoredValue::new(route), Memo::new(move |_| proof.get().unwrap_or_default()));
    let status = Memo::new(move |_| proof.read().as_ref().map(|proof| proof.status));
    let has_ended = move || status.get().is_some_and(|status| status != ExperimentStatus::Running);
    let effort = move || {
        let Proof { probes, duration_ms, .. } = *shown.read();
        (probes > 0).then(|| view! { {plural(probes as usize, "probe")} <time>{format!(" · {}", format::duration(duration_ms))}</time> })
    };
    let can_ask = move || {
        let takes_prompts =
            state.thread.read(|thread| thread.runs.iter().any(|run| run.driver.takes_prompts()));
        has_ended() && is_idle(state) && takes_prompts == Some(true)
    };
    let ask = move |_| {
        let prompt = Some(shown.read_untracked().prompt_for_tests());
        state.tasks.spawn(async move {
            _ = state.follow_up(NewRun { prompt, ..NewRun::default() }).await
        });
    };
    let show = move |_| {
        let first = shown.read_untracked().unchecked().next().map(|hunk| hunk.encoded_path.clone());
        state.wanted_file.set(first);
        state.tab.set(Tab::Changes);
    };
    let unchecked = Memo::new(move |_| shown.read().unchecked().count());
    let again = move |_| state.tasks.spawn(prove(state, route.get_value()));
    view! {
        <section class="proof" aria-label="Proof">
            <header>
                <h4><Icon icon=icons::LuFlaskConical /> "Proof"</h4>
                <small>{effort}</small>
                <Show when=move || has_ended() && is_idle(state)><IconButton icon=icons::LuRefreshCw label="Prove it again" on:click=again /></Show>
            </header>
            <Show when=move || status.read().is_some() fallback=move || view! { <Unproved state route=route.get_value() /> }>
                <ProofLines proof=shown />
            </Show>
            <Show when=move || { unchecked.get() > 0 && has_ended() }>
                <footer>
                    <Show when=move || state.tab.get() != Tab::Changes><button class="button" on:click=show>"Show in the diff"</button></Show>
                    <Show when=can_ask>
                        <button class="button" on:click=ask><Icon icon=icons::LuSparkles /> {move || if unchecked.get() == 1 { "Ask the agent to test it" } else { "Ask the agent to test them" }}</button>
                    </Show>
                </footer>
            </Show>
        </section>
    }
}

#[component]
fn Unproved(state: ThreadState, route: ProveRoute) -> impl IntoView {
    let route = StoredValue::new(route);
    let declared = Fetched::new(move || {
        let workspace = state.newest.get().filter(|_| is_idle(state)).map(|run| run.workspace_id);
        async move {
            let Some(workspace) = workspace else { return Ok(None) };
            api::call(endpoints::get_verification(workspace)).await.map(Some)
        }
    });
    let offer = move |declared: Option<Verification>| {
        match declared {
        None => view! { <p class="muted">"None has been worked out."</p> }.into_any(),
        Some(Verification { suggested_command: Some(command), .. }) => view! { <FirstVerifier state command route=route.get_value() /> }.into_any(),
        Some(Verification { verifiers, .. }) if verifiers.is_empty() => view! { <p class="muted">"It needs a verifier, such as the project’s tests. Declare one in Work."</p> }.into_any(),
        Some(_) => view! {
            <p><span class="muted">"Find out whether the tests really check this change."</span> <button class="button" on:click=move |_| state.tasks.spawn(prove(state, route.get_value()))>"Prove it"</button></p>
        }
        .into_any(),
    }
    };
    move || declared.read(Clone::clone).map(offer)
}

#[component]
fn FirstVerifier(state: ThreadState, command: String, route: ProveRoute) -> impl IntoView {
    let new = NewVerifier { command: command.clone() };
    let accept = move |_| {
        let (new, route, run) = (new.clone(), route.clone(), state.newest.get_untracked());
        state.tasks.spawn(async move {
            let Some(run) = run else { return };
            let declared = api::submit(endpoints::declare_verifier(&run.workspace_id), &new).await;
            if state.window.desktop.dialogs.report(declared).is_some() {
                prove(state, route).await;
            }
        });
    };
    view! {
        <p>
            <span>"Nothing verifies this workspace yet. Add " <code>{command}</code> " to choir.toml, to run after each change?"</span>
            <button class="button" on:click=accept>"Add it and prove this"</button>
        </p>
    }
}
